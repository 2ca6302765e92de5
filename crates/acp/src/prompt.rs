//! A prompt on its way into a conversation's queue.

use ptyard_protocol::agent::{Event, Turn};
use serde_json::{Value, json};

use crate::ids::Ticket;

#[derive(Debug, Clone, PartialEq)]
pub struct Prompt {
    /// The id of its turn.
    pub id: String,
    /// Who sent it.
    pub by: String,
    /// The parameters of `session/prompt`.
    pub params: Value,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// `spec.prompt`, whose turn is remembered for good.
    Spec,
    /// `exec/prompt`.
    Route,
    /// An ACP client. Its ticket is answered when the turn ends, with the agent's own response.
    Client(Ticket),
}

/// What is to become of a prompt that is not refused.
#[derive(Debug, Clone, PartialEq)]
pub enum Admission {
    /// Its id is that of this turn, so nothing is queued.
    Known(Turn),
    /// It can be queued once this entry is in the history.
    New(Event),
}

impl Prompt {
    pub fn text(id: String, text: &str, by: String, origin: Origin) -> Self {
        Self { id, by, params: json!({"prompt": [{"type": "text", "text": text}]}), origin }
    }
}
