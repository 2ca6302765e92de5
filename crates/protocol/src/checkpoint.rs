//! Checkpoints: what each turn of a conversation changed in `/workspace`, as a list, as a patch, and in reverse.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ApiError;
use crate::task::Changes;

/// The largest patch that `log/diff` answers. A larger one is refused with 413, never cut.
pub const PATCH_BYTES: usize = 16 << 20;
/// A larger file is left out of checkpoints.
pub const FILE_BYTES: u64 = 32 << 20;
/// The most that a workspace's store holds, in MiB. The oldest turns are dropped to stay within it.
pub const STORE_MIB: u64 = 1024;
/// The workspace's environment variable that replaces [`STORE_MIB`]. With 0, no checkpoint is taken.
pub const STORE_VARIABLE: &str = "PTYARD_CHECKPOINT_MIB";
/// The most files that a checkpoint holds. A workspace with more gets no checkpoints.
pub const FILES: usize = 200_000;
/// How many turns and undos of one conversation are kept.
pub const TURNS: usize = 200;
/// How long a turn waits for one checkpoint, and how long a diff or an undo may take.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// The media type of a patch.
pub const PATCH_TYPE: &str = "text/x-diff";

/// `log/checkpoints`: what the conversation's turns changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CheckpointList {
    /// Oldest first.
    pub turns: Vec<TurnChanges>,
    /// From before the first turn that has a diff to after the last. Absent if none has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Names the whole conversation's patch: equal ids mean equal bytes. Absent if there is no patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_id: Option<String>,
    /// What a reader of the whole conversation's patch should know, or why there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

/// What one turn, or one undo, changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TurnChanges {
    /// Turns and undos are counted together, from 1.
    pub number: u32,
    /// The turn's or the undo's id.
    pub id: String,
    /// On an undo: the number of what it reversed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u32>,
    /// Whether it has not ended yet.
    #[serde(skip_serializing_if = "crate::skip::is_false")]
    pub running: bool,
    /// Absent while it runs, and where a checkpoint could not be taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Names its patch, which never changes once it has one. Absent if there is no patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_id: Option<String>,
    /// What a reader of its patch should know, such as that someone else was at work, or why there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// How long the checkpoint at its end took, in microseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_micros: Option<u64>,
}

/// The query of `log/diff`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct DiffQuery {
    /// A number from `log/checkpoints`. Default: the whole conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
}

/// `exec/undo`: reverses what one turn changed, and answers the undo's own entry in the list.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Undo {
    /// A number from `log/checkpoints`. Default: the latest turn or undo that changed files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// A repeated id answers the first undo and changes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// One patch of a [`CheckpointList`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Diff<'a> {
    pub id: &'a str,
    /// They travel with the patch, as warnings.
    pub notices: &'a [String],
}

impl CheckpointList {
    /// The patch that `log/diff` answers for `turn`, or its refusal. The pod and the archive both go by this.
    pub fn diff(&self, turn: Option<u32>) -> Result<Diff<'_>, ApiError> {
        let Some(number) = turn else {
            return match &self.diff_id {
                Some(id) => Ok(Diff { id, notices: &self.notices }),
                None => Err(no_diff("this conversation", &self.notices)),
            };
        };

        let turn = self.turn(number)?;
        match &turn.diff_id {
            Some(id) => Ok(Diff { id, notices: &turn.notices }),
            None if turn.running => Err(ApiError::conflict(format!("turn {number} has not ended yet"))),
            None => Err(no_diff(&format!("turn {number}"), &turn.notices)),
        }
    }

    pub fn turn(&self, number: u32) -> Result<&TurnChanges, ApiError> {
        if let Some(turn) = self.turns.iter().find(|turn| turn.number == number) {
            return Ok(turn);
        }

        let known = match (self.turns.first(), self.turns.last()) {
            (Some(first), Some(last)) => format!("it has turns {} to {}", first.number, last.number),
            _ => "it has none".into(),
        };
        Err(ApiError::not_found(format!("this conversation has no checkpoint of a turn {number}; {known}")))
    }
}

fn no_diff(subject: &str, notices: &[String]) -> ApiError {
    let cause = if notices.is_empty() { "no turn has ended yet".into() } else { notices.join("; ") };
    ApiError::not_found(format!("{subject} has no diff: {cause}"))
}
