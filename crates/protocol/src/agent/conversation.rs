//! A conversation's live state.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cost::Cost;
use super::permission::Permission;
use crate::skip::is_false;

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
pub enum ConversationPhase {
    #[default]
    Idle,
    Working,
    AwaitingPermission,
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
