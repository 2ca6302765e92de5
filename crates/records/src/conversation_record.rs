//! `conversation.json`: where a conversation stands. What was said is in its [`history`](crate::history).

use std::collections::VecDeque;

use ptyard_protocol::agent::{Turn, Usage};
use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::layout;

/// What the volume keeps of a conversation, beside its history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ConversationRecord {
    pub name: String,
    /// The Workspace that it began in. A retained volume can hold an earlier Workspace's conversations.
    pub workspace_uid: String,
    pub working_dir: Option<String>,
    pub acp_session_id: Option<String>,
    /// Whether that session has been sent a prompt, and so holds something that could be lost.
    pub prompted: bool,
    pub ended_turns: u32,
    pub usage: Usage,
    pub last_progress_ms: Option<i64>,
    pub last_stop_reason: Option<String>,
    pub last_error: Option<String>,
    /// The turn of `spec.prompt`, which is remembered for good.
    pub first_turn: Option<Turn>,
    /// The latest turns, oldest first.
    pub turns: VecDeque<Turn>,
}

impl Document for ConversationRecord {
    const FILE_NAME: &'static str = layout::CONVERSATION_FILE;
}
