//! Conversations with a coding agent: calls, live state and history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::cost::Cost;
use crate::{is_false, limits};

/// Stop reasons that ptyard gives, beside those that an agent answers.
pub mod stop_reason {
    pub const END_TURN: &str = "end_turn";
    pub const CANCELLED: &str = "cancelled";
    /// The agent or its provider failed.
    pub const ERROR: &str = "error";
    /// The turn passed `turnTimeout`.
    pub const TIMEOUT: &str = "timeout";
    /// The pod or sidecar went during the turn.
    pub const LOST: &str = "lost";
}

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

/// `exec/permission`: answers a pending request. The first answer wins.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub id: String,
    pub option_id: String,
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

/// Tokens and cost, summed over a conversation's model calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
    /// In US dollars, where the agent reports a cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub cost: Option<Cost>,
    /// Whether some use is known to be missing, as after a turn that was cut short.
    #[serde(skip_serializing_if = "is_false")]
    pub partial: bool,
}

/// A tool call that waits for a decision.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Permission {
    pub id: String,
    /// The ACP tool kind.
    pub kind: String,
    /// Milliseconds since the Unix epoch.
    pub since_ms: i64,
    /// The agent's description of the call. It is left out of reports to the operator.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub tool_call: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<PermissionOption>,
}

impl Permission {
    /// The narrowest option that allows, or that rejects, this call.
    pub fn option(&self, allow: bool) -> Option<&PermissionOption> {
        let kinds = if allow { ["allow_once", "allow_always"] } else { ["reject_once", "reject_always"] };
        kinds.iter().find_map(|kind| self.options.iter().find(|option| option.kind == *kind))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PermissionOption {
    pub option_id: String,
    pub name: String,
    pub kind: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConversationPhase {
    #[default]
    Idle,
    Working,
    AwaitingPermission,
}

/// The answer of `log/status`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ConversationState {
    pub phase: ConversationPhase,
    pub acp_session_id: Option<String>,
    /// Turns that have ended.
    pub turns: u32,
    pub queued: u32,
    pub usage: Usage,
    pub last_progress_ms: Option<i64>,
    pub last_stop_reason: Option<String>,
    pub last_error: Option<String>,
    pub pending_permissions: Vec<Permission>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AgentPhase {
    /// Not started yet, or stopped on request.
    #[default]
    Stopped,
    Starting,
    Running,
    /// It ended by itself. The next prompt starts it again.
    Exited,
    /// It could not be started or initialized.
    Failed,
}

/// The workspace's agent process.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AgentState {
    pub phase: AgentPhase,
    pub pid: Option<i32>,
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    pub restarts: u32,
}

/// `exec/agent/start` and `restart`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StartAgent {
    /// Answer with an agent that is running already, and not with 409.
    pub if_needed: bool,
}

/// The answer of `exec/agent/{start,stop,restart}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentAnswer {
    #[serde(flatten)]
    pub state: AgentState,
    /// The `agentCapabilities` of a running agent.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub capabilities: Value,
}

/// The query of a conversation's `log`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HistoryQuery {
    /// Entries after this `seq`. They are numbered from 1.
    pub after: Option<u64>,
    #[schemars(range(min = 1, max = limits::HISTORY_PAGE))]
    pub limit: Option<usize>,
    /// Server-sent events, without end.
    #[serde(skip_serializing_if = "is_false")]
    pub follow: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HistoryPage {
    pub entries: Vec<Entry>,
    /// Whether more follow.
    pub more: bool,
}

/// One line of history, as it is served and as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "HistoryEntry")]
pub struct Entry {
    pub seq: u64,
    /// Milliseconds since the Unix epoch.
    pub at_ms: i64,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// A turn was queued. `prompt` holds ACP content blocks.
    Prompt {
        turn: String,
        by: String,
        prompt: Vec<Value>,
    },
    TurnStarted {
        turn: String,
    },
    /// The parameters of the agent's `session/update`, as it sent them, without the session id.
    Update {
        update: Value,
        #[serde(flatten)]
        extra: serde_json::Map<String, Value>,
    },
    PermissionRequested {
        permission: Permission,
    },
    /// `optionId` is absent where the request was withdrawn.
    PermissionAnswered {
        id: String,
        option_id: Option<String>,
        allowed: bool,
        by: String,
    },
    TurnEnded {
        turn: String,
        stop_reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stderr: Option<String>,
    },
    /// Something that ptyard did or could not do, such as resuming the conversation.
    Notice {
        text: String,
    },
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}
