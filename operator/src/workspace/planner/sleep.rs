//! The operator's half of falling asleep.
//!
//! Only the sidecar knows whether work is going on, so it is asked once it should have been idle for long enough. Its
//! answer is its last use, or that it sleeps and refuses all work from then on. Until the answer has come, no new work
//! is given to it.

use std::time::Duration;

use ptyard_api::WorkspaceStatus;
use ptyard_protocol::link::SetupPhase;

use super::lifecycle::{Goal, until_expiry, until_unused_for};
use crate::workspace::memory::SleepQuestion;
use crate::workspace::observed::Observed;
use crate::workspace::plan::SleepOffer;

/// The least time between two questions, where the two clocks disagree.
const ASK_AGAIN: Duration = Duration::from_secs(1);

pub enum Sleep {
    No,
    Later(Duration),
    Offer(SleepOffer),
}

/// A new connection begins with the whole state, which settles any earlier question.
pub fn is_awaiting_answer(observed: &Observed) -> bool {
    let Some(question) = observed.memory.sleep_question else { return false };
    let Some(sidecar) = observed.connected_sidecar() else { return false };
    sidecar.connection == question.connection && sidecar.usage.answered != question.number
}

/// A claim that is Terminating goes with the pod. So the pod stays, unless expiry would delete the claim anyway.
fn idle_limit(observed: &Observed) -> Option<Duration> {
    if observed.is_claim_deleting {
        return observed.resolved().filter(|resolved| resolved.owns_claim())?.ttl();
    }
    observed.idle_timeout().into_iter().chain(observed.ttl()).min()
}

pub fn plan(observed: &Observed, goal: Goal, status: &WorkspaceStatus) -> Sleep {
    let Some(limit) = idle_limit(observed) else { return Sleep::No };
    let Some(sidecar) = observed.usable_sidecar() else { return Sleep::No };
    if goal != Goal::Run || is_awaiting_answer(observed) || observed.has_running_task() {
        return Sleep::No;
    }

    // Sleep would only be followed by waking. But work that waits on a failed setup does not put off a `ttl`.
    if observed.has_work() {
        if sidecar.setup.phase != SetupPhase::Failed || observed.ttl().is_none() {
            return Sleep::No;
        }
        if let Some(wait) = until_expiry(observed, status) {
            return Sleep::Later(wait);
        }
    }

    let pause = observed.memory.sleep_question.and_then(|last| observed.now.until(last.asked_at + ASK_AGAIN));
    if let Some(wait) = until_unused_for(observed, status, limit).max(pause) {
        return Sleep::Later(wait);
    }

    let number = observed.seed.number();
    Sleep::Offer(SleepOffer {
        question: SleepQuestion { number, connection: sidecar.connection, asked_at: observed.now.instant },
        idle: limit,
    })
}
