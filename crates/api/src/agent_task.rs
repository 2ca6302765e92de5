//! The AgentTask resource.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use ptyard_protocol::task::{Changes, MAX_ATTEMPTS};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::Display;

use crate::condition::Condition;
use crate::duration::parse_duration;
use crate::metadata::{RESTARTED_AT, is_requested};
use crate::schema;
use crate::spending::Budget;

const DEFAULT_ATTEMPTS: u32 = 3;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(4 * 3600);

/// What to do, how to check it, and where the result goes. Editing it runs nothing again.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "ptyard.dev", version = "v1alpha1", kind = "AgentTask", namespaced, status = "AgentTaskStatus")]
#[kube(
    category = "ptyard",
    doc = "A prompt that an agent works on in a Workspace of its own, and that ends in a verdict."
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.template) ? has(oldSelf.template) && self.template == oldSelf.template : !has(oldSelf.template)",
        "message": "template cannot be changed; delete the task and apply it again",
    },
    {
        "rule": "has(self.workingDir) ? has(oldSelf.workingDir) && self.workingDir == oldSelf.workingDir : !has(oldSelf.workingDir)",
        "message": "workingDir cannot be changed; delete the task and apply it again",
    },
]))]
pub struct AgentTaskSpec {
    /// The WorkspaceTemplate that gives its sources, agent and broker, and in whose queue it waits.
    #[schemars(length(min = 1, max = 63))]
    pub template: Option<String>,
    /// What the agent is asked to do.
    #[schemars(length(min = 1, max = 250_000), regex(pattern = r"\S"))]
    pub prompt: String,
    /// Where the agent and verify run, relative to /workspace. Default: the path of the template's only source.
    #[serde(default)]
    #[schemars(schema_with = "schema::relative_path")]
    pub working_dir: Option<String>,
    /// A script for `sh -e` that ptyard runs after each attempt. If it fails, its output is the next prompt.
    #[schemars(length(min = 1, max = 32000), regex(pattern = r"\S"))]
    pub verify: Option<String>,
    /// Default: 3.
    #[schemars(range(min = 1, max = MAX_ATTEMPTS))]
    pub max_attempts: Option<u32>,
    /// What it may spend on models, retries included. It needs a broker. Default: the template's.
    pub budget: Option<Budget>,
    /// How long a run may take, not counting time in the queue. Default: 4h.
    #[serde(default)]
    #[schemars(schema_with = "schema::duration")]
    pub timeout: Option<String>,
    /// A higher one starts first. Default: 0.
    pub priority: Option<i32>,
    /// Where a result that has passed goes. Default: it stays in the workspace.
    pub deliver: Option<Deliver>,
    /// End the task, unless its push has been granted already.
    pub cancel: Option<bool>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deliver {
    /// A branch in the repository of workingDir. It is never pushed by force.
    #[schemars(schema_with = "schema::branch")]
    pub branch: String,
    /// The commit's subject and the pull request's title. Default: Task NAME.
    #[schemars(length(max = 200), regex(pattern = r"^[^\s[:cntrl:]][^[:cntrl:]]*$"))]
    pub title: Option<String>,
    /// Open a pull request for the branch. It needs a broker that names the forge.
    pub pull_request: Option<PullRequest>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequest {
    /// The branch to merge into. Default: the repository's default branch.
    #[serde(default)]
    #[schemars(schema_with = "schema::branch")]
    pub base: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, Serialize, Deserialize, JsonSchema)]
pub enum AgentTaskPhase {
    #[default]
    Queued,
    Running,
    AwaitingPermission,
    Verifying,
    Succeeded,
    Failed,
    Cancelled,
}

/// What the operator has observed. It never holds a prompt, output or what the agent said.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentTaskStatus {
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// A summary; the conditions give the cause.
    pub phase: Option<AgentTaskPhase>,
    /// Why, in a word: such as Verified, Unverified, NoChanges, VerifyFailed, BudgetSpent, TimedOut, AgentFailed or PushRejected.
    pub reason: Option<String>,
    /// The name of its Workspace and its AgentSession, once it has started.
    pub workspace: Option<String>,
    /// 1, and one more after each retry.
    pub run: Option<u32>,
    /// How many attempts this run has begun.
    pub attempts: Option<u32>,
    /// The difference between the files and the commit at which the task began.
    pub changes: Option<TaskChanges>,
    /// The branch, once it has been pushed.
    pub branch: Option<String>,
    /// The last commit that was pushed.
    pub commit: Option<String>,
    /// The pull request's URL.
    pub pull_request: Option<String>,
    /// What its workspace has used, as counted at the broker, or else as the agent reports it.
    pub usage: Option<TaskUsage>,
    /// When this run joined the queue.
    pub queued_at: Option<Time>,
    /// When it left the queue.
    pub started_at: Option<Time>,
    /// When it got its verdict.
    pub finished_at: Option<Time>,
    /// The only boot of the sidecar that may begin the latest attempt. It is written before the prompt is sent.
    pub boot_id: Option<String>,
    /// When the sidecar was told to stop, after a cancel or at the timeout.
    pub stopping_since: Option<Time>,
    /// The one push that this run has been granted.
    pub delivery: Option<Delivery>,
    /// The UID of a Workspace that this run does not go on with, since it starts afresh.
    pub discarded_workspace: Option<String>,
    /// True from a fresh retry to the next push: the files do not go on from what was pushed before.
    pub starts_over: Option<bool>,
    /// The source that its workspace works in, as it was at the first attempt there.
    pub source: Option<TaskSource>,
    /// The last value of the annotation ptyard.dev/restartedAt that was acted on.
    pub restarted_at: Option<String>,
    /// Ready, Reconciling and Stalled; with a verdict, also Complete or Failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskSource {
    /// The repository's URL.
    pub git: String,
    /// Where it is cloned, relative to /workspace.
    pub path: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskChanges {
    /// Files that were added, changed, renamed or deleted.
    pub files: u32,
    /// Lines that were added.
    pub insertions: u32,
    /// Lines that were removed.
    pub deletions: u32,
    /// The same, for a column.
    pub summary: String,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskUsage {
    /// Input and output together, with cached input.
    pub total_tokens: i64,
    /// As a decimal number, where the model has a price.
    pub cost: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    /// The source's URL.
    pub repository: String,
    /// The branch.
    pub branch: String,
    /// The commit whose tree has passed.
    pub commit: String,
    /// Where the branch was before. It is absent for a new branch.
    pub onto: Option<String>,
    /// Whether verify has passed on its tree.
    pub verified: bool,
    /// When it was granted.
    pub since: Time,
    /// Whether the push is done.
    pub pushed: Option<bool>,
}

impl AgentTask {
    /// A task that the operator has not seen yet is queued.
    pub fn phase(&self) -> AgentTaskPhase {
        self.status.as_ref().and_then(|status| status.phase).unwrap_or_default()
    }

    /// Whether it has a verdict, and no retry is on its way.
    pub fn is_finished(&self) -> bool {
        let is_retried = self.status.as_ref().is_some_and(|it| is_requested(self, RESTARTED_AT, &it.restarted_at));
        self.phase().is_final() && !is_retried
    }
}

impl AgentTaskSpec {
    pub fn max_attempts(&self) -> u32 {
        self.max_attempts.unwrap_or(DEFAULT_ATTEMPTS)
    }

    /// A script that was saved on Windows would have sh take its byte-order mark and each CR for parts of words.
    pub fn verify_script(&self) -> Option<String> {
        Some(self.verify.as_ref()?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.as_deref().and_then(|text| parse_duration(text).ok()).unwrap_or(DEFAULT_TIMEOUT)
    }
}

impl AgentTaskStatus {
    /// Whether the workspace's files go on from what the task has pushed to this branch.
    pub fn continues(&self, branch: &str) -> bool {
        self.branch.as_deref() == Some(branch) && self.starts_over != Some(true)
    }
}

impl AgentTaskPhase {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }

    /// Whether it takes one of its template's `maxTasks`.
    pub fn takes_slot(self) -> bool {
        self != Self::Queued && !self.is_final()
    }
}

impl From<Changes> for TaskChanges {
    fn from(changes: Changes) -> Self {
        let Changes { files, insertions, deletions } = changes;
        Self { files, insertions, deletions, summary: changes.to_string() }
    }
}
