//! What all verbs share: finding the session that a call may reach, and composing its answer.

use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::drive::{Answer, LostSession, Options, Outcome};
use ptyard_protocol::link::{self, SessionPhase};
use ptyard_protocol::{ApiError, limits};
use tokio::time::{Instant, timeout};

use super::capture::Capture;
use super::run::Run;
use crate::shell::{Session, Shell, State, Target, describe};
use ptyard_terminal::Ring;

pub struct Call {
    pub shell: Arc<Shell>,
    pub session: Arc<Session>,
    pub options: Options,
    pub limit: usize,
    /// The session that this driver used before, if it was lost.
    pub lost: Option<LostSession>,
}

/// A session to act on, or the answer that there is none.
pub enum Reached {
    Session(Call),
    Nothing(Answer),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// The call begins something new, so a session that has replaced the last one will do.
    Fresh,
    /// The call goes on with a process. If that has ended unseen, the caller must hear so before anything is typed.
    Same,
    /// The call is about whatever process is current.
    Current,
}

pub fn check_offset(offset: u64, ring: &Ring) -> Result<u64, ApiError> {
    if offset > ring.end() {
        return Err(ApiError::bad_request(format!(
            "offset {offset} is beyond the session's output, which ends at {}",
            ring.end()
        )));
    }
    Ok(offset)
}

pub async fn reach(shell: Arc<Shell>, options: Options, aim: Aim) -> Result<Reached, ApiError> {
    if options.max_bytes.is_some_and(|limit| !(1..=limits::OUTPUT).contains(&limit)) {
        return Err(ApiError::bad_request(format!("maxBytes must be 1 to {}", limits::OUTPUT)));
    }
    let driven = shell.driven().and_then(|id| shell.find(&id));
    let unseen_end = match &driven {
        Some(Target::Live(session)) => {
            let state = session.lock();
            state.end.is_some() && !state.stopped
        }
        Some(Target::Past(past)) => !past.stopped,
        None => false,
    };
    let lost = match &driven {
        Some(Target::Past(past)) if past.phase == SessionPhase::Lost => {
            Some(LostSession { session_id: past.session_id.clone(), cwd: past.cwd.clone() })
        }
        _ => None,
    };
    let target = match (&options.session_id, driven) {
        (Some(wanted), _) => expect(&shell, wanted)?,
        (None, Some(ended)) if aim == Aim::Same && unseen_end => ended,
        (None, _) if aim == Aim::Current => shell.current(),
        (None, _) => shell.upcoming().await,
    };
    match target {
        Target::Live(session) => {
            check_offset(options.offset.unwrap_or(0), session.lock().terminal.ring())?;
            if aim != Aim::Current {
                shell.set_driven(Some(&session.id));
            }
            Ok(Reached::Session(Call { lost, ..Call::new(shell, session, options) }))
        }
        Target::Past(past) if aim == Aim::Fresh && past.exit_code.is_some() => {
            Err(super::execute::not_run(&past.session_id))
        }
        Target::Past(past) => {
            shell.set_driven(None);
            answer_past(&past).map(Reached::Nothing)
        }
    }
}

/// The current session, if it is the one that the caller expects.
fn expect(shell: &Shell, wanted: &str) -> Result<Target, ApiError> {
    let current = shell.record(None).unwrap_or_default().session_id;
    if current == wanted {
        return Ok(shell.current());
    }
    let fate =
        shell.record(Some(wanted)).map_or_else(|| format!("session {wanted:?} is unknown"), |past| describe(&past));
    Err(ApiError::new(409, "SessionChanged", format!("{fate}; the shell's session is now {current}")))
}

pub fn answer_past(past: &link::Session) -> Result<Answer, ApiError> {
    if past.failure.is_some() {
        return Err(ApiError::conflict(describe(past)));
    }
    Ok(Answer {
        status: if past.exit_code.is_some() { Outcome::Exited } else { Outcome::Lost },
        exit_code: past.exit_code,
        signal: past.signal.clone(),
        cwd: past.cwd.clone(),
        session_id: past.session_id.clone(),
        running_ms: past.finished_ms.map_or(0, |finished| (finished - past.started_ms).max(0) as u64),
        ..Answer::default()
    })
}

impl Call {
    pub fn new(shell: Arc<Shell>, session: Arc<Session>, options: Options) -> Self {
        Self { shell, session, limit: options.max_bytes.unwrap_or(limits::OUTPUT_DEFAULT), options, lost: None }
    }

