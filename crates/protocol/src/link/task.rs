//! The steps of an AgentTask. The operator decides which comes next, and the sidecar carries out each one once.

use serde::{Deserialize, Serialize};

use crate::task::Attempt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskOrder {
    pub run: u32,
    /// A directory of the task's repository, relative to `/workspace`: its source's path, if it has a source.
    pub repository: String,
    pub step: TaskStep,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskStep {
    Attempt(AttemptOrder),
    /// Ends the run's attempt, if one is under way, and notes what it has changed.
    Stop,
    /// Makes a commit of the tree that the run's last attempt has passed with.
    Commit(CommitOrder),
    Push {
        destination: Destination,
        commit: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AttemptOrder {
    pub number: u32,
    /// Another boot refuses the order.
    pub boot_id: String,
    pub conversation_uid: String,
    pub working_dir: Option<String>,
    /// The task's own. The sidecar adds what came of the attempt before, if there was one.
    pub prompt: String,
    pub verify: Option<String>,
    /// Whether the result is to be pushed, which cannot be done without a repository.
    pub delivers: bool,
    /// What an earlier run has pushed to, if this one goes on from there.
    pub resume: Option<Destination>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CommitOrder {
    pub destination: Destination,
    pub message: String,
    /// What an earlier run has pushed. If the branch is still there, the commit follows it whatever the history.
    pub pushed_before: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Destination {
    /// A source's URL. The clone has kept that source's credentials.
    pub url: String,
    pub branch: String,
}

impl Destination {
    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }
}

/// How far the latest attempt has come. It is on the volume before it is reported, so a later boot says the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TaskReport {
    /// Without its message.
    pub attempt: Attempt,
    /// For a pull request: the agent's final message in each run that has passed.
    pub summary: String,
    /// The script that it was given.
    pub verify: Option<String>,
    pub commit: Option<Result<Committed, DeliveryError>>,
    /// With the commit that the branch is at.
    pub push: Option<Result<String, DeliveryError>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Committed {
    pub branch: String,
    pub commit: String,
    /// Where the branch is now, which is an ancestor of the commit.
    pub onto: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DeliveryError {
    /// Whether the server has refused the push, or would have to.
    pub is_rejection: bool,
    pub message: String,
}
