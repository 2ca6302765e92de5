//! `checkpoints.json`: which trees of the checkpoint store stand before and after each turn of one conversation.

use std::fmt;

use ptyard_protocol::task::Changes;
use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::layout;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CheckpointRecord {
    /// Oldest first, with rising numbers. At most one is open.
    pub turns: Vec<TurnRecord>,
    /// The number of the newest turn that has been dropped, or 0.
    pub dropped: u32,
    /// The size of the diff over all of `turns`, which is costly to work out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Total>,
}

/// A turn or an undo.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TurnRecord {
    pub number: u32,
    pub id: String,
    /// On an undo: the number of what it reversed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u32>,
    /// On an undo: why it stopped before all files were restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub began_ms: i64,
    /// Whether its end is still to be recorded.
    pub open: bool,
    /// Why its closing checkpoint has failed so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<ObjectId>,
    /// What an undo reverses, where the diff shows files as made or deleted that were not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo_trees: Option<TreePair>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_micros: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub trees: TreePair,
    pub changes: Changes,
}

/// The two ends of a diff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreePair {
    pub before: ObjectId,
    pub after: ObjectId,
}

/// The name of a git object: 40 hexadecimal digits, and so safe in a command line or a header.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

#[derive(Debug, thiserror::Error)]
#[error("a git object's id must be 40 hexadecimal digits")]
pub struct InvalidObjectId;

impl Document for CheckpointRecord {
    const FILE_NAME: &'static str = layout::CHECKPOINTS_FILE;
}

impl CheckpointRecord {
    pub fn turn(&self, number: u32) -> Option<&TurnRecord> {
        self.turns.iter().find(|turn| turn.number == number)
    }

    pub fn open_turn(&self) -> Option<&TurnRecord> {
        self.turns.iter().find(|turn| turn.open)
    }

    pub fn next_number(&self) -> u32 {
        self.turns.last().map_or(self.dropped, |turn| turn.number).saturating_add(1)
    }

    /// From before the first turn that has a diff to after the last.
    pub fn trees(&self) -> Option<TreePair> {
        let first = self.turns.iter().find_map(TurnRecord::trees)?;
        let last = self.turns.iter().rev().find_map(TurnRecord::trees)?;
        Some(TreePair { before: first.before, after: last.after })
    }

    pub fn drop_oldest(&mut self) {
        if !self.turns.is_empty() {
            self.dropped = self.turns.remove(0).number;
        }
    }
}

impl TurnRecord {
    /// Absent unless it has both checkpoints.
    pub fn trees(&self) -> Option<TreePair> {
        Some(TreePair { before: self.before.clone()?, after: self.after.clone()? })
    }

    /// Every tree that the store must keep for it.
    pub fn kept_trees(&self) -> impl Iterator<Item = &ObjectId> {
        let for_undo = self.undo_trees.iter().flat_map(|trees| [&trees.before, &trees.after]);
        self.before.iter().chain(&self.after).chain(for_undo)
    }
}

impl ObjectId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ObjectId {
    type Error = InvalidObjectId;

    fn try_from(text: String) -> Result<Self, InvalidObjectId> {
        let is_valid = text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_valid { Ok(Self(text)) } else { Err(InvalidObjectId) }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIXTURE: &str = include_str!("../fixtures/checkpoints-v1/checkpoints.json");

    #[test]
    fn the_version_1_fixture_opens_whole() {
        let record = CheckpointRecord::decode(FIXTURE.as_bytes()).unwrap();

        assert_eq!(record.turn(3).unwrap().undoes, Some(2));
        assert_eq!(record.open_turn().unwrap().number, 4);
        assert_eq!(record.next_number(), 5);
        assert_eq!(record.trees().as_ref(), Some(&record.total.as_ref().unwrap().trees));
        assert_eq!(record.encode().unwrap(), FIXTURE.as_bytes());
    }

    #[test]
    fn numbers_go_on_after_every_turn_has_been_dropped() {
        let mut record = CheckpointRecord::decode(FIXTURE.as_bytes()).unwrap();

        for _ in 0..4 {
            record.drop_oldest();
        }

        assert_eq!(record.trees(), None);
        assert_eq!(record.next_number(), 5);
    }

    #[test]
    fn a_tree_that_is_no_object_id_is_refused() {
        let damaged = FIXTURE.replace("4b825dc642cb6eb9a060e54bf8d69288fbee4904", "--help");

        assert!(CheckpointRecord::decode(damaged.as_bytes()).is_err());
    }
}
