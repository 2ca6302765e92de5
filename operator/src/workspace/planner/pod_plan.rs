//! Gives a workspace exactly one pod, replaces it when it must, and takes it away.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::{PodStop, RESTARTED_AT, Reason, WorkspaceStatus, annotation};

use super::blocker::Blocker;
use super::expiry::{self, Collection};
use super::lifecycle::Goal;
use super::warm::{self, WarmClaim};
use super::{readiness, start};
use crate::environment::{Target, Urgency, Write};
use crate::ownership::is_deleting;
use crate::pod::{self, PodPhase};
use crate::reconcile::{Action, Purpose, Step};
use crate::sessions::loss;
use crate::text::{MESSAGE_BYTES, clip};
use crate::verdict::{Cause, Verdict};
use crate::workspace::memory::EndedPod;
use crate::workspace::observed::Observed;

/// Pods that end further apart than this do not count as a row.
const HEALTHY: Duration = Duration::from_secs(600);
/// How long a pod that is only to hand over records may take to start.
const RECORDS_POD_START: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// The workspace has the pod that it should have, though that may not be running yet.
    Kept,
    /// Its pod is to be deleted, or is being.
    Deleted,
    /// It has expired, and has a pod that is starting only to hand over its records.
    Collecting,
    /// It has no pod, and should have none.
    Gone,
    /// It should have a pod, and something other than the pod stands in the way.
    Blocked,
}

pub struct PodPlan {
    pub fate: Fate,
    /// Why no work can start, if none can.
    pub obstacle: Option<Verdict>,
    pub retry: Option<Duration>,
    /// Set when the pod has just been found to have ended by itself.
    pub ended: Option<EndedPod>,
    /// Why the pod goes, for a status that does not say so yet.
    stop: Option<Cause>,
    termination: Option<String>,
}

impl PodPlan {
    fn new(fate: Fate, obstacle: impl Into<Option<Verdict>>) -> Self {
        Self { fate, obstacle: obstacle.into(), retry: None, ended: None, stop: None, termination: None }
    }

    fn stopping(reason: Reason, obstacle: Verdict) -> Self {
        Self { stop: Some(loss::cause(reason)), ..Self::new(Fate::Deleted, obstacle) }
    }

    /// For a pod that ends without the operator having asked.
    fn ending(cause: Cause, obstacle: Verdict) -> Self {
        Self { termination: Some(cause.message.clone()), stop: Some(cause), ..Self::new(Fate::Deleted, obstacle) }
    }

    pub fn blocked(verdict: Verdict, retry: Option<Duration>) -> Self {
        Self { retry, ..Self::new(Fate::Blocked, verdict) }
    }

    pub fn deletions(&self, observed: &Observed) -> Vec<Step> {
        let spared = match self.fate {
            Fate::Kept | Fate::Collecting => observed.pod.as_ref().and_then(|pod| pod.uid()),
            Fate::Deleted => None,
            Fate::Gone | Fate::Blocked => return Vec::new(),
        };

        let doomed = observed.owned_pods().filter(|pod| pod.uid() != spared && !is_deleting(&***pod));
        doomed.map(|pod| Step::new(Purpose::DeletePod, Write::delete(&**pod)).about(pod.name_any())).collect()
    }

    /// Fills in the fields of the status that tell of the pod.
    pub fn note_in(&self, status: &mut WorkspaceStatus, observed: &Observed) {
        if let Some(pod) = &observed.pod {
            status.pod = Some(pod.name_any());
            if self.fate == Fate::Kept {
                status.volume_claim = pod::claim_name(pod).map(String::from);
                status.files_deleted = None;
            }
            self.note_stop(status, observed, pod);
        } else if self.fate == Fate::Gone {
            status.pod = None;
        }

        if let Some(termination) = &self.termination {
            status.last_termination = Some(clip(termination, MESSAGE_BYTES).into());
        }
    }

