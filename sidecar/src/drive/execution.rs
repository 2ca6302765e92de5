//! The life of one run: wait for the prompt, type one line, follow the command to its end.
//!
//! It is a task of its own, so a caller that goes away changes nothing. An id that the caller chose is on the volume
//! before the command starts, and whatever happens, the run ends with a result and other input is let in again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use ptyard_protocol::ApiError;
use ptyard_protocol::drive::Outcome;
use ptyard_protocol::records::Span;
use ptyard_records::RunRecord;
use tokio::time::{Instant, sleep, timeout};

use super::call::outcome_of;
use super::capture::Format;
use super::driver::{Driver, Interval};
use super::errors::{self, NOT_RUN};
use super::pause::Pause;
use super::prompt::{self, PromptWatch, STARTUP};
use super::run::{Finished, Run};
use super::script::{self, Checkpoint, Script};
use crate::descriptors;
use crate::process::Child;
use crate::shell::{Dialect, End, Foreground, Session, Shell, Substitution};
use crate::store::RunsError;

/// How long the echo of a typed line is held back, and so how long other input waits.
const ECHO_WAIT: Duration = Duration::from_millis(300);
/// How long a typed line may go unheeded before it is typed again, and how often it is typed.
const RETYPE_AFTER: Duration = Duration::from_secs(2);
const ATTEMPTS: usize = 3;
/// How long a shell gets to draw its next prompt.
const PROMPT_WAIT: Duration = Duration::from_secs(2);
/// The least time between two looks for an abandoned command, however fast output comes.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);
/// How long a result is held back for the ledger. After that, the write goes on behind the answer.
const RECORD_WAIT: Duration = Duration::from_secs(1);
/// How much of a command viewers are shown.
const SHOWN_COMMAND: usize = 2048;
/// Ctrl-E and Ctrl-U, which clear a line that an interrupt did not.
const CLEAR_LINE: &str = "\x05\x15";
/// The exit code of a command that was interrupted.
pub const INTERRUPTED: i32 = 130;

pub struct Execution {
    pub shell: Arc<Shell>,
    pub session: Arc<Session>,
    pub driver: Arc<Driver>,
    pub run: Arc<Run>,
    pub command: String,
    /// How much of the output the run keeps.
    pub format: Format,
    /// Whether the caller chose the id, so that it must outlast a crash.
    pub durable: bool,
}

/// How far a run that has not begun has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Preparing,
    /// Its id is on the volume, or may yet get there.
    Recording,
}

/// The two lines that may be typed for a run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Start,
    /// Only where the shell abandoned the wrapper.
    Finish,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CommandEnd {
    /// The shell reached the wrapper's final checkpoint.
    Returned,
    /// The shell went back to its prompt without doing so.
    Abandoned,
}

impl Execution {
    pub fn spawn(self) {
        self.session.run_accepted();
        if self.driver.claim_watch() {
            tokio::spawn(release_at_end(self.session.child.clone(), self.driver.clone()));
        }
        tokio::spawn(self.execute());
    }

    async fn execute(self) {
        let _command_memory = self.shell.host().budget().reserve(self.command.len());
        let mut progress = Progress::Preparing;
        let result = tokio::select! {
            biased;
            end = self.session.ended() => self.cut_short(&end),
            exit_code = self.run_command(&mut progress) => exit_code.and_then(|code| self.completed(code)),
        };
        let result = result.map(|finished| Finished { cwd: self.session.cwd(), ..finished });
        self.session.release_input(None);

        if !self.run.has_begun() {
            self.driver.run_withdrawn(&self.run);
            if progress == Progress::Recording {
                self.shell.runs().withdraw(self.run.id.clone(), self.session.id.clone());
            }
        } else if let Ok(finished) = &result {
            self.record_end(finished).await;
        }
        self.run.finished(result);
        self.session.run_ended();
    }

    fn completed(&self, exit_code: Option<i32>) -> Result<Finished, ApiError> {
        match (self.run.interruption(), exit_code) {
            (Some(status), _) => Ok(Finished::now(status, Some(INTERRUPTED))),
            (None, Some(_)) => Ok(Finished::now(Outcome::Completed, exit_code)),
            (None, None) => Err(ApiError::internal(
                "the command was run, but the shell could not make the file that holds its exit code; \
                 the shell's log has its output",
            )),
        }
    }

    /// The result where the session ended first.
    fn cut_short(&self, end: &End) -> Result<Finished, ApiError> {
        // The session's exit code must not pass for that of a command which never ran.
        if !self.run.has_begun() {
            return Err(errors::ended(&self.session.id));
        }
        self.collect_output();
        Ok(Finished { signal: end.signal(), ..Finished::now(outcome_of(end), end.exit_code()) })
    }

