//! The Workspace and the AgentSession that a task owns.

use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use ptyard_api::{
    AgentSession, AgentSessionSpec, Storage, TASK_LABEL, TtlAction, WhenDeleted, Workspace, WorkspaceFields,
    WorkspaceSpec,
};

use super::observed::Observed;
use crate::ownership::{self, owner_reference};

/// After which a finished task's workspace sleeps again, where its template has no `idleTimeout`.
const IDLE_TIMEOUT: &str = "15m";

pub fn workspace(observed: &Observed) -> Workspace {
    let task = &observed.task.spec;
    let fields = WorkspaceFields {
        storage: Some(Storage { when_deleted: Some(WhenDeleted::Delete), ..Storage::default() }),
        budget: task.budget.clone(),
        // Its own, so that no edit of the template wakes every finished task's workspace.
        idle_timeout: observed.resolved().fields.idle_timeout.or_else(|| Some(IDLE_TIMEOUT.into())),
        ttl_action: Some(TtlAction::Expire),
        ..WorkspaceFields::default()
    };
    let spec = WorkspaceSpec { template: task.template.clone(), fields };
    Workspace { metadata: metadata(observed, &*observed.task), spec, status: None }
}

/// It has no prompt, since the sidecar sends each attempt's. It goes with the workspace, as every conversation does.
pub fn session(observed: &Observed, workspace: &Workspace) -> AgentSession {
    let spec = AgentSessionSpec { workspace: observed.name(), working_dir: observed.working_dir(), prompt: None };
    AgentSession { metadata: metadata(observed, workspace), spec, status: None }
}

/// It has none of the task's labels: a tracking label would make Argo CD take it for its own, and prune it.
fn metadata(observed: &Observed, owner: &impl Resource<DynamicType = ()>) -> ObjectMeta {
    let mut labels = ownership::labels(&observed.name());
    labels.insert(TASK_LABEL.into(), observed.name());

    ObjectMeta {
        name: Some(observed.name()),
        namespace: observed.task.namespace(),
        labels: Some(labels),
        owner_references: Some(vec![owner_reference(owner)]),
        ..ObjectMeta::default()
    }
}
