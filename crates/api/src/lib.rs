//! ptyard's custom resources. `crdgen` turns these types into `crds/`.
//!
//! ```text
//! WorkspaceTemplate ◀─template─ Workspace ◀─workspace─ Shell, AgentSession
//! ```
//!
//! A spec has no schema defaults, since they would beat a template's values.

mod agent_session;
pub mod condition;
pub mod crd;
mod schema;
mod shell;
mod template;
mod workspace;

pub use agent_session::*;
use kube::{Resource, ResourceExt};
pub use shell::*;
pub use template::*;
pub use workspace::*;

/// On pods, claims, Shells and AgentSessions: the Workspace's name. It is empty on a warm pool's.
pub const WORKSPACE_LABEL: &str = "ptyard.dev/workspace";
/// On a warm pod and its claim: the template's name.
pub const POOL_LABEL: &str = "ptyard.dev/pool";
/// A new value restarts a Workspace, a Shell or an AgentSession's prompt.
pub const RESTARTED_AT: &str = "ptyard.dev/restartedAt";
/// A new value wakes a sleeping Workspace.
pub const WAKE_AT: &str = "ptyard.dev/wakeAt";

pub fn annotation<'a>(object: &'a impl Resource, key: &str) -> Option<&'a str> {
    object.annotations().get(key).map(String::as_str)
}

/// Whether an annotation asks for something that status has not echoed. Removing it asks for nothing.
pub fn is_requested(object: &impl Resource, key: &str, echoed: &Option<String>) -> bool {
    annotation(object, key).is_some_and(|value| Some(value) != echoed.as_deref())
}

/// A duration as Go writes them, such as `1h30m`.
pub fn parse_duration(text: &str) -> Result<std::time::Duration, String> {
    match text.parse::<kube::core::Duration>() {
        Ok(duration) if !duration.is_negative() && !text.is_empty() => Ok(duration.into()),
        _ => Err(format!("{text:?} is not a duration such as 500ms, 90s or 1h30m")),
    }
}
