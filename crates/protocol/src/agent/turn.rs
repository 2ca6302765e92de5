//! Turns: the calls that start, wait for and cancel one, and how it went.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;

/// `exec/prompt`: queues a turn and answers at once.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub text: String,
    /// A repeated id answers the first turn and sends nothing.
    pub id: Option<String>,
}

/// `exec/wait`: answers when the turn ends or the time is up.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitTurn {
    /// Default: the latest turn.
    pub id: Option<String>,
    /// Default 3,600,000.
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub timeout_ms: Option<u64>,
}

/// `exec/cancel`: answers when the turn has ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CancelTurn {
    /// Default: the running turn and all that are queued.
    pub id: Option<String>,
}

/// One prompt and what came of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Turn {
    pub id: String,
    pub status: TurnStatus,
    /// The history entry of its prompt.
    pub seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    /// The cause, where the turn failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The end of the agent's stderr, where it died.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// What the agent said after its last tool call. Only `wait` fills it in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    #[default]
    Queued,
    Running,
    /// See the stop reason for how.
    Completed,
}

/// Stop reasons that ptyard gives, beside those that an agent answers.
pub mod stop_reason {
    pub const END_TURN: &str = "end_turn";
    pub const CANCELLED: &str = "cancelled";
    /// The agent or its provider failed.
    pub const ERROR: &str = "error";
    /// The turn passed `turnTimeout`.
    pub const TIMEOUT: &str = "timeout";
    /// The broker refused a model call, because a budget is spent.
    pub const BUDGET: &str = "budget";
    /// The pod or sidecar went during the turn.
    pub const LOST: &str = "lost";
}
