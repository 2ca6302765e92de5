//! `task/index.json`: the summary, the verify log and the diff of the task that owns a workspace.
//!
//! They change with each attempt, so the latest of each replaces the one before.

use std::collections::BTreeMap;

use ptyard_protocol::routes::Operation;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::content::{Content, ContentIndex};
use super::document::Document;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskPart {
    Summary,
    Verify,
    Diff,
}

impl TaskPart {
    pub fn operation(self) -> Operation {
        match self {
            Self::Summary => Operation::TaskSummary,
            Self::Verify => Operation::TaskVerifyLog,
            Self::Diff => Operation::TaskDiff,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskRecord {
    pub content: Content,
    /// The warnings that came with it.
    pub notices: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TaskUpdate {
    pub part: TaskPart,
    pub record: TaskRecord,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskIndex {
    pub records: BTreeMap<TaskPart, TaskRecord>,
}

impl Document for TaskIndex {}

impl ContentIndex for TaskIndex {
    type Update = TaskUpdate;

    fn apply(&mut self, update: TaskUpdate) {
        self.records.insert(update.part, update.record);
    }

    fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.records.values().filter_map(|record| record.content.blob())
    }
}