    /// Returns the command's exit code.
    async fn run_command(&self, progress: &mut Progress) -> Result<Option<i32>, ApiError> {
        let host = self.shell.host();
        let Some(dialect) = self.wait_for_prompt().await? else { return Ok(None) };
        if !script::fits_in(self.session.child.pid) {
            return Err(errors::shell_cannot_open_files());
        }
        let script = Script::write(host, self.session.child.pid, dialect, &self.command)
            .map_err(|error| errors::script(&error))?;
        descriptors::check(NOT_RUN)?;
        self.note_earlier_output();
        self.type_line(&script, Line::Start).await?;

        // The shell now waits at the first checkpoint, and has not read the command yet.
        script.disarm();
        let armed = self.arm(&script, progress).await;
        if armed.is_ok() {
            self.session.read(|view| self.run.began(view.terminal(), self.format, host.budget()));
        }
        let _begin_gate = script.begin.release().await;

        let end = self.follow(&script).await;
        if end == CommandEnd::Abandoned {
            self.run.abandoned();
            self.type_line(&script, Line::Finish).await?;
        }
        let exit_code = script.exit_code();
        self.driver.final_checkpoint_released(script.end.release().await);
        if end == CommandEnd::Abandoned {
            self.measure_prompt().await;
        }

        armed?;
        Ok(exit_code)
    }

    /// Records the id, and only then gives the shell the command. After a cancel, the shell runs an empty one.
    async fn arm(&self, script: &Script, progress: &mut Progress) -> Result<(), ApiError> {
        if self.durable {
            *progress = Progress::Recording;
            let start = self.session.read(|view| view.ring().end());
            let record = self.record(Outcome::Lost, Some(Span { start, end: Span::OPEN_END }));
            let runs = self.shell.runs();
            let refusal = |error: RunsError| error.refusal(runs, NOT_RUN);
            runs.record(record).await.map_err(refusal)?;

            // Across a reset, a call and its retry can both be waiting for a prompt, each in its own session.
            let recorded = runs.find(&self.run.id).await.map_err(refusal)?;
            if recorded.is_some_and(|run| run.session_id != self.session.id) {
                let message = format!("this id has begun in another session, so {NOT_RUN}; repeat the call to join it");
                return Err(ApiError::conflict(message));
            }
        }

        if self.run.interruption().is_none() {
            script.arm().map_err(|error| errors::script(&error))?;
        }
        Ok(())
    }

    /// Waits until the shell can take a command. `None` if the run was cancelled first.
    async fn wait_for_prompt(&self) -> Result<Option<Dialect>, ApiError> {
        let began = Instant::now();
        let mut watch = PromptWatch::default();
        let mut pause = Pause::new(&self.session);

        while self.run.interruption().is_none() {
            descriptors::check(NOT_RUN)?;
            let since_typed = self.session.last_typed().map(|at| at.elapsed());
            if let Some(foreground) = watch.foreground(&self.session)
                && let Some(dialect) = prompt::readiness(foreground, began.elapsed(), since_typed)?
            {
                return Ok(Some(dialect));
            }
            pause.wait().await;
        }
        Ok(None)
    }

    fn note_earlier_output(&self) {
        let interval = if self.session.last_typed().is_some() { Interval::TypedIn } else { Interval::Untouched };
        let text = self.session.read(|view| self.driver.prompt_reached(view.terminal(), interval));
        self.run.earlier_output_found(text);
    }

    /// Types a line until the shell reaches its checkpoint. Viewers see the command, or nothing, in its place.
    async fn type_line(&self, script: &Script, line: Line) -> Result<(), ApiError> {
        let session = &self.session;
        let (typed, checkpoint) = match line {
            Line::Start => (script.start_line(), &script.begin),
            Line::Finish => (script.finish_line(), &script.end),
        };
        let shown = if line == Line::Start { for_viewers(&self.command) } else { String::new() };

        for attempt in 0..ATTEMPTS {
            let is_retry = attempt > 0;
            let others_typed = session.reserve_input();
            let may_hold_text = others_typed || is_retry;
            // A failed command's status must reach the finish line, and an interrupt would replace it.
            if may_hold_text && line == Line::Start {
                self.discard_half_typed_line().await;
            }
            // A line that was swallowed, or a line editor, shows that reading lines is not this shell's prompt.
            if is_retry || !session.is_canonical() {
                session.plain_prompt_disproved();
            }

            // The space keeps the line out of the shell's history.
            let clear = if may_hold_text { CLEAR_LINE } else { "" };
            session.type_hidden(format!("{clear} {typed}\n").as_bytes());
            let reached_at_once = timeout(ECHO_WAIT, checkpoint.reached()).await.is_ok();
            session.release_input(Some(Substitution { typed: &typed, shown: &shown }));

            if reached_at_once || self.is_reached_late(script, checkpoint, line).await? {
                session.drain();
                return Ok(());
            }
        }

        let consequence = if line == Line::Start { NOT_RUN } else { "the command's end is unknown" };
        let message = format!("the shell does not act on what is typed at its prompt, so {consequence}; reset it");
        Err(ApiError::new(409, "Unresponsive", message))
    }

