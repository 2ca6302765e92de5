//! What all verbs share: finding the session that a call may reach, and composing its answer.
//!
//! A program hears of an unexpected end once, and before anything that it meant for the old process is typed.

use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::ApiError;
use ptyard_protocol::drive::{Answer, LostSession, Options, Outcome};
use ptyard_protocol::link::{self, SessionPhase};
use tokio::time::{Instant, timeout};

use super::capture::{Capture, Format, format_of};
use super::driver::Driver;
use super::errors;
use super::finished::{Wanted, kept_output};
use super::run::{Reader, Run};
use crate::shell::{End, OutputHold, Session, Shell, Target, describe};

pub struct Call {
    pub shell: Arc<Shell>,
    pub session: Arc<Session>,
    pub driver: Arc<Driver>,
    /// Where the caller asked to read from.
    pub offset: Option<u64>,
    pub format: Format,
    /// The session that was driven before this one, if it was lost.
    pub lost: Option<LostSession>,
    _output: OutputHold,
}

pub enum Reached {
    Session(Call),
    /// Only the record of the session is left, and this is the answer.
    Record(Answer),
}

/// Which session a call is meant for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// It begins something new, so a session that has replaced the last one will do.
    Begin,
    /// It goes on with a process. If that has ended unseen, the caller must hear so before anything is typed.
    Continue,
    /// It acts on whatever process is current, and does not count as driving it.
    Control,
}

impl Call {
    pub async fn new(shell: Arc<Shell>, session: Arc<Session>, options: &Options) -> Result<Self, ApiError> {
        let format = format_of(options)?;
        let _output = session.hold_output().await;
        Ok(Self { shell, driver: session.extension(), session, offset: options.offset, format, lost: None, _output })
    }

    pub async fn reach(shell: Arc<Shell>, options: &Options, intent: Intent) -> Result<Reached, ApiError> {
        format_of(options)?;

        let driven = shell.driven().and_then(|id| shell.find(&id));
        let lost = driven.as_ref().and_then(as_lost);
        let target = match (&options.session_id, driven) {
            (Some(expected), _) => expect_current(&shell, expected)?,
            (None, Some(driven)) if intent == Intent::Continue && ended_by_itself(&driven) => driven,
            (None, _) if intent == Intent::Control => shell.current(),
            (None, _) => shell.upcoming().await,
        };

        match target {
            Target::Live(session) => {
                session.read(|view| view.check_offset(options.offset.unwrap_or(0)))?;
                if intent != Intent::Control {
                    shell.session_driven(&session.id);
                }
                Ok(Reached::Session(Self { lost, ..Self::new(shell, session, options).await? }))
            }
            Target::Past(past) if intent == Intent::Begin && past.exit_code.is_some() => {
                Err(errors::ended(&past.session_id))
            }
            Target::Past(past) => {
                shell.end_reported();
                answer_from_record(past).map(Reached::Record)
            }
        }
    }

    /// A capture that starts where this call should read from.
    pub fn capture(&self) -> Capture {
        self.capture_from(self.offset.unwrap_or(self.driver.cursor()))
    }

    pub fn capture_from(&self, offset: u64) -> Capture {
        self.session.read(|view| Capture::new(view.terminal(), offset, self.format, self.shell.host().budget()))
    }

    /// Where a call that comes back to a run reads from: on from the last call, or where the final answer began.
    pub fn resume_offset(&self, run: &Run) -> u64 {
        self.offset.or(run.reported_from()).unwrap_or(self.driver.cursor())
    }

    /// The answer about the session as a whole. If its process has ended, that is the status.
    pub fn answer(&self, mut capture: Capture, status: Outcome) -> Answer {
        let cwd = self.session.cwd();
        let end = self.session.read(|view| {
            let ring = view.ring();
            capture.read(ring, if view.has_ended() { ring.end() } else { ring.whole_end() });
            view.end().cloned()
        });
        let mut answer = Answer { status, cwd, ..self.report(capture.render(self.format)) };

        if let Some(run) = self.driver.active_run() {
            answer.id = Some(run.id.clone());
            answer.running_ms = millis(run.created.elapsed());
        } else {
            let until = end.as_ref().map_or_else(Instant::now, |end| end.at);
            answer.running_ms = millis(until - self.session.started);
        }
        if let Some(end) = end {
            answer.status = outcome_of(&end);
            answer.exit_code = end.exit_code();
            answer.signal = end.signal();
            self.end_reported();
        }
        answer
    }

