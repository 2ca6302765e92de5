//! How the pulls from one pod into the archive have gone, and when the next is due. No I/O and no clock.
//!
//! A new leader knows of none, and so pulls again. That costs little, since a pull skips what the archive has.

use std::time::{Duration, Instant};

use ptyard_archive::CollectError;
use ptyard_cluster::archive;

use crate::backoff::Backoff;
use crate::clock::Now;
use crate::environment::PullResult;

/// The least time before a pull that nothing waits for. A burst of endings then costs one, and a start is not slowed.
const SPACING: Duration = Duration::from_secs(1);
const BEFORE_STOP: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(3));
const WHILE_UNAVAILABLE: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(30));
const AFTER_OTHER_FAILURE: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(300));

/// What a pull is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    /// A hash of all that had ended when it began.
    pub endings: u64,
    /// Whether the pod's deletion waits for it.
    pub is_last: bool,
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub mark: Mark,
    pub result: PullResult,
    /// This one included.
    pub failures_in_a_row: usize,
    /// The last of those that share a back-off. After a long outage, a first failure of another kind waits little.
    failures_alike: usize,
}

#[derive(PartialEq, Eq)]
enum Retry {
    BeforeStop,
    WhileUnavailable,
    AfterOtherFailure,
}

impl Finished {
    fn retry(&self) -> Option<Retry> {
        match self.result.as_ref().err()? {
            _ if self.mark.is_last => Some(Retry::BeforeStop),
            CollectError::Archive(archive::Error::Unavailable(_) | archive::Error::Full(_))
            | CollectError::Unfinished(_) => Some(Retry::WhileUnavailable),
            _ => Some(Retry::AfterOtherFailure),
        }
    }

    /// The time before another try, if it failed.
    fn pause(&self) -> Option<Duration> {
        let backoff = match self.retry()? {
            Retry::BeforeStop => BEFORE_STOP,
            Retry::WhileUnavailable => WHILE_UNAVAILABLE,
            Retry::AfterOtherFailure => AFTER_OTHER_FAILURE,
        };
        Some(backoff.delay(self.failures_alike - 1))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    /// The archive has it all, or a pull is running whose end brings a reconcile.
    No,
    After(Duration),
    Now,
}

#[derive(Debug, Clone)]
pub struct Pulls {
    running: Option<Mark>,
    latest: Option<Finished>,
    quiet_since: Instant,
}

impl Pulls {
    pub fn new(now: Instant) -> Self {
        Self { running: None, latest: None, quiet_since: now }
    }

    /// It takes the place of any that is running.
    pub fn started(&mut self, mark: Mark) {
        self.running = Some(mark);
    }

    pub fn finished(&mut self, result: PullResult, now: Instant) {
        let Some(mark) = self.running.take() else { return };
        let earlier = self.latest.as_ref().filter(|latest| latest.mark.is_last == mark.is_last);
        let mut finished = Finished { mark, result, failures_in_a_row: 0, failures_alike: 0 };

        if finished.result.is_err() {
            let alike = earlier.filter(|earlier| earlier.retry() == finished.retry());
            finished.failures_in_a_row = earlier.map_or(0, |earlier| earlier.failures_in_a_row) + 1;
            finished.failures_alike = alike.map_or(0, |alike| alike.failures_alike) + 1;
        }
        self.latest = Some(finished);
        self.quiet_since = now;
    }

    pub fn latest(&self) -> Option<&Finished> {
        self.latest.as_ref()
    }

    pub fn has_copied(&self, mark: Mark) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.mark == mark && latest.result.is_ok())
    }

    pub fn due(&self, mark: Mark, now: Now) -> Due {
        let may_replace = |running: Mark| mark.is_last && !running.is_last;
        if self.has_copied(mark) || self.running.is_some_and(|running| !may_replace(running)) {
            return Due::No;
        }

        match now.until(self.quiet_since + self.pause_before(mark)) {
            Some(wait) => Due::After(wait),
            None => Due::Now,
        }
    }

    fn pause_before(&self, mark: Mark) -> Duration {
        let earlier = self.latest.as_ref().filter(|latest| latest.mark.is_last == mark.is_last);
        match earlier.and_then(Finished::pause) {
            Some(pause) => pause,
            None if mark.is_last => Duration::ZERO,
            None => SPACING,
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    const FIRST: Mark = Mark { endings: 1, is_last: false };
    const SECOND: Mark = Mark { endings: 2, is_last: false };
    const LAST: Mark = Mark { endings: 2, is_last: true };

    fn down() -> PullResult {
        Err(archive::Error::Unavailable("refused".into()).into())
    }

    #[test]
    fn a_pull_is_due_for_what_is_new_and_the_last_waits_for_no_other() {
        let now = Now { wall: Timestamp::UNIX_EPOCH, instant: Instant::now() };
        let after = |history: &[(Mark, PullResult)]| {
            let mut pulls = Pulls::new(now.instant);
            for (mark, result) in history {
                pulls.started(*mark);
                pulls.finished(result.clone(), now.instant);
            }
            pulls
        };
        let running = |mark| {
            let mut pulls = after(&[]);
            pulls.started(mark);
            pulls
        };
        let failing = || after(&vec![(FIRST, down()); 10]);
        let mut failing_otherwise = failing();
        failing_otherwise.started(FIRST);
        failing_otherwise.finished(Err(CollectError::SidecarUnreachable("reset".into())), now.instant);

        let cases = [
            ("nothing is new", after(&[(FIRST, Ok(()))]), FIRST, Due::No),
            ("something is", after(&[(FIRST, Ok(()))]), SECOND, Due::After(SPACING)),
            ("one is running", running(FIRST), SECOND, Due::No),
            ("the last replaces it", running(FIRST), LAST, Due::Now),
            ("the last is running", running(LAST), LAST, Due::No),
            ("news does not shorten a back-off", failing(), SECOND, Due::After(Duration::from_secs(30))),
            ("another kind of failure does", failing_otherwise, SECOND, Due::After(Duration::from_secs(1))),
            ("a stop does", failing(), LAST, Due::Now),
            ("the last has failed", after(&[(LAST, down())]), LAST, Due::After(Duration::from_millis(200))),
        ];
        for (name, pulls, mark, expected) in cases {
            assert_eq!(pulls.due(mark, now), expected, "{name}");
        }
    }
}