    /// Waits while a busy shell has the line in its queue. One that reads and does not act has swallowed it.
    async fn is_reached_late(&self, script: &Script, checkpoint: &Checkpoint, line: Line) -> Result<bool, ApiError> {
        while timeout(RETYPE_AFTER, checkpoint.reached()).await.is_err() {
            // It has passed the first checkpoint by, and with it the command, which was not in place.
            if line == Line::Start && script.end.reached().now_or_never().is_some() {
                return Err(errors::shell_cannot_open_files());
            }
            if matches!(self.session.foreground(), Some(Foreground::Prompt(_) | Foreground::Reading(_))) {
                return Ok(false);
            }
            if line == Line::Start && self.run.created.elapsed() > 2 * STARTUP {
                return Err(errors::busy("something that does not read its input"));
            }
        }
        Ok(true)
    }

    /// Makes the shell drop what a person has half typed, even over several lines, as Ctrl-C does.
    async fn discard_half_typed_line(&self) {
        let session = &self.session;
        session.discard_input();
        let before = session.read(|view| view.ring().end());
        session.interrupt();

        let reaction = session.until(|view| (view.ring().end() > before).then_some(()));
        let _ = timeout(ECHO_WAIT, reaction).await;
        let _ = timeout(PROMPT_WAIT, self.back_at_prompt()).await;
    }

    async fn back_at_prompt(&self) {
        let mut pause = Pause::new(&self.session);
        while !matches!(self.session.foreground(), Some(Foreground::Prompt(_))) {
            pause.wait().await;
        }
    }

    /// Collects output until the command is over.
    async fn follow(&self, script: &Script) -> CommandEnd {
        let end = tokio::select! {
            biased;
            () = script.end.reached() => CommandEnd::Returned,
            () = self.wrapper_abandoned(script) => CommandEnd::Abandoned,
            never = self.keep_collecting() => match never {},
        };
        self.session.command_ended();
        self.collect_output();
        end
    }

    async fn keep_collecting(&self) -> Infallible {
        let collect = self.session.until(|view| {
            self.run.output_arrived(view.ring());
            None
        });
        collect.await
    }

    fn collect_output(&self) {
        self.session.read(|view| self.run.output_arrived(view.ring()));
    }

    /// Returns once the shell is at its prompt, and no longer inside the command.
    async fn wrapper_abandoned(&self, script: &Script) {
        let session = &self.session;
        let mut pause = Pause::new(session);
        let mut watch = PromptWatch::default();
        loop {
            sleep(LOOK_INTERVAL).await;
            let has_job = matches!(session.foreground(), Some(Foreground::Job(_)));
            let in_command = has_job || script.is_running_in(session.child.pid);
            if !in_command && matches!(watch.foreground(session), Some(Foreground::Prompt(_))) {
                return;
            }
            pause.wait().await;
        }
    }

    /// An abandoned run's output ends in a prompt. The next prompt shows how many lines that has.
    async fn measure_prompt(&self) {
        let from = self.session.read(|view| view.ring().end());
        let _ = timeout(PROMPT_WAIT, self.back_at_prompt()).await;
        self.session.drain();

        let prompt = self.session.read(|view| view.ring().read(from, u64::MAX));
        self.run.prompt_measured(memchr::memchr_iter(b'\n', &prompt).count());
    }

    /// If this fails, the record still says that the run was begun, which is what keeps it from running twice.
    async fn record_end(&self, finished: &Finished) {
        if self.durable {
            let record = RunRecord { exit_code: finished.exit_code, ..self.record(finished.status, self.run.span()) };
            let _ = timeout(RECORD_WAIT, self.shell.runs().record(record)).await;
        }
    }

    fn record(&self, status: Outcome, output: Option<Span>) -> RunRecord {
        RunRecord {
            id: self.run.id.clone(),
            session_id: self.session.id.clone(),
            status,
            exit_code: None,
            output,
            prompt_lines: self.run.prompt_lines(),
        }
    }
}

/// Waits on the process and not on the session, whose every byte of output would wake it.
async fn release_at_end(child: Child, driver: Arc<Driver>) {
    child.exited().await;
    if let Some(run) = driver.active_run() {
        run.until(Run::is_over).await;
    }
    driver.session_ended();
}

/// A command as viewers see it: text that cannot act on their terminals.
fn for_viewers(command: &str) -> String {
    let text = command.trim_end();
    let cut = text.floor_char_boundary(SHOWN_COMMAND);
    let ending = if cut < text.len() { " …" } else { " " };

    let visible = text[..cut].replace(|ch: char| ch.is_control() && ch != '\n' && ch != '\t', "\u{fffd}");
    visible.replace('\n', "\r\n") + ending
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn viewers_see_a_harmless_and_bounded_command() {
        assert_eq!(for_viewers("a\x1b[2J\tb\nc\n"), "a\u{fffd}[2J\tb\r\nc ");
        assert_eq!(for_viewers(&"世".repeat(1000)), "世".repeat(SHOWN_COMMAND / 3) + " …");
    }
}