    /// The first cause stands, and so does its time. It is kept until every session that it has ended says so.
    fn note_stop(&self, status: &mut WorkspaceStatus, observed: &Observed, pod: &Pod) {
        if self.fate == Fate::Kept && self.obstacle.is_none() {
            status.pod_stop.take_if(|stop| !observed.children.has_work_in(&stop.pod_uid));
        } else if let Some(cause) = &self.stop
            && observed.recorded_stop().is_none()
        {
            status.pod_stop = Some(PodStop {
                pod_uid: pod.uid().unwrap_or_default(),
                since: observed.now.stored(),
                reason: cause.reason.to_string(),
                message: clip(&cause.message, MESSAGE_BYTES).into(),
            });
        }
    }
}

/// `status` is what a step towards a new pod writes first.
pub fn plan(observed: &Observed, goal: Goal, status: &WorkspaceStatus) -> Result<PodPlan, Blocker> {
    let inactive = match goal {
        Goal::Sleep if observed.task.is_some() => {
            Verdict::ready(Reason::Sleeping, "asleep, since its task is not running; any use wakes it")
        }
        Goal::Sleep => Verdict::ready(Reason::Sleeping, "asleep after its idleTimeout; any use wakes it"),
        Goal::Suspend => Verdict::ready(Reason::Suspended, "spec.suspend is true"),
        Goal::Expire => expiry::verdict(observed, status),
        Goal::Run => {
            return match &observed.pod {
                Some(pod) => keep_or_replace(observed, pod),
                None => Err(Blocker::Step(start::next_step(observed, status)?)),
            };
        }
    };

    match &observed.pod {
        Some(pod) => put_away(observed, pod, status, inactive),
        None => match expiry::collect(observed, status) {
            Collection::Step(step) => Err(Blocker::Step(step)),
            Collection::Stale => Err(Blocker::Stale),
            Collection::Later(retry) => Ok(PodPlan { retry, ..PodPlan::new(Fate::Gone, inactive) }),
        },
    }
}

/// For the pod of a workspace that is asleep, suspended or expired.
fn put_away(
    observed: &Observed,
    pod: &Arc<Pod>,
    status: &WorkspaceStatus,
    inactive: Verdict,
) -> Result<PodPlan, Blocker> {
    if is_deleting(&**pod) {
        return Ok(match new_eviction(observed, pod) {
            Some(eviction) => PodPlan::ending(eviction, inactive),
            None => PodPlan::new(Fate::Deleted, inactive),
        });
    }

    let Some(wait) = wait_for_records_pod(observed, pod, status) else {
        return Ok(PodPlan::stopping(inactive.reason.clone(), inactive));
    };
    let mut retry = wait;
    if let Some(step) = certificate(observed, pod) {
        match observed.knowledge.failures.hold(&step, observed.now) {
            Some(hold) => retry = retry.min(hold.wait),
            None => return Err(Blocker::Step(step)),
        }
    }
    Ok(PodPlan { retry: Some(retry), ..PodPlan::new(Fate::Collecting, inactive) })
}

/// Once its sidecar answers, such a pod is stopped like any other, which pulls its records.
fn wait_for_records_pod(observed: &Observed, pod: &Pod, status: &WorkspaceStatus) -> Option<Duration> {
    let has_started = observed.connected_sidecar().is_some() || observed.recorded_stop().is_some();
    if !pod::is_records_only(pod) || pod::has_ended(pod) || has_started {
        return None;
    }

    let until_overdue = observed.now.remaining(&pod.creation_timestamp()?, RECORDS_POD_START);
    until_overdue.min(expiry::wait_for_archive(observed, status))
}

fn certificate(observed: &Observed, pod: &Arc<Pod>) -> Option<Step> {
    if pod::phase(pod) == Some(PodPhase::Running) || observed.knowledge.has_certificate(pod) {
        return None;
    }
    Some(Step::new(Purpose::CreateCertificate, Action::CreateCertificate(pod.clone())))
}

fn new_eviction(observed: &Observed, pod: &Pod) -> Option<Cause> {
    pod::eviction(pod).filter(|_| observed.recorded_stop().is_none())
}

fn followed_by_new_pod(cause: &Cause) -> Verdict {
    Verdict::troubled(cause.reason.clone(), format!("{}; a new pod follows", cause.message))
}

