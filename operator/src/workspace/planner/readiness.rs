//! Why a pod that nothing stands in the way of cannot take work.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::Reason;

use super::blocker::Blocker;
use crate::environment::{Target, Urgency};
use crate::pod;
use crate::reconcile::{Action, KnownWarning, Purpose, Step};
use crate::sidecar::Outage;
use crate::verdict::{Health, Verdict};
use crate::workspace::observed::Observed;

/// A pod that is not running after this long gets a closer look.
const OVERDUE: Duration = Duration::from_secs(8);

pub struct Unready {
    pub verdict: Verdict,
    pub retry: Option<Duration>,
}

pub fn starting(pod_name: &str) -> Verdict {
    Verdict::progressing(Reason::Starting, format!("the pod {pod_name} is starting"))
}

pub fn explain(observed: &Observed, pod: &Pod) -> Result<Unready, Blocker> {
    let was_reachable = observed.status.boot_id.is_some() && pod::may_be_running(pod);
    if let Some(outage) = observed.outage()
        && (was_reachable || pod::is_running(pod))
    {
        return Ok(explain_outage(observed, pod, outage));
    }

    let created_at = pod.creation_timestamp().unwrap_or(observed.now.stored());
    let until_overdue = observed.now.remaining(&created_at, OVERDUE);
    let stall = Verdict::recorded_stall(&observed.status.conditions);

    match (pod::diagnose_containers(pod, stall), until_overdue) {
        (Some(verdict), _) => Ok(Unready { verdict, retry: until_overdue }),
        (None, Some(wait)) => Ok(Unready { verdict: starting(&pod.name_any()), retry: Some(wait) }),
        (None, None) => explain_overdue(observed, pod),
    }
}

fn explain_outage(observed: &Observed, pod: &Pod, outage: &Outage) -> Unready {
    // A sidecar that has never answered may still be on its way up.
    if observed.status.boot_id.is_none()
        && let Some(wait) = observed.now.until(outage.since + OVERDUE)
    {
        return Unready { verdict: starting(&pod.name_any()), retry: Some(wait) };
    }

    let message = format!("cannot reach the pod's sidecar: {}", outage.cause);
    Unready { verdict: Verdict::new(Health::Unknown, Reason::Unreachable, message), retry: None }
}

/// Turns to Events where the status of the pod does not say enough.
fn explain_overdue(observed: &Observed, pod: &Pod) -> Result<Unready, Blocker> {
    let claim = observed.mounted_claim.as_deref();
    let unscheduled = pod::diagnose_scheduling(pod, claim);

    let suspect = match (&unscheduled, claim) {
        (None, _) => Target::of(pod),
        (Some(verdict), Some(claim)) if verdict.reason == Reason::ClaimUnbound => Target::of(claim),
        (Some(verdict), _) => return Ok(Unready { verdict: verdict.clone(), retry: None }),
    };
    let known = latest_warning(observed, suspect, Urgency::CanWait)?;

    let verdict = match (unscheduled, known.warning) {
        (Some(unbound), Some(warning)) => {
            Verdict::troubled(unbound.reason, format!("{}: {}", unbound.message, warning.message))
        }
        (Some(unbound), None) => unbound,
        (None, Some(warning)) => Verdict::troubled(warning.reason, warning.message),
        (None, None) => starting(&pod.name_any()),
    };
    Ok(Unready { verdict, retry: observed.now.until(known.search_again_at) })
}

pub fn latest_warning(observed: &Observed, about: Target, urgency: Urgency) -> Result<KnownWarning, Blocker> {
    match observed.knowledge.warning(&about, urgency, observed.now) {
        Some(known) => Ok(known.clone()),
        None => Err(Blocker::Step(Step::new(Purpose::FindWarning, Action::FindWarning(about, urgency)))),
    }
}
