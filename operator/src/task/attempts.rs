//! From what the sidecar says of the latest attempt to the next attempt, the commit or the verdict.

use kube::ResourceExt;
use ptyard_api::condition::{self, READY, SOURCES_DIFFER};
use ptyard_api::{AgentTaskPhase, AgentTaskStatus, Reason};
use ptyard_protocol::agent::ConversationPhase;
use ptyard_protocol::link::{AttemptOrder, TaskReport, TaskStep};
use ptyard_protocol::task::{Attempt, AttemptState};

use super::observed::Observed;
use super::plan::Plan;
use super::{delivery, requirements};
use crate::stop_reason::StopReason;
use crate::verdict::Verdict;

pub fn plan(observed: &Observed, status: &mut AgentTaskStatus) -> Plan {
    if status.boot_id.is_none() {
        return begin(observed, status);
    }

    let report = observed.report(status);
    if let Some(report) = report
        && let Some(plan) = after_end(observed, status, report)
    {
        return plan;
    }

    let Some(sidecar) = observed.connected_sidecar() else { return out_of_reach(observed, status) };
    if Some(&sidecar.boot_id) != status.boot_id.as_ref() {
        let message = format!("the pod was lost during {}", last_attempt(status));
        return begin_or(observed, status, Plan::failed(Reason::PodLost, message));
    }

    match report.map(|report| report.attempt.state) {
        None => with_order(observed, status),
        Some(AttemptState::Lost) => out_of_reach(observed, status),
        Some(AttemptState::Verifying) => {
            let message = format!("{}: verify is running", this_attempt(observed, status));
            Plan::new(AgentTaskPhase::Verifying, Verdict::progressing(Reason::Verifying, message))
        }
        Some(_) => working(observed, status),
    }
}

/// Nothing while the attempt has no result.
fn after_end(observed: &Observed, status: &mut AgentTaskStatus, report: &TaskReport) -> Option<Plan> {
    let attempt = &report.attempt;
    let error = attempt.error.as_deref().unwrap_or("no cause was given");

    let plan = match attempt.state {
        AttemptState::Working | AttemptState::Verifying | AttemptState::Lost => return None,
        AttemptState::Verified | AttemptState::Unverified => passed(observed, status, report),
        AttemptState::VerifyFailed => {
            let how = match attempt.verify_exit_code {
                Some(0) => "kept changing files that git tracks".into(),
                code => format!("exited with code {}", code.unwrap_or(-1)),
            };
            let failed = Plan::failed(Reason::VerifyFailed, format!("verify {how} in {}", last_attempt(status)));
            begin_or(observed, status, failed)
        }
        AttemptState::TurnFailed => turn_failed(attempt, error),
        AttemptState::Stopped | AttemptState::Failed => Plan::failed(Reason::AttemptFailed, error),
    };
    Some(plan)
}

/// None of these is tried again. An agent has repeated a failed model call already, and the others would end alike.
fn turn_failed(attempt: &Attempt, error: &str) -> Plan {
    match StopReason::read(&attempt.stop_reason).unwrap_or(StopReason::Other) {
        StopReason::Budget => Plan::failed(Reason::BudgetSpent, format!("{error}, and retry the task")),
        StopReason::Timeout => Plan::failed(Reason::TimedOut, "the agent's turn took longer than agent.turnTimeout"),
        StopReason::Cancelled => Plan::cancelled("the agent's turn was cancelled, by a person or by the agent itself"),
        StopReason::Error | StopReason::Lost => Plan::failed(Reason::AgentFailed, format!("the turn failed: {error}")),
        other => Plan::failed(Reason::AgentFailed, format!("the agent ended its turn with the stop reason {other}")),
    }
}

fn passed(observed: &Observed, status: &mut AgentTaskStatus, report: &TaskReport) -> Plan {
    let deliver = observed.task.spec.deliver.as_ref();
    // A retry that takes back all that was pushed has that to deliver.
    let continues = deliver.is_some_and(|deliver| status.continues(&deliver.branch));
    let is_unchanged = report.attempt.changes.is_some_and(|it| it.files == 0) && !continues;

    match deliver {
        Some(_) if is_unchanged => Plan::failed(Reason::NoChanges, "the agent changed no file, so nothing was pushed"),
        Some(deliver) => delivery::commit(observed, status, deliver, report),
        None if is_unchanged => Plan::succeeded(Reason::NoChanges, "the agent changed no file"),
        None => delivery::success(status, report.attempt.state == AttemptState::Verified, ""),
    }
}

