//! Which pods may use a broker, and as whom. It asks the cache, and not the API server.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use ptyard_api::{AgentTask, Workspace, WorkspaceTemplate};
use ptyard_protocol::broker::{Grant, PushGrant, Role};

use crate::environment::Environment;
use crate::ownership::{is_deleting, is_owned_by, is_task_workspace};
use crate::reconcile::Context;
use crate::spec::budget_of;

/// By token. A pod has one only while its owner exists, so deleting a Workspace ends it before the pod has gone.
pub fn grants(context: &Context<impl Environment>, pods: &[Arc<Pod>]) -> BTreeMap<String, Grant> {
    let mut grants = BTreeMap::new();
    for pod in pods {
        if let Some(grant) = grant(context, pod) {
            grants.insert(context.environment.token(&pod.uid().unwrap_or_default(), &grant.uid), grant);
        }
    }
    grants
}

fn grant(context: &Context<impl Environment>, pod: &Pod) -> Option<Grant> {
    let environment = &context.environment;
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
    let grant = Grant { budget: (&budget).into(), usage: context.counts.usage(&workspace), ..grant };
    if !is_task_workspace(&workspace) {
        return Some(Grant { role: Role::Workspace, ..grant });
    }

    let task = environment.get::<AgentTask>(&namespace, &owner.name).filter(|task| is_owned_by(&*workspace, &**task));
    let push = task.as_deref().and_then(granted_push);
    Some(Grant { role: Role::Task, push, pull_request: context.pull_requests.get(&namespace, &owner.name), ..grant })
}

/// It comes from status, so a change of leader does not take it away in the middle of the push.
fn granted_push(task: &AgentTask) -> Option<PushGrant> {
    let delivery = task.status.as_ref()?.delivery.as_ref()?;
    if !task.phase().takes_slot() || delivery.pushed == Some(true) || is_deleting(task) {
        return None;
    }

    Some(PushGrant {
        url: delivery.repository.clone(),
        reference: format!("refs/heads/{}", delivery.branch),
        old: delivery.onto.clone(),
        new: delivery.commit.clone(),
    })
}

fn is_present(object: &impl Resource, uid: &str) -> bool {
    object.meta().uid.as_deref() == Some(uid) && !is_deleting(object)
}