fn keep_or_replace(observed: &Observed, pod: &Arc<Pod>) -> Result<PodPlan, Blocker> {
    let known_end = observed.memory.ended_pod.as_ref().filter(|ended| ended.uid == pod.uid());
    let replacing = Verdict::progressing(Reason::Replacing, format!("waiting for the pod {} to end", pod.name_any()));

    if is_deleting(&**pod) {
        if let Some(eviction) = new_eviction(observed, pod) {
            let verdict = followed_by_new_pod(&eviction);
            return Ok(PodPlan::ending(eviction, verdict));
        }
        let verdict = known_end.map(|ended| ended.verdict.clone()).or(recorded_eviction(observed));
        let stop = (!pod::has_ended(pod)).then(|| loss::cause(Reason::PodDeleted));
        return Ok(PodPlan { stop, ..PodPlan::new(Fate::Deleted, verdict.unwrap_or(replacing)) });
    }
    if pod::has_ended(pod) {
        return replace_ended(observed, pod, known_end);
    }
    if let Some(reason) = reason_to_replace(observed, pod) {
        return Ok(PodPlan::stopping(reason, replacing));
    }
    if warm::take_claim(observed, pod)? == WarmClaim::Lost {
        return Ok(PodPlan::stopping(Reason::Replaced, replacing));
    }

    if let Some(step) = certificate(observed, pod) {
        return Err(Blocker::Step(step));
    }
    if observed.usable_sidecar().is_some() {
        return Ok(PodPlan::new(Fate::Kept, None));
    }
    let unready = readiness::explain(observed, pod)?;
    Ok(PodPlan { retry: unready.retry, ..PodPlan::new(Fate::Kept, unready.verdict) })
}

fn recorded_eviction(observed: &Observed) -> Option<Verdict> {
    let stop = observed.recorded_stop()?;
    let cause = Cause::new(stop.reason.as_str().into(), &stop.message);
    (cause.reason == Reason::Evicted).then(|| followed_by_new_pod(&cause))
}

fn reason_to_replace(observed: &Observed, pod: &Pod) -> Option<Reason> {
    // Its sidecar may take no more work, so undoing the edit does not save it.
    let has_wound_down = observed.last_reports().is_some_and(|sidecar| sidecar.usage.wound_down);
    if observed.recorded_stop().is_some() || has_wound_down || pod::is_records_only(pod) {
        return Some(Reason::Replaced);
    }

    // A pod whose replacement could not be made is left running.
    let desired = observed.desired.as_ref().ok()?;

    let request = annotation(&*observed.workspace, RESTARTED_AT);
    if request.is_some() && annotation(pod, RESTARTED_AT) != request {
        return Some(Reason::Restarted);
    }
    // Nothing is lost with a pod that has never run, so a repaired template reaches it too.
    let is_repaired = observed.last_reports().is_none() && pod::is_stuck(pod) && !desired.full_digest.matches(pod);
    (is_repaired || !desired.own_digest.matches(pod)).then_some(Reason::Replaced)
}

fn replace_ended(observed: &Observed, pod: &Pod, known: Option<&EndedPod>) -> Result<PodPlan, Blocker> {
    let cause = cause_of_end(observed, pod)?;
    let verdict = followed_by_new_pod(&cause);
    let mut plan = PodPlan::ending(cause, verdict.clone());
    if known.is_some() {
        return Ok(plan);
    }

    let earlier_in_a_row = match &observed.memory.ended_pod {
        Some(earlier) if observed.now.instant < earlier.noticed_at + HEALTHY => earlier.earlier_in_a_row + 1,
        _ => 0,
    };
    plan.ended = Some(EndedPod {
        uid: pod.uid(),
        noticed_at: observed.now.instant,
        earlier_in_a_row,
        digest: observed.desired.as_ref().ok().map(|desired| desired.full_digest.clone()),
        verdict,
    });
    Ok(plan)
}

fn cause_of_end(observed: &Observed, pod: &Pod) -> Result<Cause, Blocker> {
    // A pod that leaves politely when it is evicted counts as having succeeded, and only an Event has the cause.
    let known = readiness::latest_warning(observed, Target::of(pod), Urgency::Immediate)?;
    if let Some(warning) = known.warning
        && warning.reason == Reason::Evicted
    {
        return Ok(Cause::new(Reason::Evicted, format!("the pod ended with Evicted: {}", warning.message)));
    }
    Ok(pod::last_termination(pod).unwrap_or(Cause::new(Reason::PodEnded, "the pod ended")))
}
