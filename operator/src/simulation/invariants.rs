//! What must hold at every moment, whatever has crashed.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use ptyard_api::condition::{self, ARCHIVED};
use ptyard_api::{
    AgentSession, AgentTask, POOL_LABEL, Shell, WORKSPACE_LABEL, Workspace, WorkspacePhase, WorkspaceStatus,
    WorkspaceTemplate,
};
use ptyard_protocol::link::{Converse, Order, TaskStep};

use super::api_server::ApiServer;
use super::fake_archive::FakeArchive;
use super::fake_sidecar::FakeSidecar;
use crate::broker::{broker_of, policy_name};
use crate::environment::{Kind, Target};
use crate::pod;

/// No workspace has two pods, no two pods share a claim, and a pod with a broker has its NetworkPolicy.
pub fn check_pods(api: &ApiServer) {
    let mut workspaces = HashSet::new();
    let mut claims = HashSet::new();
    for pod in api.all::<Pod>() {
        let workspace = pod.labels()[WORKSPACE_LABEL].clone();
        assert!(workspace.is_empty() || workspaces.insert(workspace), "a workspace has two pods");
        if let Some(claim) = pod::claim_name(&pod) {
            assert!(claims.insert(claim.to_owned()), "two pods mount {claim}");
        }
        if let Some(broker) = broker_of(&pod) {
            assert!(!api.json(Kind::Policy, &policy_name(broker)).is_null(), "nothing confines {}", pod.name_any());
        }
    }
}

/// No template has more running tasks than its `maxTasks`.
pub fn check_tasks(api: &ApiServer) {
    for template in api.all::<WorkspaceTemplate>() {
        let mut running = api.all::<AgentTask>();
        running.retain(|task| task.spec.template == template.metadata.name && task.phase().takes_slot());
        assert!(template.spec.max_tasks.is_none_or(|limit| running.len() <= limit as usize), "too many tasks run");
    }
}

/// A workspace that says it is archived takes no calls, and the archive has each of its sessions that has ended.
pub fn check_archived(api: &ApiServer, archive: &FakeArchive) {
    for workspace in api.all::<Workspace>() {
        let Some(status) = workspace.status.as_ref().filter(|it| condition::is_true(&it.conditions, ARCHIVED)) else {
            continue;
        };
        assert_eq!(status.boot_id, None, "a workspace that takes calls says that it is archived");

        for shell in api.all::<Shell>().iter().filter(|shell| shell.spec.workspace == workspace.name_any()) {
            let Some(status) = &shell.status else { continue };
            let current = status.session_id.iter().filter(|_| status.finished_at.is_some());
            for id in current.chain(status.previous.iter().map(|previous| &previous.session_id)) {
                assert!(archive.sessions.contains(id), "a session of {} is not in the archive", shell.name_any());
            }
        }
    }
}

/// `api` is as it was before the operator deleted the target.
pub fn check_deletion(api: &ApiServer, sidecars: &BTreeMap<String, FakeSidecar>, target: &Target) {
    let name = &target.name;
    match target.kind {
        Kind::Pod => {
            let pod = api.get::<Pod>(name).unwrap();
            let Some(status) = status_of_workspace(api, pod.labels()) else { return };
            assert_eq!(status.boot_id, None, "the pod {name} was deleted while calls could go to it");
            // A task's workspace is not asked.
            if status.phase == Some(WorkspacePhase::Sleeping) && status.slept_after_run.is_none() {
                assert!(sidecars[&pod.uid().unwrap()].usage.asleep, "the pod {name} had not agreed to sleep");
            }
        }
        Kind::Claim => {
            let is_mounted = api.all::<Pod>().iter().any(|pod| pod::claim_name(pod) == Some(name));
            assert!(!is_mounted, "the claim {name} was deleted under its pod");
            if let Some(status) = status_of_workspace(api, api.get::<PersistentVolumeClaim>(name).unwrap().labels()) {
                assert_eq!(status.phase, Some(WorkspacePhase::Expired), "the claim {name} was deleted");
            }
        }
        _ => {}
    }
}

/// Nothing for what belongs to a pool.
fn status_of_workspace(api: &ApiServer, labels: &BTreeMap<String, String>) -> Option<WorkspaceStatus> {
    if labels.contains_key(POOL_LABEL) {
        return None;
    }
    api.get::<Workspace>(&labels[WORKSPACE_LABEL]).unwrap().status.clone()
}

/// Work goes only to a sidecar that is awake, and only once status names it. `earlier` counts the connection's orders.
pub fn check_order(api: &ApiServer, sidecar: &FakeSidecar, order: &Order, earlier: usize) {
    assert!(earlier > 0 || matches!(order, Order::Configure(_)), "{order:?} came before the settings");

    if *order == Order::WindDown {
        let status = api.get::<Workspace>(&sidecar.settings.workspace).unwrap().status.clone().unwrap();
        assert!(status.boot_id.is_none(), "WindDown came before its status");
    }

    let is_stored = match order {
        Order::Start(start) => {
            let status = api.get::<Shell>(&start.name).unwrap().status.clone().unwrap();
            status.session_id.as_ref() == Some(&start.session_id)
        }
        Order::Converse(Converse { name, prompt: Some(prompt), .. }) => {
            let status = api.get::<AgentSession>(name).unwrap().status.clone().unwrap();
            status.prompt.is_some_and(|stored| stored.id == prompt.id)
        }
        Order::Task(order) => {
            let status = api.get::<AgentTask>(&sidecar.settings.workspace).unwrap().status.clone().unwrap();
            match &order.step {
                TaskStep::Attempt(attempt) => status.attempts >= Some(attempt.number),
                TaskStep::Push { commit, .. } => status.delivery.is_some_and(|granted| granted.commit == *commit),
                TaskStep::Commit(_) | TaskStep::Stop => return,
            }
        }
        _ => return,
    };
    assert!(is_stored, "{order:?} came before its status");
    assert!(!sidecar.usage.asleep, "{order:?} went to a sidecar that sleeps");
    assert!(!sidecar.settings.records_only, "{order:?} went to a sidecar that is going");
}
