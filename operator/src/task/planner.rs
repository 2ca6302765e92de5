//! A task's life around its attempts: retries, the wait in the queue, the objects that it owns, cancels and timeouts.

use std::time::Duration;

use kube::ResourceExt;
use ptyard_api::condition::{self, READY};
use ptyard_api::{
    AgentTaskPhase, AgentTaskStatus, BrokeredUsage, FRESH, RESTARTED_AT, Reason, TaskUsage, Workspace, WorkspacePhase,
    annotation, is_requested,
};
use ptyard_protocol::link::TaskStep;
use serde_json::json;

use super::observed::Observed;
use super::plan::Plan;
use super::{attempts, delivery, manifests, requirements};
use crate::clock::STORED_PRECISION;
use crate::environment::Write;
use crate::reconcile::{Purpose, Step};
use crate::verdict::{Health, Verdict};

/// How long the sidecar may take to end an attempt and note its changes, before the verdict is given all the same.
const STOP_WAIT: Duration = Duration::from_secs(30);

/// Gives the status too, all but its phase, reason and conditions.
pub fn plan(observed: &Observed) -> (AgentTaskStatus, Plan) {
    let mut status = observed.task.status.clone().unwrap_or_default();
    note_retry(observed, &mut status);
    note_usage(observed, &mut status);

    let plan = match status.phase.unwrap_or_default() {
        AgentTaskPhase::Queued => queued(observed),
        phase if phase.is_final() => Plan::new(phase, recorded_verdict(&status)),
        _ => admitted(observed, &mut status),
    };

    if plan.phase.is_final() {
        status.finished_at.get_or_insert(observed.now.stored());
    }
    (status, plan)
}

/// A retry waits for the run that is under way.
fn note_retry(observed: &Observed, status: &mut AgentTaskStatus) {
    let task = &*observed.task;
    let phase = status.phase.unwrap_or_default();
    let is_retried = is_requested(task, RESTARTED_AT, &status.restarted_at) && !phase.takes_slot();
    // A cancel also drops a retry that was waiting for the run.
    let is_still_cancelled = phase == AgentTaskPhase::Cancelled && task.spec.cancel == Some(true);

    if status.run.is_none() {
        status.run = Some(1);
        status.attempts = Some(0);
        status.queued_at = task.creation_timestamp();
    } else if is_retried && phase.is_final() && !is_still_cancelled {
        *status = next_run(observed, std::mem::take(status));
    }

    if is_retried {
        status.restarted_at = annotation(task, RESTARTED_AT).map(String::from);
        if annotation(task, FRESH) == status.restarted_at.as_deref() {
            status.starts_over = Some(true);
            status.discarded_workspace = observed.own_workspace().and_then(ResourceExt::uid);
        }
    }
}

fn next_run(observed: &Observed, last: AgentTaskStatus) -> AgentTaskStatus {
    AgentTaskStatus {
        run: last.run.map(|run| run.saturating_add(1)),
        phase: Some(AgentTaskPhase::Queued),
        attempts: Some(0),
        queued_at: Some(observed.now.stored()),
        started_at: None,
        finished_at: None,
        boot_id: None,
        stopping_since: None,
        delivery: None,
        ..last
    }
}

/// What was counted stays when the workspace has gone.
fn note_usage(observed: &Observed, status: &mut AgentTaskStatus) {
    let at_broker = observed.own_workspace().and_then(|workspace| workspace.status.as_ref()?.usage.as_ref());
    let by_agent = observed.own_session().and_then(|session| session.status.as_ref()?.usage.as_ref());

    if at_broker.is_some() {
        let BrokeredUsage { total_tokens, cost, .. } = observed.count.usage.into();
        status.usage = Some(TaskUsage { total_tokens, cost });
    } else if let Some(usage) = by_agent {
        status.usage = Some(TaskUsage { total_tokens: usage.total_tokens, cost: usage.cost.clone() });
    }
}

/// Nothing in it depends on the other tasks, so a queue that moves causes no write to those that still wait.
fn queued(observed: &Observed) -> Plan {
    if observed.task.spec.cancel == Some(true) {
        return Plan::cancelled("it was cancelled before it started");
    }
    let waiting = || Verdict::progressing(Reason::Queued, "waiting in the queue");
    Plan::new(AgentTaskPhase::Queued, requirements::check(observed).err().unwrap_or_else(waiting))
}

fn recorded_verdict(status: &AgentTaskStatus) -> Verdict {
    let health = if status.phase == Some(AgentTaskPhase::Succeeded) { Health::Ready } else { Health::Stalled };
    let reason = condition::find(&status.conditions, READY).map_or(Reason::Unknown, |it| it.reason.as_str().into());
    Verdict::new(health, reason, condition::summary(&status.conditions))
}

