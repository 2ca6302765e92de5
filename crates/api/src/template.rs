//! The WorkspaceTemplate resource.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::condition::Condition;
use crate::workspace::WorkspaceFields;

/// Defaults, and a pool. Editing them restarts nobody's work.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "ptyard.dev", version = "v1alpha1", kind = "WorkspaceTemplate", namespaced, status = "TemplateStatus")]
#[kube(category = "ptyard", shortname = "wst", doc = "Defaults for Workspaces, and pods kept ready for them to claim.")]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceTemplateSpec {
    /// A Workspace's spec. Maps merge with the Workspace's own, env merges by name, and other lists are replaced.
    pub workspace: Option<WorkspaceFields>,
    /// How many pods to keep ready, with their volumes, sources and setup done.
    #[schemars(range(max = 200))]
    pub warm: Option<u32>,
    /// How many of its AgentTasks run at once. The others wait, with no pod. 0 pauses the queue. Default: no limit.
    #[schemars(range(max = 100_000))]
    pub max_tasks: Option<u32>,
}

/// What the operator has observed.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TemplateStatus {
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// How many warm pods can be claimed now.
    pub ready: Option<u32>,
    /// Ready, Reconciling and Stalled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
