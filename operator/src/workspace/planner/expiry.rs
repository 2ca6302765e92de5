//! An expired workspace's files: how long their deletion waits for the archive, and what status says of them.

use std::time::Duration;

use jiff::Timestamp;
use ptyard_api::{RESTARTED_AT, Reason, WorkspacePhase, WorkspaceStatus};

use super::blocker::Blocker;
use super::{archived, start, volume};
use crate::reconcile::Step;
use crate::spec::{Resolved, Volume};
use crate::verdict::Verdict;
use crate::workspace::notice::Notice;
use crate::workspace::observed::Observed;

const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);
/// From one try at collecting to the next: this share of the time since expiry, within these bounds. So a short
/// outage is soon made up for, and a long one does not keep a pod running for every workspace that has expired.
const PAUSE_DIVISOR: u32 = 4;
const SHORTEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// How much longer the volume is kept for the archive's sake. Nothing if it is not.
pub fn wait_for_archive(observed: &Observed, status: &WorkspaceStatus) -> Option<Duration> {
    observed.pulls.as_ref()?;
    archived::stored(observed).filter(archived::can_be_collected)?;
    // An API server with an older CRD drops `expiredAt`, so the wait would never end.
    if observed.status.phase == Some(WorkspacePhase::Expired) && observed.status.expired_at.is_none() {
        return None;
    }
    // With `ttlAction: Delete`, the records go too.
    observed.resolved().filter(|resolved| resolved.owns_claim() && !resolved.is_deleted_on_expiry())?;
    volume::remaining_claims(observed).find(|claim| claim.metadata.name == status.volume_claim)?;

    observed.now.remaining(status.expired_at.as_ref()?, LONGEST_WAIT)
}

/// For a workspace with no pod: the next step towards one that collects, or when to look again.
pub enum Collection {
    Step(Step),
    Stale,
    Later(Option<Duration>),
}

/// Nothing that stands in its way makes the workspace unready.
pub fn collect(observed: &Observed, status: &WorkspaceStatus) -> Collection {
    let Some(time_left) = wait_for_archive(observed, status) else { return Collection::Later(None) };
    let later = |wait: Option<Duration>| Collection::Later(Some(wait.map_or(time_left, |wait| wait.min(time_left))));

    // The status that says so is written first, and brings another reconcile.
    if observed.status.phase != Some(WorkspacePhase::Expired) {
        return later(None);
    }
    if let Some(pause) = until_next_try(observed, status) {
        return later(Some(pause));
    }

    match start::records_only_step(observed, status) {
        Ok(step) | Err(Blocker::Step(step)) => match observed.knowledge.failures.hold(&step, observed.now) {
            Some(hold) => later(Some(hold.wait)),
            None => Collection::Step(step),
        },
        Err(Blocker::Obstacle { retry, .. }) => later(retry),
        Err(Blocker::Stale) => Collection::Stale,
    }
}

fn until_next_try(observed: &Observed, status: &WorkspaceStatus) -> Option<Duration> {
    let last_try = &status.pod_stop.as_ref()?.since;
    let since_expiry: Duration = last_try.0.duration_since(status.expired_at.as_ref()?.0).try_into().ok()?;
    observed.now.remaining(last_try, (since_expiry / PAUSE_DIVISOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
}

/// Whether nothing is left of the files of a workspace that has expired.
pub fn are_files_gone(observed: &Observed) -> bool {
    match observed.resolved().map(Resolved::volume) {
        Some(Volume::Managed { .. }) => observed.pod.is_none() && volume::remaining_claims(observed).next().is_none(),
        Some(Volume::Ephemeral) => observed.pod.is_none(),
        Some(Volume::Existing(_)) => false,
        None => observed.status.files_deleted == Some(true),
    }
}

pub fn verdict(observed: &Observed, status: &WorkspaceStatus) -> Verdict {
    let rest = if are_files_gone(observed) {
        format!(", and its files are gone; a new {RESTARTED_AT} starts it empty")
    } else if let Some(deadline) = deadline(observed, status) {
        format!("; its volume is deleted once its records are archived, or at {deadline}")
    } else if observed.resolved().is_some_and(Resolved::owns_claim) && status.volume_claim.is_some() {
        "; its volume is being deleted".into()
    } else {
        format!("; a new {RESTARTED_AT} starts it again")
    };
    Verdict::ready(Reason::Expired, format!("unused for its ttl{rest}"))
}

fn deadline(observed: &Observed, status: &WorkspaceStatus) -> Option<Timestamp> {
    wait_for_archive(observed, status)?;
    status.expired_at.as_ref()?.0.checked_add(LONGEST_WAIT).ok()
}

/// Adds to `Archived` what its failure means for the volume.
pub fn explain(observed: &Observed, status: &WorkspaceStatus, notice: Notice) -> Notice {
    let Notice::Quiet(condition) = &notice else { return notice };
    let reason = condition.cause.reason.clone();
    if !archived::can_be_collected(&reason) || reason == Reason::Collecting {
        return notice;
    }

    let cause = archived::condition(reason.clone()).cause.message;
    let has_consequence = condition.cause.message.starts_with(&format!("{cause}; "));
    let consequence = match deadline(observed, status) {
        Some(deadline) => format!("the volume is kept for them until {deadline}"),
        None if status.files_deleted == Some(true) => "they are gone with the volume".into(),
        None if status.expired_at.is_some() || has_consequence => return Notice::Quiet(archived::condition(reason)),
        None => return notice,
    };
    Notice::Quiet(archived::with_message(reason, format!("{cause}; {consequence}")))
}
