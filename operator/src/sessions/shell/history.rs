//! A Shell's earlier sessions, and the back-off that follows from them. It is all in status, so it survives a crash.

use std::time::Duration;

use ptyard_api::{PreviousSession, Reason, ShellPhase, ShellStatus};
use ptyard_protocol::limits;

use super::progress::ending;
use crate::backoff::Backoff;
use crate::clock::{Now, STORED_PRECISION};

/// A session that ends sooner counts towards the back-off.
const HEALTHY_SECONDS: i64 = 10;
const RESTART: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(300));

/// Clears the current session from the status, and keeps it in `previous` if there was one.
pub fn retire(status: &mut ShellStatus) {
    if let Some(session) = ended_session(status) {
        status.previous.insert(0, session);
        status.previous.truncate(limits::PREVIOUS_SESSIONS);
        status.restarts = status.restarts.map(|restarts| restarts.saturating_add(1));
    }

    let ShellStatus { observed_generation, ordinal, restarted_at, previous, restarts, .. } = std::mem::take(status);
    *status = ShellStatus { observed_generation, ordinal, restarted_at, previous, restarts, ..ShellStatus::default() };
}

/// What is left of the back-off. The first short session restarts at once, the next after a second, and so on.
pub fn restart_delay(status: &ShellStatus, now: Now) -> Option<Duration> {
    let current = ended_session(status)?;
    let short_in_a_row = std::iter::once(&current).chain(&status.previous).take_while(|it| was_short(it)).count();
    let delay = RESTART.delay(short_in_a_row.checked_sub(2)?);
    now.remaining(current.finished_at.as_ref()?, delay + STORED_PRECISION)
}

/// Whether it ended soon, and by its own doing.
fn was_short(session: &PreviousSession) -> bool {
    let was_stopped = session.reason.as_deref().map(Reason::from) == Some(Reason::Stopped);
    let seconds = match (&session.started_at, &session.finished_at) {
        (Some(started), Some(finished)) => finished.0.as_second() - started.0.as_second(),
        _ => 0,
    };
    session.phase != ShellPhase::Lost && !was_stopped && seconds < HEALTHY_SECONDS
}

fn ended_session(status: &ShellStatus) -> Option<PreviousSession> {
    Some(PreviousSession {
        session_id: status.session_id.clone()?,
        phase: ending(status)?,
        exit_code: status.exit_code,
        signal: status.signal.clone(),
        reason: status.reason.clone(),
        cwd: status.cwd.clone(),
        started_at: status.started_at.clone(),
        finished_at: status.finished_at.clone(),
    })
}
