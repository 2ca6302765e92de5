//! The Workspace's status, as far as it can be known before the plan is applied.

use ptyard_api::condition::UP_TO_DATE;
use ptyard_api::{AgentStatus, Reason, WorkspacePhase, WorkspaceStatus};
use ptyard_protocol::agent::AgentState;

use super::lifecycle::Goal;
use super::{settings, sharing, volume};
use crate::pod;
use crate::text::{MESSAGE_BYTES, clip};
use crate::verdict::{Cause, ExtraCondition, Health, Truth, Verdict};
use crate::workspace::notice::Notice;
use crate::workspace::observed::Observed;
use crate::workspace::report::{Draft, Summary};

pub fn draft(
    observed: &Observed,
    goal: Goal,
    obstacle: Option<Verdict>,
    mut status: WorkspaceStatus,
    notices: Vec<Notice>,
) -> Draft {
    status.observed_generation = observed.workspace.metadata.generation;
    status.shells = Some(observed.children.shells.len() as u32);
    status.setup_digest = settings::finished_setup(observed);

    // The gateway sends calls to a workspace only while it has a boot id. A broken link takes nothing away.
    let is_unreachable = obstacle.as_ref().is_some_and(|obstacle| obstacle.health == Health::Unknown);
    if !is_unreachable {
        let sidecar = observed.usable_sidecar();
        status.boot_id = sidecar.map(|sidecar| sidecar.boot_id.clone());
        status.capabilities = sidecar.map(|sidecar| sidecar.call_capabilities.clone()).unwrap_or_default();
        status.agent = sidecar.map(|sidecar| agent_status(&sidecar.agent));
    }

    let termination = observed.staying_pod().and_then(pod::last_termination);
    if let Some(cause) = &termination {
        status.last_termination = Some(clip(&cause.message, MESSAGE_BYTES).into());
    }
    let is_news = status.last_termination != observed.status.last_termination;

    Draft {
        workspace: observed.workspace.clone(),
        now: observed.now,
        summary: summarize(observed, goal, obstacle),
        expects_default_shell: observed.resolved().is_some_and(|resolved| resolved.wants_default_shell()),
        up_to_date: up_to_date(observed, &status),
        notices,
        new_termination: if is_news { termination } else { None },
        status,
    }
}

fn summarize(observed: &Observed, goal: Goal, obstacle: Option<Verdict>) -> Option<Summary> {
    let Some(obstacle) = obstacle else {
        return match &observed.desired {
            Err(invalid) if invalid.health == Health::Stalled => Some(Summary::with_usable_pod(invalid.clone())),
            _ => {
                sharing::running_second(observed).or(settings::unfinished_setup(observed)).map(Summary::with_usable_pod)
            }
        };
    };

    let phase = match (goal, obstacle.health) {
        (Goal::Sleep, _) => WorkspacePhase::Sleeping,
        (Goal::Suspend, _) => WorkspacePhase::Suspended,
        (Goal::Expire, _) => WorkspacePhase::Expired,
        (Goal::Run, Health::Stalled) => WorkspacePhase::Failed,
        (Goal::Run, Health::Unknown) if observed.status.boot_id.is_some() => WorkspacePhase::Running,
        (Goal::Run, _) => WorkspacePhase::Pending,
    };
    if goal != Goal::Run && observed.pod.is_some() && !observed.has_records_only_pod() {
        return Some(Summary { phase, verdict: Verdict::progressing(Reason::Stopping, "waiting for the pod to end") });
    }
    Some(Summary { phase, verdict: obstacle })
}

fn agent_status(agent: &AgentState) -> AgentStatus {
    AgentStatus {
        phase: format!("{:?}", agent.phase),
        pid: agent.pid,
        exit_code: agent.exit_code,
        signal: agent.signal.clone(),
        restarts: agent.restarts,
    }
}

fn up_to_date(observed: &Observed, status: &WorkspaceStatus) -> ExtraCondition {
    let difference = match (&observed.desired, observed.staying_pod()) {
        (Err(invalid), _) => Some(invalid.cause()),
        (Ok(desired), Some(pod)) if !desired.full_digest.matches(pod) => {
            let message = "the template or the operator has changed; that applies at the next wake or restart";
            Some(Cause::new(Reason::Outdated, message))
        }
        _ => volume::refused_resize(observed, status.volume_claim.as_deref()),
    };

    match difference {
        Some(cause) => ExtraCondition { kind: UP_TO_DATE, status: Truth::False, cause },
        None => {
            let cause = Cause::new(Reason::UpToDate, "a new pod would be the same");
            ExtraCondition { kind: UP_TO_DATE, status: Truth::True, cause }
        }
    }
}
