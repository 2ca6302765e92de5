//! All that a workspace's plan may depend on, and the plain questions that planners ask of it.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::ObjectMeta;
use ptyard_api::{AgentTask, AgentTaskPhase, PodStop, Shell, Workspace, WorkspaceStatus};

use super::brokering::Brokering;
use super::budgets::Budgets;
use super::children::Children;
use super::claim_users::ClaimUsers;
use super::desired::Desired;
use super::memory::Memory;
use super::pulls::Pulls;
use crate::clock::Now;
use crate::options::PodOptions;
use crate::ownership::{self, is_deleting, is_owned_by};
use crate::pod::{self, WarmState};
use crate::reconcile::Knowledge;
use crate::seed::Seed;
use crate::sidecar::{LinkState, Outage, SidecarState};
use crate::spec::Resolved;
use crate::verdict::Verdict;

/// The Shell that has the workspace's name, whoever made it.
#[derive(Debug, Clone)]
pub enum DefaultShell {
    Missing,
    Undecodable,
    Found(Arc<Shell>),
}

pub struct Observed {
    pub now: Now,
    pub seed: Seed,
    pub pod_options: PodOptions,

    pub name: String,
    pub workspace: Arc<Workspace>,
    /// The Workspace's status, as it is stored.
    pub status: WorkspaceStatus,
    pub desired: Result<Arc<Desired>, Verdict>,

    /// The workspace's pod.
    pub pod: Option<Arc<Pod>>,
    /// The claim that this pod mounts, if it is one that the operator watches.
    pub mounted_claim: Option<Arc<PersistentVolumeClaim>>,
    /// Whether that pod's claim, whoever made it, is Terminating.
    pub is_claim_deleting: bool,
    pub is_node_draining: bool,
    /// All that carry the workspace's label. Some may be those of an earlier Workspace of this name.
    pub pods: Vec<Arc<Pod>>,
    pub claims: Vec<Arc<PersistentVolumeClaim>>,
    /// While there is no pod: those of the template's pool that no other reconcile is taking.
    pub warm_pods: Vec<Arc<Pod>>,
    pub claim_users: ClaimUsers,
    /// Nothing if the operator may not list them.
    pub budgets: Option<Budgets>,
    pub brokering: Brokering,

    /// The one that owns the workspace.
    pub task: Option<Arc<AgentTask>>,
    pub children: Children,
    pub default_shell: DefaultShell,

    pub link: Option<LinkState>,
    /// Nothing if there is no archive.
    pub pulls: Option<Pulls>,
    pub knowledge: Knowledge,
    pub memory: Memory,
}

impl Observed {
    pub fn resolved(&self) -> Option<&Resolved> {
        self.desired.as_ref().ok().map(|desired| &desired.resolved)
    }

    /// A template can ask for a volume while the pod still has none, and sleep would lose that pod's files.
    pub fn idle_timeout(&self) -> Option<Duration> {
        if self.pod.as_deref().is_some_and(|pod| pod::claim_name(pod).is_none()) {
            return None;
        }
        self.resolved()?.idle_timeout()
    }

    pub fn ttl(&self) -> Option<Duration> {
        self.resolved()?.ttl()
    }

    /// Whether its task has left the queue, and has no verdict yet.
    pub fn has_running_task(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.phase().takes_slot())
    }

    /// The run of its task that has ended, if the workspace has not been put to sleep after it yet.
    pub fn run_to_sleep_after(&self) -> Option<u32> {
        let task = self.task.as_ref().filter(|task| !task.phase().takes_slot())?;
        let run = task.status.as_ref()?.run?;
        let ended = if task.phase() == AgentTaskPhase::Queued { run.checked_sub(1)? } else { run };
        (self.status.slept_after_run < Some(ended)).then_some(ended)
    }

    /// Whether anything waits for a pod. The default Shell of a task that was cancelled before it had one does not.
    pub fn has_work(&self) -> bool {
        let ignored = self.task.as_ref().map(|_| self.name.as_str());
        self.has_running_task() || self.children.has_work(ignored)
    }

    /// The workspace's pod, unless it is being deleted.
    pub fn staying_pod(&self) -> Option<&Pod> {
        self.pod.as_deref().filter(|pod| !is_deleting(*pod))
    }

    /// What the stored status says about stopping the present pod. Once it has said so, the pod goes.
    pub fn recorded_stop(&self) -> Option<&PodStop> {
        let uid = self.pod.as_ref()?.metadata.uid.as_ref()?;
        self.status.pod_stop.as_ref().filter(|stop| stop.pod_uid == *uid)
    }

    pub fn has_records_only_pod(&self) -> bool {
        self.pod.as_deref().is_some_and(pod::is_records_only)
    }

    /// More than one is a mistake, which the plan mends.
    pub fn owned_pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.pods.iter().filter(|pod| is_owned_by(&***pod, &*self.workspace))
    }

    pub fn has_warm_pod(&self) -> bool {
        self.pod.as_deref().is_some_and(|pod| WarmState::of(pod).is_some())
    }

    /// The sidecar's last reports, which may be from before the link broke.
    pub fn last_reports(&self) -> Option<&SidecarState> {
        self.link.as_ref()?.sidecar.as_ref()
    }

    /// The sidecar that is on the link now.
    pub fn connected_sidecar(&self) -> Option<&SidecarState> {
        self.link.as_ref()?.connected()
    }

    /// The sidecar that can take work.
    pub fn usable_sidecar(&self) -> Option<&SidecarState> {
        self.staying_pod().filter(|pod| !pod::has_ended(pod) && !pod::is_records_only(pod))?;
        self.connected_sidecar().filter(|sidecar| !sidecar.usage.asleep && !sidecar.usage.wound_down)
    }

    pub fn outage(&self) -> Option<&Outage> {
        self.link.as_ref()?.outage.as_ref()
    }

    /// The name of a pod or claim that was not taken from a pool. Being fixed, it cannot be made twice.
    pub fn cold_name(&self) -> String {
        cold_name(&self.name)
    }

    /// For an object that is made for the workspace.
    pub fn metadata(&self, name: &str) -> ObjectMeta {
        ObjectMeta {
            name: Some(name.into()),
            namespace: self.workspace.metadata.namespace.clone(),
            labels: Some(ownership::labels(&self.name)),
            ..ObjectMeta::default()
        }
    }

    /// The same, as it will be once the pod's deletion has been asked for.
    pub fn with_pod_deleting(mut self) -> Self {
        if let Some(pod) = &mut self.pod {
            Arc::make_mut(pod).metadata.deletion_timestamp.get_or_insert(self.now.stored());
        }
        self
    }
}

pub fn cold_name(workspace: &str) -> String {
    format!("ws-{workspace}")
}

/// The name of a warm pod's claim, if that is not yet among the workspace's. Until it is, nobody may work in the pod.
pub fn claim_left_in_pool<'a>(pod: &'a Pod, claims: &[Arc<PersistentVolumeClaim>]) -> Option<&'a str> {
    WarmState::of(pod)?;
    let name = pod::claim_name(pod)?;
    let is_ours = claims.iter().any(|claim| claim.metadata.name.as_deref() == Some(name));
    if is_ours { None } else { Some(name) }
}
