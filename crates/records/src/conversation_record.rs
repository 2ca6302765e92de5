//! `conversation.json`: where a conversation stands. What was said is in its [`history`](crate::history).

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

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
    /// The ids of those that were lost before the agent had their prompt. The first release did not write it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsent: Vec<String>,
    /// A `seq` that the history has reached, so that its numbers go on if it is removed. Nor did it write this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seq: Option<u64>,
    /// The session's mode, such as `plan`, once one has been chosen. Nor did it write this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
}

impl ConversationRecord {
    /// Whether the record in `folder` names this Workspace. It reads only the start, which has the version, the name
    /// and that UID, since a retained volume can hold thousands.
    pub fn is_of_workspace(folder: &Path, workspace_uid: &str) -> io::Result<bool> {
        let path = Self::path(folder);
        if !path.metadata()?.is_file() {
            return Ok(false);
        }

        let mut start = Vec::new();
        File::open(path)?.take(1024).read_to_end(&mut start)?;
        let member = format!("\"workspaceUid\":{}", serde_json::Value::from(workspace_uid));
        Ok(memchr::memmem::find(&start, member.as_bytes()).is_some())
    }
}

impl Document for ConversationRecord {
    const FILE_NAME: &'static str = layout::CONVERSATION_FILE;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_with_a_mode_opens_whole() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/conversation-v1-mode");

        let record = ConversationRecord::load(&folder).unwrap();

        assert_eq!(record.mode.as_deref(), Some("plan"));
        assert_eq!(record.encode().unwrap(), std::fs::read(ConversationRecord::path(&folder)).unwrap());
    }

    #[test]
    fn a_record_with_the_optional_members_opens_whole_and_names_its_workspace() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/conversation-v1-unsent");

        let record = ConversationRecord::load(&folder).unwrap();

        assert_eq!(record.unsent, ["queued"]);
        assert_eq!(record.last_seq, Some(2));
        assert_eq!(record.encode().unwrap(), std::fs::read(ConversationRecord::path(&folder)).unwrap());
        assert!(ConversationRecord::is_of_workspace(&folder, &record.workspace_uid).unwrap());
        assert!(!ConversationRecord::is_of_workspace(&folder, &record.workspace_uid[..8]).unwrap());
    }
}
