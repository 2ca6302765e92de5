//! Typing at an interactive program and waiting for what it answers. Quiet is never reported as finished.

use std::time::Duration;

use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::{ApiError, limits};
use regex_lite::{Regex, RegexBuilder};
use tokio::time::{Instant, sleep_until, timeout};

use super::call::Call;
use ptyard_terminal::Terminal;
use ptyard_terminal::text::Cleaner;

/// The kernel drops the rest of a longer line when a program has no line editor.
const CANONICAL_LINE: usize = 4095;
/// How long input waits for room in the queue.
const INPUT_WAIT: Duration = Duration::from_secs(10);
/// How much earlier text a match can span.
const MATCH_WINDOW: usize = 16 * 1024;
const COMPILED_PATTERN: usize = 256 * 1024;

/// What ends the wait before its time is up.
pub enum Until {
    Nothing,
    Quiet(Duration),
    Match(Regex),
}

pub fn pattern(text: &str) -> Result<Regex, ApiError> {
    if text.len() > limits::PATTERN {
        return Err(ApiError::bad_request(format!("until is longer than {} bytes", limits::PATTERN)));
    }
    let pattern = RegexBuilder::new(text).multi_line(true).size_limit(COMPILED_PATTERN).build();
    pattern.map_err(|error| ApiError::bad_request(format!("until is not a valid regular expression: {error}")))
}

/// Types `input`, if any, and collects output. The end of the process or of a run in progress also ends the wait.
pub async fn exchange(call: &Call, input: Option<&str>, until: Until, patience: Duration) -> Result<Answer, ApiError> {
    let (session, mut capture) = (&call.session, call.capture());
    let from = capture.offset;
    let (run, before) = {
        let state = session.lock();
        (state.driver.active(), state.terminal.ring().end())
    };
    if let Some(input) = input {
        type_in(call, input).await?;
    }
    let began = Instant::now();
    let mut matcher = Matcher::new(&session.lock().terminal, if input.is_some() { before } else { from }, input);
    let mut changed = session.subscribe();
    let status = loop {
        let (ended, quiet_at) = {
            let state = session.lock();
            let ring = state.terminal.ring();
            capture.read(ring, ring.whole_end());
            if matches!(&until, Until::Match(pattern) if matcher.finds(pattern, &state.terminal)) {
                break Outcome::Matched;
            }
            let answered = input.is_none() || ring.end() > before;
            let quiet_at = match until {
                Until::Quiet(quiet) if answered => Some(state.last_output.max(began) + quiet),
                _ => None,
            };
            (state.end.is_some(), quiet_at)
        };
        if let Some(run) = run.as_ref().filter(|run| run.lock().result.as_ref().is_some_and(Result::is_ok)) {
            return call.answer_run(run, from, Duration::ZERO).await;
        }
        let (now, deadline) = (Instant::now(), began + patience);
        if ended || quiet_at.is_some_and(|at| now >= at) {
            break Outcome::Quiet;
        }
        if now >= deadline {
            break match until {
                Until::Nothing if session.is_busy() => Outcome::Running,
                Until::Nothing => Outcome::Quiet,
                Until::Quiet(_) if quiet_at.is_none() => Outcome::Quiet,
                _ => Outcome::TimedOut,
            };
        }
        tokio::select! {
            _ = changed.changed() => {}
            () = sleep_until(quiet_at.map_or(deadline, |at| at.min(deadline))) => {}
        }
    };
    Ok(call.answer(capture, status))
}

async fn type_in(call: &Call, input: &str) -> Result<(), ApiError> {
    if input.len() > limits::INPUT_MESSAGE {
        return Err(ApiError::too_large(format!("text is longer than {} bytes", limits::INPUT_MESSAGE)));
    }
    if input.split(['\r', '\n', '\x04']).any(|line| line.len() > CANONICAL_LINE) && call.session.is_canonical() {
        let message =
            format!("the program reads whole lines, and the terminal would cut one longer than {CANONICAL_LINE} bytes");
        return Err(ApiError::bad_request(message));
    }
    timeout(INPUT_WAIT, call.session.type_in(input.as_bytes(), |_| true)).await.map_err(|_| {
        ApiError::conflict("the program has not read earlier input and the queue is full; nothing was typed")
    })
}

/// Looks for a pattern in the text that follows the input and its echo.
struct Matcher {
    offset: u64,
    cleaner: Cleaner,
    settled: String,
    /// The input, until its echo has passed or failed to come.
    echo: Option<String>,
}

impl Matcher {
    fn new(terminal: &Terminal, offset: u64, input: Option<&str>) -> Self {
        let echo = input.map(|input| input.replace('\r', "\n"));
        Self { offset, cleaner: Cleaner::new(terminal.size().cols, 0), settled: String::new(), echo }
    }

    fn finds(&mut self, pattern: &Regex, terminal: &Terminal) -> bool {
        let ring = terminal.ring();
        self.settled.drain(..self.settled.floor_char_boundary(self.settled.len().saturating_sub(MATCH_WINDOW)));
        ring.slices(self.offset, ring.end()).iter().for_each(|bytes| self.cleaner.feed(bytes, &mut self.settled));
        self.offset = ring.end();
        // Each line of input comes back as one line, perhaps behind a prompt.
        while let Some(echo) = self.echo.take().filter(|echo| !echo.is_empty()) {
            let (typed, rest) = echo.split_once('\n').unwrap_or((&echo, ""));
            match self.settled.split_once('\n') {
                Some((line, _))
                    if line.trim_end().ends_with(typed.trim_end()) && (line.is_empty() || !typed.is_empty()) =>
                {
                    self.settled.drain(..=line.len());
                    self.echo = Some(rest.into());
                }
                Some(_) => {}
                None => {
                    let open = self.cleaner.open();
                    let echoing = typed.starts_with(&open) || (!typed.is_empty() && open.ends_with(typed));
                    self.echo = Some(echo);
                    return !echoing && pattern.is_match(&open);
                }
            }
        }
        pattern.is_match(&format!("{}{}", self.settled, self.cleaner.open()))
    }
}

#[test]
fn a_pattern_does_not_match_the_echo_of_the_input() {
    let (mut terminal, done) = (Terminal::new(Default::default()), pattern("done").unwrap());
    let mut matcher = Matcher::new(&terminal, 0, Some("print('done')\r"));
    for (printed, found) in [("print('done", false), ("')\r\n", false), ("do", false), ("ne\r\n", true)] {
        terminal.print(printed.as_bytes(), &mut Vec::new());
        assert_eq!(matcher.finds(&done, &terminal), found, "after {printed:?}");
    }
}