fn admitted(observed: &Observed, status: &mut AgentTaskStatus) -> Plan {
    if let Some(changes) = observed.report(status).and_then(|report| report.attempt.changes) {
        status.changes = Some(changes.into());
    }

    // Once a push is granted it may have happened, and only carrying on can tell.
    if let Some(granted) = status.delivery.clone() {
        let plan = delivery::plan(observed, status, granted);
        return match keep_objects(observed, status) {
            Err(waiting) if !plan.phase.is_final() => Plan { timer: plan.timer, ..*waiting },
            _ => plan,
        };
    }

    let started_at = status.started_at.get_or_insert(observed.now.stored());
    let time_left = observed.now.remaining(started_at, observed.task.spec.timeout() + STORED_PRECISION);
    let is_cancelled = observed.task.spec.cancel == Some(true);
    let Some(time_left) = time_left.filter(|_| !is_cancelled && status.stopping_since.is_none()) else {
        return stop(observed, status, time_left.is_none() && !is_cancelled);
    };

    if status.attempts == Some(0)
        && observed.own_workspace().is_none()
        && status.discarded_workspace.is_none()
        && let Err(obstacle) = requirements::check(observed)
    {
        // It gives its slot back.
        status.started_at = None;
        return Plan::new(AgentTaskPhase::Queued, obstacle);
    }

    let plan = match keep_objects(observed, status) {
        Ok(()) => attempts::plan(observed, status),
        Err(waiting) => *waiting,
    };
    plan.within(time_left)
}

fn stop(observed: &Observed, status: &mut AgentTaskStatus, has_timed_out: bool) -> Plan {
    let may_be_at_work = match observed.report(status) {
        Some(report) => !report.attempt.state.has_ended(),
        // A new leader's link has not connected yet.
        None => status.boot_id.is_some() && observed.link.as_ref().is_some_and(|link| link.sidecar.is_none()),
    };
    if may_be_at_work {
        let since = status.stopping_since.get_or_insert(observed.now.stored());
        if let Some(wait) = observed.now.remaining(since, STOP_WAIT) {
            let verdict = Verdict::progressing(Reason::Stopping, "ending the attempt");
            return Plan::running(verdict).with_order(TaskStep::Stop).within(wait);
        }
    }

    if !has_timed_out {
        return Plan::cancelled("it was cancelled");
    }
    let limit = observed.task.spec.timeout.as_deref().unwrap_or("4h");
    let message = match observed.workspace_trouble() {
        Some(trouble) => format!("it did not finish within {limit}; {}", trouble.message),
        None => format!("it did not finish within {limit}"),
    };
    Plan::failed(Reason::TimedOut, message)
}

/// The error is the plan for as long as the Workspace or the AgentSession is not as it should be.
fn keep_objects(observed: &Observed, status: &mut AgentTaskStatus) -> Result<(), Box<Plan>> {
    let first =
        |message, step| Box::new(Plan::running(Verdict::progressing(Reason::Starting, message)).with_step(step));

    let Some(workspace) = observed.own_workspace() else {
        requirements::check(observed).map_err(|obstacle| Box::new(Plan::running(obstacle)))?;
        status.changes = None;
        status.source = None;
        let step = Step::new(Purpose::CreateWorkspace, Write::create(&manifests::workspace(observed)));
        return Err(first("creating the workspace", step));
    };
    status.workspace = Some(observed.name());

    if is_discarded(workspace, status) {
        return Err(first(
            "deleting the earlier workspace",
            Step::new(Purpose::DeleteWorkspace, Write::delete(workspace)),
        ));
    }

    status.discarded_workspace = None;

    let budget = &observed.task.spec.budget;
    if workspace.spec.fields.budget != *budget {
        // A merge patch removes only what it names.
        let limits = budget.as_ref().map(|budget| json!({"tokens": budget.tokens, "cost": budget.cost}));
        let step = Step::new(Purpose::SetBudget, Write::patch(workspace, json!({"spec": {"budget": limits}})));
        return Err(first("changing the workspace's budget", step));
    }

    if observed.session.is_none() {
        let step = Step::new(Purpose::CreateSession, Write::create(&manifests::session(observed, workspace)));
        return Err(first("creating the conversation", step));
    }
    Ok(())
}

/// An expired workspace has no files left to go on with.
fn is_discarded(workspace: &Workspace, status: &AgentTaskStatus) -> bool {
    let has_expired = workspace.status.as_ref().and_then(|it| it.phase) == Some(WorkspacePhase::Expired);
    status.discarded_workspace == workspace.uid() || (has_expired && status.attempts == Some(0))
}
