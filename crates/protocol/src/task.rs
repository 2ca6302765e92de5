//! The records of an AgentTask, as `agenttasks/{name}/log/…` gives them.
//!
//! `log/summary` answers a [`Summary`], `log/verify` text, and `log/diff` a patch that need not be UTF-8. The verdict
//! is not among them: it is the operator's, and is in the task's status.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most attempts that one run may make.
pub const MAX_ATTEMPTS: u32 = 20;
/// How many attempts the records keep, of all runs together. The oldest are dropped.
pub const KEPT_ATTEMPTS: usize = 32;
/// How much is kept of the agent's final message in each attempt.
pub const MESSAGE_BYTES: usize = 16 * 1024;
/// How much is kept of the end of each attempt's verify output.
pub const VERIFY_BYTES: usize = 64 * 1024;
/// How much of that goes back to the agent.
pub const FEEDBACK_BYTES: usize = 16 * 1024;
/// The longest answer of `log/summary`, where every byte of text had to be escaped.
pub const SUMMARY_BYTES: usize = 4 * 1024 * 1024;
/// The longest answer of `log/verify`.
pub const VERIFY_LOG_BYTES: usize = 4 * 1024 * 1024;
/// The longest answer of `log/diff`. A larger patch is not kept, and the route then answers 409 with the cause.
pub const DIFF_BYTES: usize = 16 * 1024 * 1024;

/// What a task's attempts have done.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Summary {
    /// The oldest first.
    pub attempts: Vec<Attempt>,
    /// Why `log/diff` has no patch, if it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_diff: Option<String>,
}

/// One turn of the agent, and the verify that followed it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    /// 1, and one more after each retry.
    pub run: u32,
    /// From 1 in each run.
    pub number: u32,
    /// The turn's id in the conversation.
    pub turn: String,
    pub state: AttemptState,
    pub started_ms: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_ms: Option<i64>,
    /// The turn's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    /// The cause, where the turn or ptyard's own work failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What the agent said after its last tool call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How `verify` ended: 128 plus the number of a signal that ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_exit_code: Option<i32>,
    /// Since the task began. It is absent outside a git repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AttemptState {
    /// The agent's turn has not ended.
    #[default]
    Working,
    Verifying,
    /// `verify` passed, and left the files as they were.
    Verified,
    /// The turn ended well, and the task has no `verify`.
    Unverified,
    VerifyFailed,
    /// See the stop reason.
    TurnFailed,
    /// The task was cancelled, or its time was up.
    Stopped,
    /// The pod or the sidecar went.
    Lost,
    /// ptyard could not do its own part. See the error.
    Failed,
}

impl AttemptState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Working | Self::Verifying)
    }

    /// Whether its result may be delivered.
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Verified | Self::Unverified)
    }
}

/// The size of a diff. A binary file has no lines.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Changes {
    pub files: u32,
    pub insertions: u32,
    pub deletions: u32,
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { files, insertions, deletions } = self;
        match files {
            0 => f.write_str("none"),
            1 => write!(f, "1 file +{insertions} -{deletions}"),
            _ => write!(f, "{files} files +{insertions} -{deletions}"),
        }
    }
}
