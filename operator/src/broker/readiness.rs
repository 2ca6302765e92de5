//! Whether a broker takes calls, and why not.

use std::time::Duration;

use kube::ResourceExt;
use ptyard_api::Reason;
use ptyard_api::condition::{self, READY};
use ptyard_cluster::cache::BrokerPod;
use ptyard_protocol::broker::Report;

use super::manifests::object_name;
use super::observed::Observed;
use crate::ownership::is_deleting;
use crate::sidecar::Outage;
use crate::verdict::Verdict;

/// A link that is back within this long, as after a change of leader, never shows in status.
const LINK_GRACE: Duration = Duration::from_secs(8);

pub enum Readiness {
    Known(Verdict),
    /// Status stays as it is for this long, or until the broker has reported.
    Pending(Duration),
}

/// Whether a broker with this reason in its `Ready` takes calls, though perhaps not all.
pub fn is_serving(reason: &Reason) -> bool {
    matches!(reason, Reason::Ready | Reason::SecretMissing | Reason::InvalidBroker)
}

pub fn judge(observed: &Observed) -> Readiness {
    let Some(pod) = observed.pod.as_deref() else { return Readiness::Known(without_pod(observed)) };
    if is_deleting(pod) {
        return Readiness::Known(restarting(observed, format!("the broker's pod {} is stopping", pod.name_any())));
    }
    if let Some(trouble) = trouble(pod) {
        return Readiness::Known(Verdict::troubled(
            Reason::BrokerDown,
            format!("the broker's pod {}: {trouble}", pod.name_any()),
        ));
    }

    match &observed.link {
        Some(Ok(report)) if report.generation != observed.checked.rules.generation => Readiness::Pending(LINK_GRACE),
        Some(Ok(report)) if is_ready(pod) => with_report(observed, report),
        Some(Err(outage)) if is_ready(pod) => with_outage(observed, outage),
        // It is not ready before the operator has reached it, so that may be what is wrong.
        Some(Err(outage)) if observed.now.until(outage.since + LINK_GRACE).is_none() => with_outage(observed, outage),
        _ => Readiness::Known(restarting(observed, format!("the broker's pod {} is starting", pod.name_any()))),
    }
}

/// When a verdict that waits for a link has waited long enough.
pub fn recheck(observed: &Observed) -> Option<Duration> {
    let outage = observed.link.as_ref()?.as_ref().err()?;
    observed.now.until(outage.since + LINK_GRACE)
}

fn with_report(observed: &Observed, report: &Report) -> Readiness {
    let verdict = if !observed.checked.mistakes.is_empty() {
        Verdict::stalled(Reason::InvalidBroker, observed.checked.mistakes.join("; "))
    } else if !report.secret_problems.is_empty() {
        // It may be on its way: the kubelet takes up to a minute or two to show a new Secret.
        Verdict::troubled(Reason::SecretMissing, report.secret_problems.join("; "))
    } else if observed.service.is_none() {
        Verdict::progressing(Reason::BrokerStarting, waiting_for("Service", observed))
    } else {
        Verdict::ready(Reason::Ready, "the broker takes calls")
    };
    Readiness::Known(verdict)
}

fn with_outage(observed: &Observed, outage: &Outage) -> Readiness {
    match recheck(observed) {
        Some(wait) => Readiness::Pending(wait),
        None => Readiness::Known(Verdict::troubled(
            Reason::BrokerDown,
            format!("cannot reach the broker: {}", outage.cause),
        )),
    }
}

/// A broker that has taken calls is down until it does again, and a new one is only starting.
pub fn restarting(observed: &Observed, message: String) -> Verdict {
    let conditions = observed.broker.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let before = condition::find(conditions, READY).map(|ready| Reason::from(ready.reason.as_str()));

    match before {
        Some(reason) if is_serving(&reason) || reason == Reason::BrokerDown => {
            Verdict::troubled(Reason::BrokerDown, message)
        }
        _ => Verdict::progressing(Reason::BrokerStarting, message),
    }
}

fn waiting_for(kind: &str, observed: &Observed) -> String {
    format!("creating the {kind} {}, unless another has that name", object_name(&observed.broker.name_any()))
}

fn without_pod(observed: &Observed) -> Verdict {
    let Some(deployment) = &observed.deployment else {
        return restarting(observed, waiting_for("Deployment", observed));
    };
    let name = deployment.name_any();
    if deployment.spec.as_ref().is_some_and(|spec| spec.replicas == Some(0)) {
        return Verdict::troubled(Reason::BrokerDown, format!("the Deployment {name} has been scaled to 0"));
    }

    let mut conditions = deployment.status.iter().flat_map(|status| status.conditions.iter().flatten());
    match conditions.find(|condition| condition.type_ == "ReplicaFailure" && condition.status == "True") {
        Some(failure) => {
            let cause = failure.message.as_deref().unwrap_or_default();
            Verdict::troubled(Reason::BrokerDown, format!("the Deployment {name} cannot make its pod: {cause}"))
        }
        None => restarting(observed, format!("waiting for the pod of the Deployment {name}")),
    }
}

fn is_ready(pod: &BrokerPod) -> bool {
    pod.status.conditions.iter().flatten().any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// What is wrong with the pod, where more is wrong than that it is starting.
fn trouble(pod: &BrokerPod) -> Option<String> {
    let describe =
        |reason: &str, message: &Option<String>| format!("{reason}: {}", message.as_deref().unwrap_or_default());

    let mut conditions = pod.status.conditions.iter().flatten();
    if let Some(unscheduled) =
        conditions.find(|condition| condition.type_ == "PodScheduled" && condition.status == "False")
    {
        return Some(describe("Unschedulable", &unscheduled.message));
    }

    let mut containers = pod.status.container_statuses.iter().flatten();
    let waiting = containers.find(|container| container.name == "broker")?.state.as_ref()?.waiting.as_ref()?;
    let reason =
        waiting.reason.as_deref().filter(|reason| !["ContainerCreating", "PodInitializing"].contains(reason))?;
    Some(describe(reason, &waiting.message))
}