fn begin_or(observed: &Observed, status: &mut AgentTaskStatus, last: Plan) -> Plan {
    if status.attempts.unwrap_or(0) < observed.task.spec.max_attempts() { begin(observed, status) } else { last }
}

fn begin(observed: &Observed, status: &mut AgentTaskStatus) -> Plan {
    let sidecar = match observed.ready_sidecar() {
        Ok(sidecar) => sidecar,
        Err(waiting) => return Plan::running(waiting),
    };
    if observed.own_session().is_none() {
        return Plan::running(Verdict::progressing(Reason::Starting, "waiting for the task's own AgentSession"));
    }

    if status.source.is_none()
        && let Some(differing) = differing_sources(observed)
    {
        return Plan::running(differing);
    }

    status.source = observed.source();
    status.attempts = Some(status.attempts.unwrap_or(0) + 1);
    status.boot_id = Some(sidecar.boot_id.clone());
    with_order(observed, status)
}

/// The template's URL would then not be that of the clone.
fn differing_sources(observed: &Observed) -> Option<Verdict> {
    let differ = condition::find(&observed.own_workspace()?.status.as_ref()?.conditions, SOURCES_DIFFER)?;
    Some(Verdict::stalled(Reason::SourcesDiffer, format!("{}; cancel the task, and retry it afresh", differ.message)))
}

fn with_order(observed: &Observed, status: &AgentTaskStatus) -> Plan {
    let Some(session) = observed.own_session() else { return working(observed, status) };
    let spec = &observed.task.spec;

    let resumed = spec.deliver.as_ref().filter(|deliver| status.continues(&deliver.branch));
    let order = AttemptOrder {
        number: status.attempts.unwrap_or(0),
        boot_id: status.boot_id.clone().unwrap_or_default(),
        conversation_uid: session.uid().unwrap_or_default(),
        working_dir: session.spec.working_dir.clone(),
        prompt: spec.prompt.clone(),
        verify: spec.verify_script(),
        delivers: spec.deliver.is_some(),
        resume: resumed.and_then(|deliver| requirements::destination(observed, deliver).ok()),
    };
    working(observed, status).with_order(TaskStep::Attempt(order))
}

fn working(observed: &Observed, status: &AgentTaskStatus) -> Plan {
    let attempt = this_attempt(observed, status);
    let uid = observed.own_session().and_then(ResourceExt::uid).unwrap_or_default();
    let conversation = observed.connected_sidecar().and_then(|sidecar| sidecar.conversations.get(&uid));

    if conversation.is_some_and(|it| it.state.phase == ConversationPhase::AwaitingPermission) {
        let message = format!("{attempt}: the agent waits for `ptyard agent approve {}` or `deny`", observed.name());
        return Plan::new(
            AgentTaskPhase::AwaitingPermission,
            Verdict::progressing(Reason::AwaitingPermission, message),
        );
    }
    Plan::running(Verdict::progressing(Reason::Working, format!("{attempt}: the agent is at work")))
}

/// A link that is only being opened again, as after a change of leader, changes nothing in status.
fn out_of_reach(observed: &Observed, status: &AgentTaskStatus) -> Plan {
    if let Some(trouble) = observed.workspace_trouble() {
        return Plan::running(trouble);
    }
    let reason = condition::find(&status.conditions, READY).map_or(Reason::Working, |it| it.reason.as_str().into());
    Plan::new(status.phase.unwrap_or_default(), Verdict::progressing(reason, condition::summary(&status.conditions)))
}

fn this_attempt(observed: &Observed, status: &AgentTaskStatus) -> String {
    format!("attempt {} of {}", status.attempts.unwrap_or(0), observed.task.spec.max_attempts())
}

fn last_attempt(status: &AgentTaskStatus) -> String {
    format!("attempt {}, the last", status.attempts.unwrap_or(0))
}
