//! Whether a workspace should have a pod: suspension, sleep, waking and expiry.

use std::time::Duration;

use ptyard_api::{RESTARTED_AT, Reason, WAKE_AT, WorkspacePhase, WorkspaceStatus, annotation, is_requested};

use crate::clock::{self, STORED_PRECISION};
use crate::pod;
use crate::workspace::observed::Observed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Run,
    Sleep,
    Suspend,
    Expire,
}

pub fn goal(observed: &Observed) -> Goal {
    let phase = observed.status.phase.unwrap_or_default();

    if !is_restart_requested(observed) && (phase == WorkspacePhase::Expired || has_outlived_its_ttl(observed)) {
        return Goal::Expire;
    }
    if is_suspended(observed) {
        return Goal::Suspend;
    }
    // A task's workspace is not asked, since what the agent has left running would keep it awake.
    if has_agreed_to_sleep(observed) || observed.run_to_sleep_after().is_some() {
        return Goal::Sleep;
    }

    // Once status has said that the pod goes, it goes. The leader who wrote that may be deleting it just now.
    let has_pod = observed.staying_pod().is_some();
    match phase {
        WorkspacePhase::Suspended if has_pod => Goal::Suspend,
        WorkspacePhase::Sleeping if has_pod || stays_asleep(observed) => Goal::Sleep,
        _ => Goal::Run,
    }
}

fn is_restart_requested(observed: &Observed) -> bool {
    is_requested(&*observed.workspace, RESTARTED_AT, &observed.status.restarted_at)
}

fn has_agreed_to_sleep(observed: &Observed) -> bool {
    let is_asleep = observed.staying_pod().is_some() && observed.last_reports().is_some_and(|it| it.usage.asleep);

    // An answer that comes after the pod's stop has begun for another reason changes nothing.
    let stop = observed.recorded_stop().map(|stop| Reason::from(stop.reason.as_str()));
    is_asleep && matches!(stop, None | Some(Reason::Sleeping | Reason::Expired))
}

/// Whether a new pod is to follow as soon as the present one has gone.
pub fn wants_next_pod(observed: &Observed, goal: Goal) -> bool {
    match goal {
        Goal::Run => true,
        Goal::Sleep => !stays_asleep(observed),
        Goal::Suspend => !is_suspended(observed),
        Goal::Expire => false,
    }
}

fn has_outlived_its_ttl(observed: &Observed) -> bool {
    let Some(ttl) = observed.ttl() else { return false };

    // The sidecar was asked about the shorter of the two times.
    let was_asked_about_ttl = observed.idle_timeout().is_none_or(|idle_timeout| ttl <= idle_timeout);
    if has_agreed_to_sleep(observed) && was_asked_about_ttl {
        return true;
    }

    // Only a sidecar can say that a running workspace is unused.
    let may_be_in_use = observed.staying_pod().is_some_and(pod::is_running) || observed.status.boot_id.is_some();
    !may_be_in_use && !observed.has_running_task() && until_expiry(observed, &observed.status).is_none()
}

fn is_suspended(observed: &Observed) -> bool {
    match observed.workspace.spec.fields.suspend {
        Some(own) => own,
        // Editing a template takes nobody's pod away.
        None if observed.staying_pod().is_some() => false,
        None => observed.resolved().is_some_and(|resolved| resolved.fields.suspend == Some(true)),
    }
}

fn stays_asleep(observed: &Observed) -> bool {
    let is_wanted = is_restart_requested(observed)
        || is_requested(&*observed.workspace, WAKE_AT, &observed.status.wake_at)
        || observed.has_work();
    // Without its template, nothing says that the idleTimeout has been taken away.
    let may_sleep = observed.idle_timeout().is_some() || observed.resolved().is_none();
    may_sleep && !is_wanted
}

/// How long until the workspace has been unused for `duration`. Nothing once it has.
pub fn until_unused_for(observed: &Observed, status: &WorkspaceStatus, duration: Duration) -> Option<Duration> {
    let last_used_at = status.last_used_at.clone().unwrap_or(observed.now.stored());
    observed.now.remaining(&last_used_at, duration + STORED_PRECISION)
}

/// Nothing if the `ttl` has passed, or if there is none.
pub fn until_expiry(observed: &Observed, status: &WorkspaceStatus) -> Option<Duration> {
    until_unused_for(observed, status, observed.ttl()?)
}

/// The stored status, with `lastUsedAt` up to date and an echo of the annotations that this goal honours.
pub fn note_use(observed: &Observed, goal: Goal) -> WorkspaceStatus {
    let workspace = &*observed.workspace;
    let now = observed.now.stored();
    let mut status = observed.status.clone();

    // A restart of a workspace on its way to sleep waits, and wakes it afterwards.
    let restarts = is_restart_requested(observed) && goal != Goal::Sleep;
    if restarts {
        status.restarted_at = annotation(workspace, RESTARTED_AT).map(String::from);
    }
    status.slept_after_run = observed.run_to_sleep_after().or(status.slept_after_run);
    if goal == Goal::Run {
        status.wake_at = annotation(workspace, WAKE_AT).map(String::from);
    }

    // Starting a pod to collect its records is no use, and neither is winding one down that was idle.
    let is_put_away = observed.recorded_stop().is_some() && matches!(goal, Goal::Sleep | Goal::Expire);
    if let Some(sidecar) = observed.connected_sidecar()
        && !observed.has_records_only_pod()
        && !is_put_away
    {
        // Its clock may be ahead of ours.
        let reported = clock::reported(sidecar.usage.used_ms).min(now.clone());
        status.last_used_at = status.last_used_at.max(Some(reported));
    }
    if restarts || counts_as_used_now(observed, goal) {
        status.last_used_at = status.last_used_at.max(Some(now));
    }

    status.expired_at = match goal {
        Goal::Expire => status.expired_at.or(Some(observed.now.stored())),
        _ => None,
    };

    if let Some(resolved) = observed.resolved() {
        let stops = resolved.idle_timeout().is_some() || resolved.ttl().is_some();
        status.stops_when_idle = stops.then_some(true);
        status.keeps_output = (!resolved.keeps_output()).then_some(false);
    }
    status
}

fn counts_as_used_now(observed: &Observed, goal: Goal) -> bool {
    let status = &observed.status;
    let has_lost_contact = status.boot_id.is_some() && observed.connected_sidecar().is_none();
    if has_lost_contact && goal == Goal::Run && observed.staying_pod().is_some_and(pod::may_be_running) {
        // It is only out of reach, and will say when it was used once it is back.
        return false;
    }

    // A pod that goes without having agreed to may have been at work until now.
    let was_interrupted = has_lost_contact && matches!(goal, Goal::Run | Goal::Suspend);
    let was_inactive =
        matches!(status.phase, Some(WorkspacePhase::Sleeping | WorkspacePhase::Suspended | WorkspacePhase::Expired));
    was_interrupted || (was_inactive && goal == Goal::Run) || status.last_used_at.is_none()
}
