//! Gives a workspace exactly one pod, replaces it when it must, and takes it away.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::{RESTARTED_AT, Reason, WorkspaceStatus, annotation};

use super::blocker::Blocker;
use super::lifecycle::Goal;
use super::warm::{self, WarmClaim};
use super::{readiness, start};
use crate::environment::{Target, Urgency, Write};
use crate::ownership::is_deleting;
use crate::pod::{self, PodPhase};
use crate::reconcile::{Action, Purpose, Step};
use crate::text::{MESSAGE_BYTES, clip};
use crate::verdict::{Cause, Verdict};
use crate::workspace::memory::EndedPod;
use crate::workspace::observed::Observed;

/// Pods that end further apart than this do not count as a row.
const HEALTHY: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// The workspace has the pod that it should have, though that may not be running yet.
    Kept,
    /// Its pod is to be deleted, or is being.
    Deleted,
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
    termination: Option<String>,
}

impl PodPlan {
    fn new(fate: Fate, obstacle: impl Into<Option<Verdict>>) -> Self {
        Self { fate, obstacle: obstacle.into(), retry: None, ended: None, termination: None }
    }

    pub fn blocked(verdict: Verdict, retry: Option<Duration>) -> Self {
        Self { retry, ..Self::new(Fate::Blocked, verdict) }
    }

    pub fn deletions(&self, observed: &Observed) -> Vec<Step> {
        let spared = match self.fate {
            Fate::Kept => observed.pod.as_ref().and_then(|pod| pod.uid()),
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
            }
        } else if self.fate == Fate::Gone {
            status.pod = None;
        }

        if let Some(termination) = &self.termination {
            status.last_termination = Some(clip(termination, MESSAGE_BYTES).into());
        }
    }
}

/// `status` is what a step towards a new pod writes first.
pub fn plan(observed: &Observed, goal: Goal, status: &WorkspaceStatus) -> Result<PodPlan, Blocker> {
    let inactive = match goal {
        Goal::Sleep => Verdict::ready(Reason::Sleeping, "asleep after its idleTimeout; any use wakes it"),
        Goal::Suspend => Verdict::ready(Reason::Suspended, "spec.suspend is true"),
        Goal::Expire => {
            Verdict::ready(Reason::Expired, format!("unused for its ttl; a new {RESTARTED_AT} starts it again"))
        }
        Goal::Run => {
            return match &observed.pod {
                Some(pod) => keep_or_replace(observed, pod),
                None => Err(Blocker::Step(start::next_step(observed, status)?)),
            };
        }
    };

    let fate = if observed.pod.is_some() { Fate::Deleted } else { Fate::Gone };
    Ok(PodPlan::new(fate, inactive))
}

fn keep_or_replace(observed: &Observed, pod: &Arc<Pod>) -> Result<PodPlan, Blocker> {
    let known_end = observed.memory.ended_pod.as_ref().filter(|ended| ended.uid == pod.uid());
    let replacing = Verdict::progressing(Reason::Replacing, format!("waiting for the pod {} to end", pod.name_any()));

    if is_deleting(&**pod) {
        let verdict = known_end.map_or(replacing, |ended| ended.verdict.clone());
        return Ok(PodPlan::new(Fate::Deleted, verdict));
    }
    if pod::has_ended(pod) {
        return replace_ended(observed, pod, known_end);
    }
    if must_be_replaced(observed, pod) || warm::take_claim(observed, pod)? == WarmClaim::Lost {
        return Ok(PodPlan::new(Fate::Deleted, replacing));
    }

    if pod::phase(pod) != Some(PodPhase::Running) && !observed.knowledge.has_certificate(pod) {
        return Err(Blocker::Step(Step::new(Purpose::CreateCertificate, Action::CreateCertificate(pod.clone()))));
    }
    if observed.usable_sidecar().is_some() {
        return Ok(PodPlan::new(Fate::Kept, None));
    }
    let unready = readiness::explain(observed, pod)?;
    Ok(PodPlan { retry: unready.retry, ..PodPlan::new(Fate::Kept, unready.verdict) })
}

fn must_be_replaced(observed: &Observed, pod: &Pod) -> bool {
    // A pod whose replacement could not be made is left running.
    let Ok(desired) = &observed.desired else { return false };

    let request = annotation(&*observed.workspace, RESTARTED_AT);
    let is_restarted = request.is_some() && annotation(pod, RESTARTED_AT) != request;
    // Nothing is lost with a pod that has never run, so a repaired template reaches it too.
    let is_repaired = observed.last_reports().is_none() && pod::is_stuck(pod) && !desired.full_digest.matches(pod);
    is_restarted || is_repaired || !desired.own_digest.matches(pod)
}

fn replace_ended(observed: &Observed, pod: &Pod, known: Option<&EndedPod>) -> Result<PodPlan, Blocker> {
    let cause = cause_of_end(observed, pod)?;
    let verdict = Verdict::troubled(cause.reason, format!("{}; a new pod follows", cause.message));
    let mut plan = PodPlan { termination: Some(cause.message), ..PodPlan::new(Fate::Deleted, verdict.clone()) };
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
