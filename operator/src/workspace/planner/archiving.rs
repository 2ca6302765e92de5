//! When a workspace's records are pulled into the archive, and how long a pod that is to go waits for that.
//!
//! A stop has four steps, and a new leader goes on from any of them:
//!
//! 1. The status gets `podStop`. From then on the pod goes, whatever changes.
//! 2. The sidecar is told to wind down, after which its records do not change.
//! 3. They are pulled one last time.
//! 4. The status says in `Archived` how that went, and the pod is deleted.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::{PodStop, Reason, WorkspaceStatus};
use ptyard_archive::CollectError;
use ptyard_cluster::archive;
use ptyard_protocol::link::Order;

use super::lifecycle::{self, Goal};
use super::{archived, inventory, settings, volume};
use crate::clock::Timer;
use crate::pod;
use crate::sessions::agent_session;
use crate::sidecar::SidecarState;
use crate::spec::Resolved;
use crate::workspace::notice::Notice;
use crate::workspace::observed::Observed;
use crate::workspace::plan::{PullRequest, WindDown};
use crate::workspace::pulls::{Due, Finished, Mark, Pulls};

/// With the writes that follow it, a stop takes at most 30 s.
const PATIENCE: Duration = Duration::from_secs(28);
/// For when a start is waiting and the next pod can hand over the rest, and for what may never come.
const SHORT_PATIENCE: Duration = Duration::from_secs(5);
/// Failed pulls in a row that stay out of status, so that a hiccup costs no write and no Warning.
const TOLERATED_FAILURES: usize = 1;

#[derive(Default)]
pub struct ArchivePlan {
    /// Whether the pod's deletion has to wait.
    pub holds_pod: bool,
    pub wind_down: Option<WindDown>,
    pub pull: Option<PullRequest>,
    pub notice: Option<Notice>,
    pub timer: Timer,
}

impl ArchivePlan {
    fn saying(notice: impl Into<Option<Notice>>) -> Self {
        Self { notice: notice.into(), ..Self::default() }
    }

    fn pull_when_due(&mut self, observed: &Observed, pulls: &Pulls, sidecar: &SidecarState, mark: Mark) {
        match pulls.due(mark, observed.now) {
            Due::Now => self.pull = Some(inventory::request(observed, sidecar, mark)),
            Due::After(wait) => self.timer.within(wait),
            Due::No => {}
        }
    }
}

fn quiet(reason: Reason) -> Notice {
    Notice::Quiet(archived::condition(reason))
}

/// `status` is the planned one.
pub fn plan(observed: &Observed, goal: Goal, status: &WorkspaceStatus) -> ArchivePlan {
    let Some(pulls) = &observed.pulls else { return ArchivePlan::default() };
    let Some(pod) = observed.staying_pod().filter(|pod| !pod::has_ended(pod)) else {
        return ArchivePlan::saying(without_pod(observed, goal));
    };

    if let Some(stop) = &status.pod_stop
        && Some(&stop.pod_uid) == pod.metadata.uid.as_ref()
    {
        return Stopping { observed, goal, pulls, pod, stop }.plan();
    }

    let mut plan = ArchivePlan::saying(with_pod(observed, pulls, pod));
    if let Some(sidecar) = observed.usable_sidecar() {
        match inventory::endings(observed, sidecar) {
            Some(endings) => plan.pull_when_due(observed, pulls, sidecar, Mark { endings, is_last: false }),
            // No pull is going to show that an earlier failure is over.
            None if sidecar.keeps_records => plan.notice = Some(quiet(Reason::Collecting)),
            None => {}
        }
    }
    plan
}

fn without_pod(observed: &Observed, goal: Goal) -> Option<Notice> {
    match archived::stored(observed) {
        Some(Reason::Collecting) if goal == Goal::Run => Some(quiet(Reason::PodLost)),
        Some(Reason::Collecting) => Some(Notice::Warning(archived::condition(Reason::PodLost))),
        None if goal != Goal::Run => Some(quiet(Reason::NotCollected)),
        _ => archived::unchanged(observed),
    }
}

fn with_pod(observed: &Observed, pulls: &Pulls, pod: &Pod) -> Option<Notice> {
    let stored = archived::stored(observed);
    let Some(sidecar) = observed.last_reports() else {
        // An earlier leader may have given it work, and crashed before it could say so.
        if stored == Some(Reason::Archived) && pod::is_running(pod) {
            return Some(quiet(Reason::Collecting));
        }
        return archived::unchanged(observed);
    };
    if !sidecar.keeps_records {
        return Some(quiet(Reason::OlderSidecar));
    }

    match pulls.latest() {
        Some(Finished { result: Ok(()), .. }) => Some(quiet(Reason::Collecting)),
        Some(Finished { result: Err(error), failures_in_a_row, .. })
            if *failures_in_a_row > TOLERATED_FAILURES && !matches!(error, CollectError::Unfinished(_)) =>
        {
            Some(archived::failed(observed, error))
        }
        _ if stored.as_ref().is_some_and(archived::is_failure) => archived::unchanged(observed),
        _ => Some(quiet(Reason::Collecting)),
    }
}

/// A pod that is to go, and has not been deleted yet.
struct Stopping<'a> {
    observed: &'a Observed,
    goal: Goal,
    pulls: &'a Pulls,
    pod: &'a Pod,
    stop: &'a PodStop,
}

