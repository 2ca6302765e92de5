//! Describes a workspace to the planners of its Shells and AgentSessions.

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::{PodStop, Reason};

use super::lifecycle::Goal;
use super::{brokering, settings, sleep};
use crate::clock::Now;
use crate::ownership::is_deleting;
use crate::pod;
use crate::seed::Seed;
use crate::sessions::{Availability, WorkspaceView, loss};
use crate::verdict::{Cause, Health, Verdict};
use crate::workspace::observed::Observed;

/// `stop` is that of the pod which is going, or else of the last one.
pub fn of_workspace<'a>(
    observed: &'a Observed,
    goal: Goal,
    obstacle: Option<&Verdict>,
    stop: Option<&PodStop>,
) -> WorkspaceView<'a> {
    let availability = match obstacle {
        Some(obstacle) if goal == Goal::Run => Availability::Blocked(for_a_child(observed, obstacle)),
        Some(inactive) => Availability::Inactive(for_a_child(observed, inactive)),
        None if sleep::is_awaiting_answer(observed) => Availability::AskedToSleep,
        None => Availability::Open,
    };
    let loss = match (stop, obstacle) {
        (Some(stop), _) => Cause::new(stop.reason.as_str().into(), &stop.message),
        (None, Some(inactive)) if goal != Goal::Run => loss::cause(inactive.reason.clone()),
        (None, _) => loss_by_pod(observed),
    };
    let pod_uid = observed.pod.as_ref().and_then(|pod| pod.metadata.uid.as_ref());

    WorkspaceView {
        now: observed.now,
        seed: observed.seed,
        pod_uid: living_pod(observed).and_then(|pod| pod.metadata.uid.as_deref()),
        sidecar: observed.last_reports(),
        connected: observed.connected_sidecar().is_some(),
        is_stopping: stop.is_some_and(|stop| Some(&stop.pod_uid) == pod_uid),
        availability,
        unfinished_setup: settings::unfinished_setup(observed).map(|setup| for_a_child(observed, &setup)),
        awaited_broker: brokering::awaited(observed),
        loss,
    }
}

pub fn of_missing_workspace(name: &str, now: Now, seed: Seed) -> WorkspaceView<'static> {
    let missing = Verdict::progressing(Reason::WorkspaceNotFound, format!("waiting for the Workspace {name:?}"));
    WorkspaceView {
        now,
        seed,
        pod_uid: None,
        sidecar: None,
        connected: false,
        is_stopping: false,
        availability: Availability::Blocked(missing),
        unfinished_setup: None,
        awaited_broker: None,
        loss: loss::cause(Reason::WorkspaceDeleted),
    }
}

/// The pod, if its sidecar may be alive.
fn living_pod(observed: &Observed) -> Option<&Pod> {
    let pod = observed.pod.as_deref().filter(|pod| !pod::has_ended(pod))?;
    let may_be_alive = observed.connected_sidecar().is_some() || pod::may_be_running(pod);
    may_be_alive.then_some(pod)
}

/// A child is not stalled by its workspace's trouble; it waits.
fn for_a_child(observed: &Observed, verdict: &Verdict) -> Verdict {
    let health = if verdict.health == Health::Stalled { Health::Progressing } else { verdict.health };
    Verdict::new(health, verdict.reason.clone(), format!("workspace {}: {}", observed.name, verdict.message))
}

fn loss_by_pod(observed: &Observed) -> Cause {
    let deleted = loss::cause(Reason::PodDeleted);
    let Some(pod) = observed.pod.as_deref() else { return deleted };
    if is_deleting(pod) && !pod::has_ended(pod) {
        return deleted;
    }

    match pod::last_termination(pod) {
        // Deleting a pod ends its container too.
        Some(cause) if cause.reason == Reason::ContainerEnded && is_deleting(pod) => deleted,
        Some(cause) => cause,
        None if living_pod(observed).is_some() => loss::cause(Reason::SidecarStopped),
        None => deleted,
    }
}
