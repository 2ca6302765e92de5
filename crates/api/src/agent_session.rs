//! The AgentSession resource.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::condition::Condition;
use crate::schema;

/// Where the conversation is held and how it begins. It cannot be changed.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "ptyard.dev", version = "v1alpha1", kind = "AgentSession", namespaced, status = "AgentSessionStatus")]
#[kube(category = "ptyard", selectable = ".spec.workspace", doc = "One conversation with a Workspace's coding agent.")]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self == oldSelf", "message": "an AgentSession's spec cannot be changed; send further prompts with `ptyard prompt`",
}]))]
pub struct AgentSessionSpec {
    /// The Workspace whose agent holds the conversation.
    #[schemars(schema_with = "schema::workspace_name")]
    pub workspace: String,
    /// The agent's directory, relative to /workspace.
    #[serde(default)]
    #[schemars(schema_with = "schema::relative_path")]
    pub working_dir: Option<String>,
    /// A first turn. It is sent at most once.
    #[schemars(length(min = 1, max = 250_000))]
    pub prompt: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AgentSessionPhase {
    #[default]
    Pending,
    Idle,
    Working,
    AwaitingPermission,
    Suspended,
    Failed,
}

/// What the sidecar has reported. It never holds prompts or what the agent said.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentSessionStatus {
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// A summary; the conditions give the cause.
    pub phase: Option<AgentSessionPhase>,
    /// The agent's own id for the conversation.
    pub acp_session_id: Option<String>,
    /// How many turns have ended.
    pub turns: Option<u32>,
    /// Tokens and cost, summed over the conversation's model calls.
    pub usage: Option<TokenUsage>,
    /// When the agent last sent anything.
    pub last_progress_at: Option<Time>,
    /// One of ACP's stop reasons, or error, timeout, budget or lost.
    pub last_stop_reason: Option<String>,
    /// Tool calls that wait for a decision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_permissions: Vec<PendingPermission>,
    /// The turn of spec.prompt.
    pub prompt: Option<PromptStatus>,
    /// The last value of the annotation ptyard.dev/restartedAt that was acted on.
    pub restarted_at: Option<String>,
    /// Ready, Reconciling and Stalled; with a spec.prompt, also Complete or Failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    /// Tokens sent to the model.
    pub input_tokens: i64,
    /// Tokens that the model produced.
    pub output_tokens: i64,
    /// All tokens, with those that were cached.
    pub total_tokens: i64,
    /// In US dollars, as a decimal number, where the agent reports a cost.
    pub cost: Option<String>,
    /// True if some use is known to be missing, as after a turn that was cut short.
    pub partial: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PendingPermission {
    /// For `ptyard agent approve` and `deny`.
    pub id: String,
    /// The ACP tool kind.
    pub kind: String,
    /// When the agent asked.
    pub since: Time,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PromptStatus {
    /// The turn's id. It is written before the prompt is sent.
    pub id: String,
    /// The only boot of the sidecar that may send it.
    pub boot_id: String,
    /// The pod that it was given to.
    pub pod_uid: String,
    /// Set once the turn has ended.
    pub stop_reason: Option<String>,
    /// Why it failed.
    pub error: Option<String>,
}
