//! What a sidecar has on record for one Shell or conversation, beyond what the `log` routes answer.
//!
//! Only the operator asks, when it fills the archive. The gateway has no route to these paths.

use serde::{Deserialize, Serialize};

use crate::agent::{ConversationState, Turn};
use crate::drive::Outcome;
use crate::link::Session;

/// Where a sidecar answers [`ShellRecords`], in axum's syntax.
pub const SHELL_PATTERN: &str = "/v1/shells/{uid}/records";
/// Where a sidecar answers [`ConversationRecords`], in axum's syntax.
pub const CONVERSATION_PATTERN: &str = "/v1/agentsessions/{uid}/records";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ShellRecords {
    /// The current session, and then those before it.
    pub sessions: Vec<Session>,
    /// Oldest first.
    pub runs: Vec<FinishedRun>,
    /// Whether `runs` lacks what the ledger holds, because that cannot be read.
    pub ledger_unreadable: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FinishedRun {
    pub id: String,
    pub session_id: String,
    pub status: Outcome,
    pub exit_code: Option<i32>,
    /// The part of its session's output that it printed, if that is known.
    pub output: Option<Span>,
    /// Where that part ends in a prompt, as after Ctrl-C, how many line ends the prompt has.
    pub prompt_lines: Option<usize>,
}

/// A range of offsets in a session's output. `end` is not part of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// The `end` of a span that reaches as far as its session's output does. JSON carries no larger number exactly.
    pub const OPEN_END: u64 = (1 << 53) - 1;
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ConversationRecords {
    pub state: ConversationState,
    /// The turns that it remembers, oldest first, without their `message`.
    pub turns: Vec<Turn>,
}
