//! Which pods may use a broker, and as whom. It asks the cache, and not the API server.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use ptyard_api::{Workspace, WorkspaceTemplate};
use ptyard_protocol::broker::{Grant, Role};

use crate::broker_link::Counts;
use crate::environment::Environment;
use crate::ownership::is_deleting;
use crate::spec::budget_of;

/// By token. A pod has one only while its owner exists, so deleting a Workspace ends it before the pod has gone.
pub fn grants(environment: &impl Environment, counts: &Counts, pods: &[Arc<Pod>]) -> BTreeMap<String, Grant> {
    let mut grants = BTreeMap::new();
    for pod in pods {
        if let Some(grant) = grant(environment, counts, pod) {
            grants.insert(environment.token(&pod.uid().unwrap_or_default(), &grant.uid), grant);
        }
    }
    grants
}

fn grant(environment: &impl Environment, counts: &Counts, pod: &Pod) -> Option<Grant> {
    let namespace = pod.namespace()?;
    let owner = pod.owner_references().iter().find(|owner| owner.controller == Some(true))?;
    let grant = Grant { uid: owner.uid.clone(), name: owner.name.clone(), ..Grant::default() };

    if owner.kind == WorkspaceTemplate::kind(&()) {
        let template = environment.get::<WorkspaceTemplate>(&namespace, &owner.name)?;
        return is_present(&*template, &owner.uid).then_some(Grant { role: Role::WarmPod, ..grant });
    }

    let workspace = environment.get::<Workspace>(&namespace, &owner.name).filter(|it| is_present(&**it, &owner.uid))?;
    let template = workspace.spec.template.as_ref().and_then(|name| environment.get(&namespace, name));
    let budget = budget_of(&workspace, template.as_deref()).unwrap_or_default();
    Some(Grant { role: Role::Workspace, budget: (&budget).into(), usage: counts.usage(&workspace), ..grant })
}

fn is_present(object: &impl Resource, uid: &str) -> bool {
    object.meta().uid.as_deref() == Some(uid) && !is_deleting(object)
}