impl Stopping<'_> {
    fn plan(&self) -> ArchivePlan {
        let observed = self.observed;
        let is_recorded = observed.recorded_stop().is_some();
        if is_recorded && archived::stored(observed) == Some(Reason::Archived) {
            return ArchivePlan::saying(archived::unchanged(observed));
        }
        // The records go with the Workspace.
        if self.goal == Goal::Expire && observed.resolved().is_some_and(Resolved::is_deleted_on_expiry) {
            return ArchivePlan::saying(without_pod(observed, Goal::Run));
        }

        let Some(sidecar) = observed.connected_sidecar() else { return self.wait_for_link() };
        let mark = Mark { endings: inventory::endings(observed, sidecar).unwrap_or_default(), is_last: true };
        if !sidecar.keeps_records {
            return self.pull_once(sidecar, mark);
        }

        if sidecar.usage.wound_down && self.pulls.has_copied(mark) {
            return self.finish(sidecar);
        }
        let Some(time_left) = self.time_left().filter(|_| !self.is_hopeless()) else { return self.give_up() };

        let mut plan = self.hold(time_left);
        if is_recorded {
            plan.wind_down = Some(self.wind_down(sidecar));
        }
        if sidecar.usage.wound_down {
            plan.pull_when_due(observed, self.pulls, sidecar, mark);
        }
        plan
    }

    fn hold(&self, time_left: Duration) -> ArchivePlan {
        let notice = with_pod(self.observed, self.pulls, self.pod);
        ArchivePlan { holds_pod: true, timer: Timer::after(time_left), ..ArchivePlan::saying(notice) }
    }

    fn left_of(&self, patience: Duration) -> Option<Duration> {
        self.observed.now.remaining(&self.stop.since, patience)
    }

    fn time_left(&self) -> Option<Duration> {
        self.left_of(if self.can_leave_the_rest() { SHORT_PATIENCE } else { PATIENCE })
    }

    fn is_start_waiting(&self) -> bool {
        lifecycle::wants_next_pod(self.observed, self.goal)
    }

    /// Whether another pod follows at once, and finds the records on the volume.
    fn can_leave_the_rest(&self) -> bool {
        self.is_start_waiting() && volume::passes_to_next_pod(self.observed, self.pod)
    }

    fn failure_of_last_pull(&self) -> Option<&CollectError> {
        self.pulls.latest().filter(|latest| latest.mark.is_last)?.result.as_ref().err()
    }

    /// Whether waiting any longer would be of no use, or would hold up a start for an archive that is known to fail.
    fn is_hopeless(&self) -> bool {
        match self.failure_of_last_pull() {
            Some(CollectError::Archive(archive::Error::Unavailable(_))) => self.is_start_waiting(),
            Some(
                CollectError::Archive(archive::Error::Conflict(_))
                | CollectError::SidecarUnreachable(_)
                | CollectError::Unfinished(_),
            ) => false,
            Some(CollectError::Archive(_) | CollectError::BadAnswer(_)) => true,
            None => {
                let is_known = archived::stored(self.observed).as_ref().is_some_and(archived::is_archives_fault);
                is_known && self.can_leave_the_rest()
            }
        }
    }

    /// A new leader's link needs a moment. One that stays broken is not waited for.
    fn wait_for_link(&self) -> ArchivePlan {
        let observed = self.observed;
        let has_worked = observed.status.boot_id.is_some() || observed.recorded_stop().is_some();
        let until_broken = observed.outage().and_then(|outage| observed.now.until(outage.since + SHORT_PATIENCE));

        match until_broken.min(self.time_left()) {
            Some(wait) if has_worked && pod::may_be_running(self.pod) => self.hold(wait),
            _ => ArchivePlan::saying(without_pod(observed, self.goal)),
        }
    }

    /// An older sidecar cannot wind down. It gets one try at what its routes give.
    fn pull_once(&self, sidecar: &SidecarState, mark: Mark) -> ArchivePlan {
        let has_tried = self.pulls.latest().is_some_and(|latest| latest.mark.is_last);
        let Some(time_left) = self.left_of(SHORT_PATIENCE).filter(|_| !has_tried) else {
            return ArchivePlan::saying(quiet(Reason::OlderSidecar));
        };

        let mut plan = self.hold(time_left);
        plan.pull_when_due(self.observed, self.pulls, sidecar, mark);
        plan
    }

    fn wind_down(&self, sidecar: &SidecarState) -> WindDown {
        let mut orders = vec![settings::records_only(self.observed)];
        orders.extend(inventory::unreported_conversations(self.observed, sidecar).map(agent_session::recall));
        orders.push(Order::WindDown);
        WindDown { connection: sidecar.connection, orders }
    }

    /// The archive has all that the sidecar has reported. That is everything, unless the sidecar has left some out.
    fn finish(&self, sidecar: &SidecarState) -> ArchivePlan {
        if sidecar.usage.cut_short {
            let message = "the volume was too slow or too full for the sidecar to complete its records";
            return ArchivePlan::saying(Notice::Warning(archived::with_message(Reason::CollectFailed, message)));
        }

        let mut unreported = inventory::unreported_conversations(self.observed, sidecar);
        if !unreported.any(|session| session.status.as_ref().is_some_and(|status| status.turns > Some(0))) {
            return ArchivePlan::saying(quiet(Reason::Archived));
        }

        match self.left_of(SHORT_PATIENCE) {
            Some(time_left) => ArchivePlan { wind_down: Some(self.wind_down(sidecar)), ..self.hold(time_left) },
            None => self.give_up(),
        }
    }

    fn give_up(&self) -> ArchivePlan {
        let observed = self.observed;
        let notice = match self.pulls.latest() {
            Some(Finished { result: Err(error), .. }) => Some(archived::failed(observed, error)),
            None if archived::stored(observed).as_ref().is_some_and(archived::is_failure) => {
                archived::unchanged(observed)
            }
            _ if self.can_leave_the_rest() => Some(quiet(Reason::CollectFailed)),
            _ => Some(Notice::Warning(archived::condition(Reason::CollectFailed))),
        };
        ArchivePlan::saying(notice)
    }
}
