//! The labels and annotations that are part of the API.

use kube::{Resource, ResourceExt};

/// On pods, claims, Shells and AgentSessions: the Workspace's name. It is empty on a warm pool's.
pub const WORKSPACE_LABEL: &str = "ptyard.dev/workspace";
/// On a warm pod and its claim: the template's name.
pub const POOL_LABEL: &str = "ptyard.dev/pool";
/// On a workspace's or a pool's pod: the AccessBroker that it uses.
pub const BROKER_LABEL: &str = "ptyard.dev/broker";
/// On a broker's own pod, Deployment, Service and NetworkPolicies: the AccessBroker's name.
pub const PART_OF_BROKER_LABEL: &str = "ptyard.dev/part-of-broker";
/// On an AgentTask's Workspace and AgentSession: the task's name.
pub const TASK_LABEL: &str = "ptyard.dev/task";
/// A new value restarts a Workspace, a Shell or an AgentSession's prompt, and retries an AgentTask.
pub const RESTARTED_AT: &str = "ptyard.dev/restartedAt";
/// With the same value as [`RESTARTED_AT`], that retry of an AgentTask gets a new workspace.
pub const FRESH: &str = "ptyard.dev/fresh";
/// On an AgentTask whose prompt a retry has replaced: the first one. The operator does not read it.
pub const FIRST_PROMPT: &str = "ptyard.dev/firstPrompt";
/// A new value wakes a sleeping Workspace.
pub const WAKE_AT: &str = "ptyard.dev/wakeAt";

pub fn annotation<'a>(object: &'a impl Resource, key: &str) -> Option<&'a str> {
    object.annotations().get(key).map(String::as_str)
}

/// Whether an annotation asks for something that status has not echoed. Removing it asks for nothing.
pub fn is_requested(object: &impl Resource, key: &str, echoed: &Option<String>) -> bool {
    annotation(object, key).is_some_and(|value| Some(value) != echoed.as_deref())
}
