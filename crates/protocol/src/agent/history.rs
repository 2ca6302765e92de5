//! A conversation's history. The sidecar stores entries in the form in which it serves them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::permission::Permission;
use crate::limits;
use crate::skip::is_false;

/// How every notice of entries that are missing begins.
pub const GAP: &str = "Part of this history is missing";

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

impl Event {
    /// Whether it is a notice that stands for entries which are, or may be, missing.
    pub fn marks_gap(&self) -> bool {
        matches!(self, Self::Notice { text } if text.starts_with(GAP))
    }
}
