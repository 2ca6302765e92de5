//! `task/task.json`: how far an AgentTask has come on this volume, and where its other files are.

use std::path::{Path, PathBuf};

use ptyard_protocol::link::{Committed, DeliveryError, TaskReport};
use ptyard_protocol::task::{Attempt, AttemptState, KEPT_ATTEMPTS, Summary};
use serde::{Deserialize, Serialize};

use crate::document::Document;

/// What a pull request has room for, of several runs' messages.
const SUMMARY_BYTES: usize = 7 * 1024;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TaskRecord {
    /// The tree that changes are measured from.
    pub base: Option<String>,
    pub summary: Summary,
    /// These five are about the latest attempt.
    pub verify: Option<String>,
    /// The tree that verify began with, until what it has added is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifying: Option<String>,
    pub passed: Option<Snapshot>,
    pub commit: Option<Result<Committed, DeliveryError>>,
    pub push: Option<Result<String, DeliveryError>>,
}

/// A repository's files at one moment, in its own object store.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub tree: String,
    /// A repository with no commit has none.
    pub head: Option<String>,
    /// A nested repository with files that `tree` cannot hold, if there is one.
    pub submodule: Option<String>,
}

impl TaskRecord {
    /// A task's volume is always new, so it has one such folder.
    pub fn folder(state: &Path) -> PathBuf {
        state.join("task")
    }

    pub fn diff_path(folder: &Path) -> PathBuf {
        folder.join("diff.patch")
    }

    /// What `verify` printed in an attempt, and git when its result was delivered.
    pub fn log_path(folder: &Path, attempt: &Attempt) -> PathBuf {
        folder.join(format!("verify-{}-{}.log", attempt.run, attempt.number))
    }

    pub fn latest(&self) -> Option<&Attempt> {
        self.summary.attempts.last()
    }

    /// Gives the attempt that was dropped to make room, if any.
    pub fn begin(&mut self, attempt: Attempt, verify: Option<String>) -> Option<Attempt> {
        self.verify = verify;
        self.verifying = None;
        self.passed = None;
        self.commit = None;
        self.push = None;

        let attempts = &mut self.summary.attempts;
        attempts.push(attempt);
        (attempts.len() > KEPT_ATTEMPTS).then(|| attempts.remove(0))
    }

    /// Replaces the latest attempt.
    pub fn update(&mut self, attempt: Attempt) {
        self.summary.attempts.pop();
        self.summary.attempts.push(attempt);
    }

    /// For a record that an earlier boot left: nothing that it began is still under way.
    pub fn mark_lost(&mut self) {
        for attempt in self.summary.attempts.iter_mut().filter(|attempt| !attempt.state.has_ended()) {
            attempt.state = AttemptState::Lost;
        }
    }

    /// Nothing before the first attempt.
    pub fn report(&self) -> Option<TaskReport> {
        Some(TaskReport {
            attempt: Attempt { message: None, ..self.latest()?.clone() },
            summary: self.passed_messages(),
            verify: self.verify.clone(),
            commit: self.commit.clone(),
            push: self.push.clone(),
        })
    }

    /// A retry's message tells only of the retry, so those before it come first. Each gets its share of the room.
    fn passed_messages(&self) -> String {
        let passed = self.summary.attempts.iter().filter(|attempt| attempt.state.has_passed());
        let messages: Vec<_> = passed.filter_map(|attempt| Some((attempt.run, attempt.message.as_deref()?))).collect();
        if let [(_, only)] = messages[..] {
            return only.into();
        }

        let share = SUMMARY_BYTES / messages.len().max(1);
        let parts = messages.iter().map(|(run, message)| match message.split_at(message.floor_char_boundary(share)) {
            (whole, "") => format!("Run {run}:\n{whole}"),
            (start, _) => format!("Run {run}:\n{start}…"),
        });
        parts.collect::<Vec<_>>().join("\n\n")
    }
}

impl Document for TaskRecord {
    const FILE_NAME: &'static str = "task.json";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fixture_opens_whole() {
        let fixture = include_bytes!("../fixtures/task-v1/task.json");

        let record = TaskRecord::decode(fixture).unwrap();

        let report = record.report().unwrap();
        assert_eq!(report.attempt.state, AttemptState::Verified);
        assert_eq!(report.summary, "Fixed.");
        assert_eq!(report.commit.unwrap().unwrap().branch, "agent/fix");
        assert!(report.push.unwrap().unwrap_err().is_rejection);
        assert_eq!(record.encode().unwrap(), fixture);
    }

    #[test]
    fn a_new_attempt_forgets_what_passed_before_and_drops_the_oldest_at_the_limit() {
        let mut record = TaskRecord { passed: Some(Snapshot::default()), ..TaskRecord::default() };
        let attempt = |run| Attempt { run, ..Attempt::default() };

        let dropped: Vec<_> = (0..=KEPT_ATTEMPTS as u32).filter_map(|run| record.begin(attempt(run), None)).collect();

        assert_eq!(dropped, [attempt(0)]);
        assert_eq!(record.passed, None);
    }
}
