//! Who owns an object, and whether it is on its way out.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, ResourceExt};
use ptyard_api::{AgentTask, WORKSPACE_LABEL, Workspace};

/// Deleting the owner deletes the object. Blocking that would take a right on finalizers.
pub fn owner_reference(owner: &impl Resource<DynamicType = ()>) -> OwnerReference {
    OwnerReference { block_owner_deletion: None, ..owner.controller_owner_ref(&()).unwrap_or_default() }
}

pub fn is_owned_by(object: &impl Resource, owner: &impl Resource) -> bool {
    object.owner_references().iter().any(|reference| Some(&reference.uid) == owner.meta().uid.as_ref())
}

/// The Workspaces among an object's owners.
pub fn owning_workspaces(object: &impl Resource) -> impl Iterator<Item = &OwnerReference> {
    object.owner_references().iter().filter(|reference| reference.kind == Workspace::kind(&()))
}

/// Whether an AgentTask has made it, which may be gone by now.
pub fn is_task_workspace(workspace: &Workspace) -> bool {
    workspace.owner_references().iter().any(|owner| owner.kind == AgentTask::kind(&()))
}

pub fn is_deleting(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

/// The labels of what the operator makes for a workspace. For a pool, the name is empty.
pub fn labels(workspace: &str) -> BTreeMap<String, String> {
    BTreeMap::from([
        (WORKSPACE_LABEL.into(), workspace.into()),
        ("app.kubernetes.io/managed-by".into(), "ptyard".into()),
    ])
}
