//! The ids that tie an effect to what caused it.

use std::sync::Arc;

/// A conversation, by the UID of its AgentSession.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConversationId(Arc<str>);

impl ConversationId {
    pub fn new(uid: &str) -> Self {
        Self(uid.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Stands for a caller that waits for an answer. The caller chooses the number, and never uses it twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// Names an effect that takes time, so that an answer which comes too late is known as such.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token(pub(crate) u64);

/// The JSON-RPC id of one of our requests to the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(pub u64);
