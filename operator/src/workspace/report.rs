//! Finishes a Workspace's status, once its plan has been applied. No client and no clock.

use std::sync::Arc;

use ptyard_api::condition::{self, STALLED};
use ptyard_api::{Reason, Shell, ShellPhase, Workspace, WorkspacePhase, WorkspaceStatus};

use super::notice::Notice;
use super::observed::DefaultShell;
use crate::clock::Now;
use crate::environment::Event;
use crate::verdict::{Cause, ExtraCondition, Health, Verdict};

#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub phase: WorkspacePhase,
    pub verdict: Verdict,
}

impl Summary {
    /// For a workspace whose sidecar can take work. It stays `Running` when stalled, so that people can still get in.
    pub fn with_usable_pod(verdict: Verdict) -> Self {
        let is_pending = verdict.health == Health::Progressing;
        Self { phase: if is_pending { WorkspacePhase::Pending } else { WorkspacePhase::Running }, verdict }
    }
}

/// As much of the status as the planner can know.
pub struct Draft {
    pub workspace: Arc<Workspace>,
    pub now: Now,
    /// Complete but for its phase and conditions.
    pub status: WorkspaceStatus,
    /// Nothing if all is well but for the default Shell, which is judged once its own status has been written.
    pub summary: Option<Summary>,
    pub expects_default_shell: bool,
    pub up_to_date: ExtraCondition,
    pub notices: Vec<Notice>,
    /// How the sidecar's container ended, if the stored status does not say so yet.
    pub new_termination: Option<Cause>,
}

pub struct Report {
    pub status: WorkspaceStatus,
    pub verdict: Verdict,
    /// Whether the status begins a pod's stop or an expiry, which no later plan takes back.
    pub is_irrevocable: bool,
    /// The Event for a new reason.
    pub transition: Option<Event>,
    /// The Events for a container that has ended, and for notices.
    pub news: Vec<Event>,
}

impl Draft {
    /// `failure` is that of one of the plan's steps.
    pub fn finish(&self, default_shell: &DefaultShell, failure: Option<Verdict>) -> Report {
        let workspace = &*self.workspace;
        let before = &self.status.conditions;
        let Summary { phase, verdict } = self.summarize(default_shell, failure);

        let mut status = self.status.clone();
        let extra = std::iter::once(&self.up_to_date).chain(self.notices.iter().map(Notice::condition)).cloned();
        status.phase = Some(phase);
        status.conditions = verdict.conditions(before, extra, workspace.metadata.generation, &self.now.stored());

        let mut news = Vec::new();
        if let Some(cause) = &self.new_termination
            && cause.reason != verdict.reason
        {
            news.push(Event::new(workspace, Verdict::troubled(cause.reason.clone(), &cause.message)));
        }
        for notice in &self.notices {
            news.extend(notice.news(before).map(|verdict| Event::new(workspace, verdict)));
        }

        let stored = workspace.status.as_ref();
        let begins_stop =
            status.pod_stop.is_some() && status.pod_stop.as_ref() != stored.and_then(|it| it.pod_stop.as_ref());
        let begins_expiry = phase == WorkspacePhase::Expired && stored.and_then(|it| it.phase) != Some(phase);
        let is_irrevocable = begins_stop || begins_expiry;
        Report { status, is_irrevocable, transition: Event::transition(workspace, before, &verdict), news, verdict }
    }

    /// A failed step takes the place of good news, and is added to bad news. It changes no phase: the pod may be
    /// working well.
    fn summarize(&self, default_shell: &DefaultShell, failure: Option<Verdict>) -> Summary {
        let summary = match &self.summary {
            Some(summary) => summary.clone(),
            None => Summary::with_usable_pod(self.judge_default_shell(default_shell)),
        };

        match failure {
            Some(verdict) if !summary.verdict.warning => {
                let phase = if self.summary.is_some() { summary.phase } else { WorkspacePhase::Running };
                Summary { phase, verdict }
            }
            Some(failure) if failure != summary.verdict => {
                let message = format!("{}; also, {}", summary.verdict.message, failure.message);
                Summary { verdict: Verdict { message, ..summary.verdict }, ..summary }
            }
            _ => summary,
        }
    }

    /// A workspace becomes ready only once its default Shell has started, or has said why it cannot.
    fn judge_default_shell(&self, default_shell: &DefaultShell) -> Verdict {
        let trouble = match default_shell {
            DefaultShell::Found(shell) if self.is_own_terminal(shell) => self.trouble_with(shell),
            DefaultShell::Missing if self.expects_default_shell => self.awaiting_default_shell(),
            _ => None,
        };
        trouble.unwrap_or_else(|| Verdict::ready(Reason::Running, "the workspace is ready"))
    }

    fn is_own_terminal(&self, shell: &Shell) -> bool {
        Some(&shell.spec.workspace) == self.workspace.metadata.name.as_ref() && shell.spec.command.is_none()
    }

    fn trouble_with(&self, shell: &Shell) -> Option<Verdict> {
        let status = shell.status.clone().unwrap_or_default();
        let own_conditions = &self.status.conditions;

        match status.phase.unwrap_or_default() {
            ShellPhase::Failed => {
                Some(Verdict::stalled(condition::reason(&status.conditions)?, status.message.unwrap_or_default()))
            }
            // Between two tries, the reason stands.
            ShellPhase::Pending if condition::reason(own_conditions) == Some(Reason::NoShell) => {
                Verdict::recorded_stall(own_conditions)
            }
            ShellPhase::Pending | ShellPhase::Suspended | ShellPhase::Lost
                if !condition::is_true(&status.conditions, STALLED) =>
            {
                self.awaiting_default_shell()
            }
            _ => None,
        }
    }

    /// A workspace that is ready stays so while its default Shell restarts.
    fn awaiting_default_shell(&self) -> Option<Verdict> {
        if condition::reason(&self.status.conditions) == Some(Reason::Running) {
            return None;
        }
        Some(Verdict::progressing(Reason::Starting, "starting the default shell"))
    }
}