    /// A capture that starts where this call should read from.
    pub fn capture(&self) -> Capture {
        let state = self.session.lock();
        Capture::new(&state.terminal, self.options.offset.unwrap_or(state.driver.cursor), self.limit)
    }

    /// The answer about the session as a whole. If its process has ended, that is the status.
    pub fn answer(&self, mut capture: Capture, status: Outcome) -> Answer {
        let cwd = self.session.cwd();
        let state = &mut *self.session.lock();
        let ring = state.terminal.ring();
        capture.read(ring, if state.end.is_some() { ring.end() } else { ring.whole_end() });
        let mut answer = Answer { status, cwd, ..self.render(state, &capture) };
        let until = state.end.as_ref().map_or_else(Instant::now, |end| end.at);
        answer.running_ms = millis(until - self.session.started);
        if let Some(run) = state.driver.active() {
            (answer.id, answer.running_ms) = (Some(run.id.clone()), millis(run.created.elapsed()));
        }
        if let Some(end) = &state.end {
            answer.status = if end.exit.is_some() { Outcome::Exited } else { Outcome::Lost };
            (answer.exit_code, answer.signal) =
                end.exit.clone().map_or((None, None), |exit| (Some(exit.code), exit.signal));
        }
        self.told(answer)
    }

    fn render(&self, state: &mut State, capture: &Capture) -> Answer {
        let mut answer = Answer {
            session_id: self.session.id.clone(),
            offset: capture.offset,
            idle_ms: millis(state.last_output.elapsed()),
            ..Answer::default()
        };
        capture.render(self.limit, self.options.raw, &mut answer);
        state.driver.cursor = state.driver.cursor.max(capture.offset);
        answer
    }

    fn told(&self, answer: Answer) -> Answer {
        if matches!(answer.status, Outcome::Exited | Outcome::Lost)
            && self.shell.driven().as_ref() == Some(&self.session.id)
        {
            self.shell.set_driven(None);
        }
        answer
    }

    /// Waits for a run, and answers its output from `from` on: its own bytes, and never the prompt after them.
    pub async fn answer_run(&self, run: &Run, from: u64, patience: Duration) -> Result<Answer, ApiError> {
        // The run's own capture serves unless the call wants a later start, or more than it kept.
        let mut own: Option<Capture> = None;
        let mut catch_up = |state: &mut State| {
            let (progress, ring) = (run.lock(), state.terminal.ring());
            if let Some((start, end)) = progress.span {
                let enough = |kept: &Capture| kept.limit() >= self.limit || !ring.holds(start);
                if own.is_some() || from > start || !progress.capture.as_deref().is_some_and(enough) {
                    own.get_or_insert_with(|| Capture::new(&state.terminal, from.clamp(start, end), self.limit))
                        .read(ring, end);
                }
            }
            progress.result.is_some().then_some(())
        };
        let _ = timeout(patience, self.session.until(&mut catch_up)).await;

        let cwd = self.session.cwd();
        let state = &mut *self.session.lock();
        catch_up(state);
        let progress = &mut *run.lock();
        if let (Some(own), Some(lines)) = (&mut own, progress.prompt_lines) {
            own.drop_prompt(lines);
        }
        let empty = Capture::new(&state.terminal, state.driver.cursor, self.limit);
        let capture = own.as_ref().or(progress.capture.as_deref()).unwrap_or(&empty);
        let answer = Answer { id: Some(run.id.clone()), ..self.render(state, capture) };
        let Some(finished) = progress.result.clone().transpose()? else {
            return Ok(Answer { status: Outcome::Running, cwd, running_ms: millis(run.created.elapsed()), ..answer });
        };
        progress.told_from.get_or_insert(from);
        Ok(self.told(Answer {
            status: finished.status,
            exit_code: finished.exit_code,
            signal: finished.signal,
            cwd: finished.cwd,
            running_ms: millis(finished.at - run.created),
            ..answer
        }))
    }

    /// Where a call that comes back to a run reads from: on from the last call, or the same stretch as the final answer.
    pub fn resume(&self, run: &Run) -> u64 {
        let cursor = self.session.lock().driver.cursor;
        self.options.offset.or(run.lock().told_from).unwrap_or(cursor)
    }
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}
