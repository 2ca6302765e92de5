//! Typing at an interactive program and waiting for what it answers, as `send` and `step` do.
//!
//! Quiet is never reported as finished. [`Wait`] decides when to answer, with time as an argument.

use std::time::Duration;

use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::{ApiError, limits};
use regex_lite::Regex;
use tokio::time::{Instant, timeout, timeout_at};

use super::call::Call;
use super::matcher::Matcher;
use crate::shell::Session;

/// The kernel drops the rest of a longer line when a program has no line editor.
const CANONICAL_LINE: usize = 4095;
/// How long input waits for room in the queue.
const INPUT_WAIT: Duration = Duration::from_secs(10);

/// What ends the wait before its time is up.
pub enum Until {
    Nothing,
    Quiet(Duration),
    Match(Regex),
}

/// Types `input`, if any, and collects output. The end of the process or of a run in progress also ends the wait.
pub async fn exchange(call: &Call, input: Option<&str>, until: Until, patience: Duration) -> Result<Answer, ApiError> {
    let session = &call.session;
    let run = call.driver.active_run();
    let mut capture = call.capture();
    let from = capture.offset();

    let typed_at = session.read(|view| view.ring().end());
    if let Some(input) = input {
        type_in(session, input).await?;
    }
    let match_from = if input.is_some() { typed_at } else { from };
    let mut matcher = session.read(|view| Matcher::new(view.terminal(), match_from, input));

    let wait = Wait { until, began: Instant::now(), patience };
    let mut changed = session.subscribe();
    loop {
        let seen = session.read(|view| {
            let ring = view.ring();
            capture.read(ring, ring.whole_end());
            Seen {
                matched: matches!(&wait.until, Until::Match(pattern) if matcher.finds(pattern, view.terminal())),
                ended: view.has_ended(),
                last_output: (input.is_none() || ring.end() > typed_at).then_some(view.last_output()),
            }
        });

        if !seen.matched
            && let Some(run) = &run
            && let Some(Ok(_)) = run.result()
        {
            return call.answer_run(run, from, Duration::ZERO).await;
        }
        match wait.decide(&seen, Instant::now(), || session.is_busy()) {
            Decision::Answer(status) => return Ok(call.answer(capture, status)),
            Decision::WaitUntil(time) => {
                let _ = timeout_at(time, changed.changed()).await;
            }
        }
    }
}

async fn type_in(session: &Session, input: &str) -> Result<(), ApiError> {
    if input.len() > limits::INPUT_MESSAGE {
        return Err(ApiError::too_large(format!("text is longer than {} bytes", limits::INPUT_MESSAGE)));
    }
    let has_long_line = input.split(['\r', '\n', '\x04']).any(|line| line.len() > CANONICAL_LINE);
    if has_long_line && session.is_canonical() {
        let message =
            format!("the program reads whole lines, and the terminal would cut one longer than {CANONICAL_LINE} bytes");
        return Err(ApiError::bad_request(message));
    }

    timeout(INPUT_WAIT, session.type_in(input.as_bytes())).await.map_err(|_| {
        ApiError::conflict("the program has not read earlier input and the queue is full; nothing was typed")
    })
}

struct Wait {
    until: Until,
    began: Instant,
    patience: Duration,
}

#[derive(Default)]
struct Seen {
    matched: bool,
    ended: bool,
    /// `None` until the first byte after the input, since a pause is timed from there.
    last_output: Option<Instant>,
}

#[derive(Debug, PartialEq)]
enum Decision {
    /// If the session has ended, the answer says that instead.
    Answer(Outcome),
    /// Look again then, or sooner if the session changes.
    WaitUntil(Instant),
}

impl Wait {
    fn decide(&self, seen: &Seen, now: Instant, is_busy: impl FnOnce() -> bool) -> Decision {
        if seen.matched {
            return Decision::Answer(Outcome::Matched);
        }

        let quiet_at = match (&self.until, seen.last_output) {
            (Until::Quiet(quiet), Some(last_output)) => Some(last_output.max(self.began) + *quiet),
            _ => None,
        };
        if seen.ended || quiet_at.is_some_and(|at| now >= at) {
            return Decision::Answer(Outcome::Quiet);
        }

        let deadline = self.began + self.patience;
        if now < deadline {
            return Decision::WaitUntil(quiet_at.unwrap_or(deadline).min(deadline));
        }
        Decision::Answer(match self.until {
            Until::Nothing if is_busy() => Outcome::Running,
            Until::Nothing => Outcome::Quiet,
            Until::Quiet(_) if quiet_at.is_none() => Outcome::Quiet,
            Until::Quiet(_) | Until::Match(_) => Outcome::TimedOut,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Answer, WaitUntil};
    use super::*;

    #[test]
    fn a_step_answers_at_a_pause_a_match_or_its_deadline() {
        let began = Instant::now();
        let at = |millis| began + Duration::from_millis(millis);
        let quiet = || Until::Quiet(Duration::from_millis(500));
        let pattern = || Until::Match(Regex::new("x").unwrap());
        let printed = |millis| Seen { last_output: Some(at(millis)), ..Seen::default() };

        for (case, until, seen, now, expected) in [
            ("no reply yet", quiet(), Seen::default(), 600, WaitUntil(at(2000))),
            ("no reply at all", quiet(), Seen::default(), 2000, Answer(Outcome::Quiet)),
            ("a short pause", quiet(), printed(300), 600, WaitUntil(at(800))),
            ("a long pause", quiet(), printed(300), 800, Answer(Outcome::Quiet)),
            ("a late reply", quiet(), printed(1900), 1900, WaitUntil(at(2000))),
            ("no pause", quiet(), printed(1900), 2000, Answer(Outcome::TimedOut)),
            ("a pause and no match", pattern(), printed(0), 1000, WaitUntil(at(2000))),
            ("no match", pattern(), printed(0), 2000, Answer(Outcome::TimedOut)),
            ("a match", pattern(), Seen { matched: true, ..printed(0) }, 1, Answer(Outcome::Matched)),
            ("an end", pattern(), Seen { ended: true, ..printed(0) }, 1, Answer(Outcome::Quiet)),
        ] {
            let wait = Wait { until, began, patience: Duration::from_secs(2) };
            assert_eq!(wait.decide(&seen, at(now), || true), expected, "for {case}");
        }
    }

    #[test]
    fn a_send_says_whether_the_program_goes_on() {
        let now = Instant::now();
        let wait = Wait { until: Until::Nothing, began: now, patience: Duration::ZERO };

        assert_eq!(wait.decide(&Seen::default(), now, || true), Answer(Outcome::Running));
        assert_eq!(wait.decide(&Seen::default(), now, || false), Answer(Outcome::Quiet));
    }
}
