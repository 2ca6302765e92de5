//! All that a task's plan may depend on, and the plain questions that planners ask of it.

use std::path::Path;
use std::sync::Arc;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use ptyard_api::condition::{self, BROKER_READY, Condition, READY, STALLED};
use ptyard_api::{
    AccessBroker, AgentSession, AgentTask, AgentTaskStatus, Progress, Reason, TaskSource, Workspace, WorkspacePhase,
    WorkspaceTemplate,
};
use ptyard_protocol::link::{TaskReport, capability};

use crate::broker_link::Count;
use crate::clock::Now;
use crate::ownership::{is_deleting, is_owned_by};
use crate::sidecar::{LinkState, SidecarState};
use crate::spec::Resolved;
use crate::verdict::Verdict;

#[derive(Clone)]
pub struct Observed {
    pub now: Now,
    pub task: Arc<AgentTask>,
    pub template: Option<Arc<WorkspaceTemplate>>,
    /// The one that its pod has, or else that its template names.
    pub broker_name: Option<String>,
    pub broker: Option<Arc<AccessBroker>>,

    /// These three have the task's name or its label, and need not be the task's.
    pub workspace: Option<Arc<Workspace>>,
    pub session: Option<Arc<AgentSession>>,
    pub claims: Vec<Arc<PersistentVolumeClaim>>,

    pub link: Option<LinkState>,
    pub count: Count,
}

impl Observed {
    pub fn name(&self) -> String {
        self.task.name_any()
    }

    /// The template's fields.
    pub fn resolved(&self) -> Resolved {
        let fields = self.template.as_ref().and_then(|template| template.spec.workspace.as_ref());
        fields.map(Resolved::alone).unwrap_or_default()
    }

    pub fn working_dir(&self) -> Option<String> {
        if let Some(session) = self.own_session() {
            return session.spec.working_dir.clone();
        }
        if let Some(given) = &self.task.spec.working_dir {
            return Some(given.clone());
        }
        match self.resolved().sources().as_slice() {
            [only] if !only.path.is_empty() => Some(only.path.clone()),
            _ => None,
        }
    }

    /// The innermost one that holds the working directory. A volume keeps its clone, whatever becomes of the template.
    pub fn source(&self) -> Option<TaskSource> {
        if let Some(status) = &self.task.status
            && status.source.is_some()
            && self.own_workspace().is_some_and(|workspace| workspace.uid() != status.discarded_workspace)
        {
            return status.source.clone();
        }

        let directory = Path::new("/").join(self.working_dir().unwrap_or_default());
        let mut sources = self.resolved().sources();
        sources.retain(|source| directory.starts_with(Path::new("/").join(&source.path)));
        let source = sources.into_iter().max_by_key(|source| source.path.len())?;
        Some(TaskSource { git: source.url, path: source.path })
    }

    pub fn own_workspace(&self) -> Option<&Workspace> {
        self.workspace.as_deref().filter(|it| is_owned_by(*it, &*self.task) && !is_deleting(*it))
    }

    pub fn own_session(&self) -> Option<&AgentSession> {
        let workspace = self.own_workspace()?;
        self.session.as_deref().filter(|it| is_owned_by(*it, workspace) && !is_deleting(*it))
    }

    /// The sidecar that is on the link now.
    pub fn connected_sidecar(&self) -> Option<&SidecarState> {
        self.own_workspace()?;
        self.link.as_ref()?.connected()
    }

    /// What the sidecar has said of the attempt that `status` names, perhaps before the link broke.
    pub fn report(&self, status: &AgentTaskStatus) -> Option<&TaskReport> {
        self.own_workspace()?;
        let report = self.link.as_ref()?.sidecar.as_ref()?.task.as_deref()?;
        let is_current = Some(report.attempt.run) == status.run && Some(report.attempt.number) == status.attempts;
        is_current.then_some(report)
    }

    /// The sidecar that can begin a step, or what the task is waiting for.
    pub fn ready_sidecar(&self) -> Result<&SidecarState, Verdict> {
        let starting = || Verdict::progressing(Reason::Starting, "waiting for the workspace's pod");
        let workspace = self.own_workspace().ok_or_else(starting)?;
        let status = workspace.status.as_ref().ok_or_else(starting)?;
        if let Some(verdict) = self.workspace_trouble() {
            return Err(verdict);
        }

        let is_ready = Progress::of(workspace) == Progress::Ready && status.pod_stop.is_none();
        let sidecar = self.connected_sidecar().filter(|sidecar| {
            is_ready
                && status.boot_id.as_ref() == Some(&sidecar.boot_id)
                && !sidecar.usage.asleep
                && !sidecar.usage.wound_down
        });
        let sidecar = sidecar.ok_or_else(starting)?;
        if !sidecar.announces(capability::TASKS) {
            let message = "the workspace's sidecar is older than tasks; restart the workspace to use this";
            return Err(Verdict::stalled(Reason::OlderSidecar, message));
        }

        match condition::find(&status.conditions, BROKER_READY) {
            Some(broker) if broker.status != "True" => Err(Verdict::progressing(reason(broker), &broker.message)),
            _ => Ok(sidecar),
        }
    }

    /// What the workspace says of itself, unless it is running and ready.
    pub fn workspace_trouble(&self) -> Option<Verdict> {
        let status = self.own_workspace()?.status.as_ref()?;
        let ready = condition::find(&status.conditions, READY)?;
        let message = format!("workspace {}: {}", self.name(), ready.message);

        match status.phase? {
            WorkspacePhase::Running if ready.status == "True" => None,
            WorkspacePhase::Sleeping => Some(Verdict::progressing(Reason::Starting, "waking the workspace")),
            _ if condition::is_true(&status.conditions, STALLED) => Some(Verdict::stalled(reason(ready), message)),
            _ => Some(Verdict::progressing(reason(ready), message)),
        }
    }
}

fn reason(condition: &Condition) -> Reason {
    condition.reason.as_str().into()
}