    /// A reading of a run's output from `from` on. From now on, that output cannot be evicted under the call.
    pub fn reader(&self, run: &Run, from: u64) -> Reader {
        Reader::new(run, from, self.format, self.shell.host().budget())
    }

    /// Waits for a run, and answers with its output from `from` on.
    pub async fn answer_run(&self, run: &Run, from: u64, patience: Duration) -> Result<Answer, ApiError> {
        self.answer_reader(run, self.reader(run, from), patience).await
    }

    pub async fn answer_reader(&self, run: &Run, reader: Reader, patience: Duration) -> Result<Answer, ApiError> {
        let from = reader.start();
        let output = match run.span() {
            Some(span) if reader.is_too_late() => {
                let wanted = Wanted { span, from, prompt_lines: run.prompt_lines(), format: self.format };
                kept_output(&self.shell, &self.session.id, wanted).await
            }
            _ => self.follow(run, reader, patience).await,
        };
        let cwd = self.session.cwd();
        let answer = Answer { id: Some(run.id.clone()), ..self.report(output) };

        let Some(finished) = run.result().transpose()? else {
            return Ok(Answer { status: Outcome::Running, cwd, running_ms: millis(run.created.elapsed()), ..answer });
        };
        run.result_reported(from);
        self.driver.give_way(self.shell.host().budget());
        if matches!(finished.status, Outcome::Exited | Outcome::Lost) {
            self.end_reported();
        }
        Ok(Answer {
            status: finished.status,
            exit_code: finished.exit_code,
            signal: finished.signal,
            cwd: finished.cwd,
            running_ms: millis(finished.at - run.created),
            ..answer
        })
    }

    /// Returns the run's output once it is over or the time is up.
    async fn follow(&self, run: &Run, mut reader: Reader, patience: Duration) -> Answer {
        let over = self.session.until(|view| {
            run.catch_up(&mut reader, view.terminal());
            run.is_over().then_some(())
        });
        let _ = timeout(patience, over).await;

        let output = self.session.read(|view| run.render(reader, view.terminal()));
        output.unwrap_or_else(|| self.capture_from(self.driver.cursor()).render(self.format))
    }

    /// Moves the driver past this output, and adds what every answer says about the session.
    fn report(&self, output: Answer) -> Answer {
        self.driver.output_reported(output.offset);
        let idle = self.session.read(|view| view.last_output().elapsed());
        Answer { session_id: self.session.id.clone(), idle_ms: millis(idle), ..output }
    }

    fn end_reported(&self) {
        if self.shell.driven().as_ref() == Some(&self.session.id) {
            self.shell.end_reported();
        }
    }
}

pub fn outcome_of(end: &End) -> Outcome {
    if end.exit.is_some() { Outcome::Exited } else { Outcome::Lost }
}

fn ended_by_itself(target: &Target) -> bool {
    match target {
        Target::Live(session) => session.ended_by_itself(),
        Target::Past(past) => !past.stopped,
    }
}

fn as_lost(target: &Target) -> Option<LostSession> {
    match target {
        Target::Past(past) if past.phase == SessionPhase::Lost => {
            Some(LostSession { session_id: past.session_id.clone(), cwd: past.cwd.clone() })
        }
        _ => None,
    }
}

/// The current session, if it is the one that the caller expects.
fn expect_current(shell: &Shell, expected: &str) -> Result<Target, ApiError> {
    let current = shell.current_record().session_id;
    if current == expected {
        return Ok(shell.current());
    }

    let fate = match shell.record_of(expected) {
        Some(past) => describe(&past),
        None => format!("session {expected:?} is unknown"),
    };
    Err(ApiError::new(409, "SessionChanged", format!("{fate}; the shell's session is now {current}")))
}

fn answer_from_record(past: link::Session) -> Result<Answer, ApiError> {
    if past.failure.is_some() {
        return Err(ApiError::conflict(describe(&past)));
    }
    Ok(Answer {
        status: if past.exit_code.is_some() { Outcome::Exited } else { Outcome::Lost },
        exit_code: past.exit_code,
        signal: past.signal,
        cwd: past.cwd,
        session_id: past.session_id,
        running_ms: past.finished_ms.map_or(0, |finished| finished.saturating_sub(past.started_ms).max(0) as u64),
        ..Answer::default()
    })
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}
