//! Puts a workspace's plan together.

use std::time::Duration;

use ptyard_api::WorkspaceStatus;

use super::archiving::{self, ArchivePlan};
use super::blocker::Blocker;
use super::child_updates::{self, ChildUpdates};
use super::housekeeping::{self, Forgetting};
use super::lifecycle::{self, Goal};
use super::pod_plan::{self, Fate, PodPlan};
use super::sleep::{self, Sleep};
use super::volume::{self, ClaimsPlan, Term};
use super::{brokering, draft, expiry, protection, settings, sharing, view, volume_notices};
use crate::clock::{Now, Timer};
use crate::environment::Write;
use crate::pod;
use crate::reconcile::{Purpose, Step};
use crate::seed::Seed;
use crate::workspace::children::Children;
use crate::workspace::memory::Memory;
use crate::workspace::observed::Observed;
use crate::workspace::plan::{Decision, Plan};

/// A link that is back within this long, as after a change of leader, never shows in status.
const LINK_GRACE: Duration = Duration::from_secs(5);

pub fn decide(observed: Observed) -> Decision {
    if let Some(wait) = link_grace(&observed) {
        return Decision::Wait(wait);
    }

    let goal = lifecycle::goal(&observed);
    let mut status = lifecycle::note_use(&observed, goal);
    let pods = match pod_plan::plan(&observed, goal, &status) {
        Ok(pods) => pods,
        Err(Blocker::Obstacle { verdict, retry }) => PodPlan::blocked(verdict, retry),
        Err(Blocker::Step(step)) => match observed.knowledge.failures.hold(&step, observed.now) {
            Some(hold) => PodPlan::blocked(hold.verdict, Some(hold.wait)),
            None => return Decision::First(step),
        },
        Err(Blocker::Stale) => return Decision::Stale,
    };

    pods.note_in(&mut status, &observed);
    let archive = archiving::plan(&observed, goal, &status);

    // A pod that is about to be deleted takes no more work, and status must send no more calls to it.
    let observed = if pods.fate == Fate::Deleted { observed.with_pod_deleting() } else { observed };

    let forgetting = housekeeping::forget_deleted_children(&observed);
    if let Forgetting::Ask(step) = &forgetting
        && observed.knowledge.failures.hold(step, observed.now).is_none()
    {
        return Decision::First(step.clone());
    }
    Decision::Proceed(Box::new(whole_plan(&observed, goal, status, pods, archive, forgetting)))
}

/// How much longer to wait for a link that has only just broken, or only just been opened to a pod that was running.
fn link_grace(observed: &Observed) -> Option<Duration> {
    let was_reachable = observed.status.boot_id.is_some() && observed.staying_pod().is_some_and(pod::may_be_running);
    if !was_reachable {
        return None;
    }
    observed.now.until(observed.outage()?.since + LINK_GRACE)
}

fn whole_plan(
    observed: &Observed,
    goal: Goal,
    mut status: WorkspaceStatus,
    pods: PodPlan,
    archive: ArchivePlan,
    forgetting: Forgetting,
) -> Plan {
    let mut timer = Timer::after(pods.retry);
    timer.within(archive.timer.delay());
    let mut deletions = if archive.holds_pod { Vec::new() } else { pods.deletions(observed) };

    let claims = plan_claims(observed, goal, &pods, &mut status);
    let mut upkeep = claims.updates;
    deletions.extend(claims.deletion);

    upkeep.extend(housekeeping::create_default_shell(observed));
    deletions.extend(housekeeping::delete_default_shell(observed));

    let expiry = housekeeping::expire_shells(observed);
    status.expired_shells = expiry.tombstones;
    deletions.extend(expiry.deletions);
    timer.within(expiry.timer.delay());

    let stop = status.pod_stop.as_ref().or(observed.status.pod_stop.as_ref());
    let view = view::of_workspace(observed, goal, pods.obstacle.as_ref(), stop);
    let children = child_updates::plan(&observed.children, Some(&observed.workspace), &view, &observed.memory);
    timer.within(children.timer.delay());

    let mut forget = Vec::new();
    match forgetting {
        Forgetting::Orders(orders) => forget = orders,
        Forgetting::Ask(held_back) => upkeep.push(held_back),
    }

    let mut offer = None;
    match sleep::plan(observed, goal, &status) {
        Sleep::Offer(now) => offer = Some(now),
        Sleep::Later(wait) => timer.within(wait),
        Sleep::No => {}
    }
    // With a sidecar to ask, expiry begins as an offer of sleep.
    if observed.usable_sidecar().is_none() {
        timer.within(lifecycle::until_expiry(observed, &status));
    }
    let is_deleted = goal == Goal::Expire && observed.resolved().is_some_and(|it| it.is_deleted_on_expiry());
    // A claim goes with its owner, so one that is to be retained must be let go of first.
    if is_deleted && volume::have_their_owners(observed, status.volume_claim.as_deref()) {
        deletions.push(Step::new(Purpose::DeleteWorkspace, Write::delete(&*observed.workspace)));
    }

    let protecting = protection::plan(observed);
    timer.within(protecting.timer.delay());

    let mut notices = Vec::from_iter(archive.notice.map(|notice| expiry::explain(observed, &status, notice)));
    notices.extend(volume_notices::plan(observed, goal, &status));
    notices.extend(protecting.notice);
    notices.extend(brokering::plan(observed, goal, &mut status));

    Plan {
        upkeep,
        connection: observed.usable_sidecar().map(|sidecar| sidecar.connection),
        settings: settings::order(observed, protecting.protection.drain),
        protection: protecting.protection,
        children: children.updates,
        forget,
        sleep: offer,
        wind_down: archive.wind_down,
        pull: archive.pull,
        status: draft::draft(observed, goal, pods.obstacle, status, notices),
        ended_pod: pods.ended,
        template: observed.desired.as_ref().ok().and_then(|desired| desired.template.clone()),
        deletions,
        timer,
    }
}

/// Also fills in the fields of the status that tell of the volume.
fn plan_claims(observed: &Observed, goal: Goal, pods: &PodPlan, status: &mut WorkspaceStatus) -> ClaimsPlan {
    if sharing::must_let_go(observed, pods.obstacle.as_ref()) {
        status.volume_claim = None;
        status.existing_claim_uid = None;
    }
    if goal == Goal::Expire {
        status.files_deleted = expiry::are_files_gone(observed).then_some(true);
    }
    if !matches!(pods.fate, Fate::Kept | Fate::Gone) {
        return ClaimsPlan::default();
    }

    let is_over = goal == Goal::Expire && expiry::wait_for_archive(observed, status).is_none();
    let term = if is_over { Term::Over } else { Term::Continues };
    let claims = volume::tend(observed, term, status.volume_claim.as_deref());
    status.volume_claim = claims.in_use.clone();
    claims
}

/// For the children of a Workspace that does not exist.
pub fn plan_orphans(workspace: &str, children: &Children, memory: &Memory, now: Now, seed: Seed) -> ChildUpdates {
    child_updates::plan(children, None, &view::of_missing_workspace(workspace, now, seed), memory)
}
