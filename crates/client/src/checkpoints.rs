//! The routes of a conversation's checkpoints: what its turns changed, and undoing one.

use bytes::Bytes;
use ptyard_protocol::checkpoint::{CheckpointList, DiffQuery, TurnChanges, Undo};
use ptyard_protocol::routes::Operation;
use ptyard_protocol::warning;

use crate::body::{self, Response};
use crate::conversation::Conversation;
use crate::endpoint::NO_QUERY;
use crate::error::Result;
use crate::sourced::Sourced;

/// Changes to a workspace's files.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Patch {
    /// What `git apply` takes. It need not be UTF-8, and is empty if nothing changed.
    pub bytes: Bytes,
    /// What its reader should know, such as that someone else changed files too.
    pub notices: Vec<String>,
}

impl Conversation {
    /// What each turn and undo changed.
    pub async fn checkpoints(&self) -> Result<CheckpointList> {
        Ok(self.checkpoints_sourced().await?.value)
    }

    pub async fn checkpoints_sourced(&self) -> Result<Sourced<CheckpointList>> {
        let response = self.endpoint.get(Operation::ConversationCheckpoints, NO_QUERY).await?;
        body::read_sourced_json(response).await
    }

    /// The patch of the turn with this number, or of the whole conversation.
    pub async fn diff(&self, turn: Option<u32>) -> Result<Patch> {
        Ok(self.diff_sourced(turn).await?.value)
    }

    pub async fn diff_sourced(&self, turn: Option<u32>) -> Result<Sourced<Patch>> {
        read_patch(self.endpoint.get(Operation::ConversationDiff, &DiffQuery { turn }).await?).await
    }

    /// Reverses one turn, or fails with 409 and changes nothing. The answer is the undo's own entry in the list.
    pub async fn undo(&self, request: &Undo) -> Result<TurnChanges> {
        self.endpoint.post_json(Operation::ConversationUndo, request).await
    }
}

pub(crate) async fn read_patch(response: Response) -> Result<Sourced<Patch>> {
    let source = Sourced::from_headers(response.headers());
    let notices = warning::texts(response.headers()).filter(|text| Some(*text) != source.warning());
    let notices = notices.map(String::from).collect();

    Ok(source.with(Patch { bytes: body::read_bytes(response).await?, notices }))
}
