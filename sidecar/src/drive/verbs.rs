//! What each verb of `shells/{name}/exec` does, from its request to its answer.
//!
//! Each checks its own fields before it reaches a session, so a bad request has no effect.

use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::attach::Size;
use ptyard_protocol::drive::{self, Answer, OnTimeout, Options, Outcome};
use ptyard_protocol::link::SetupPhase;
use ptyard_protocol::{ApiError, limits};
use ptyard_records::RunRecord;
use tokio::time::{sleep, timeout};

use super::call::{Call, Intent, Reached};
use super::driver::Submitted;
use super::exchange::{Until, exchange};
use super::execution::{Execution, INTERRUPTED};
use super::interrupt::{interrupt_run, interrupt_typed_command};
use super::matcher;
use super::pause::Pause;
use super::prompt::SETTLE;
use super::run::Run;
use crate::host::Host;
use crate::http;
use crate::ids::new_id;
use crate::process::DEFAULT_GRACE;
use crate::shell::{self, Foreground, Session, Shell, Target};

// The defaults of the requests' fields.
const RUN_TIMEOUT: Duration = Duration::from_secs(120);
const SEND_WAIT: Duration = Duration::from_millis(250);
const STEP_QUIET: Duration = Duration::from_millis(500);
const STEP_TIMEOUT: Duration = Duration::from_secs(30);
const WAIT_TIMEOUT: Duration = Duration::from_secs(3600);

pub async fn run(shell: Arc<Shell>, request: drive::Run) -> Result<Answer, ApiError> {
    let patience = http::duration("timeoutMs", request.timeout_ms, RUN_TIMEOUT, limits::TIMEOUT)?;
    http::check_id(request.id.as_deref())?;
    check_command(&request.command)?;

    match find_earlier_run(&shell, request.id.as_deref(), &request.options) {
        Some(EarlierRun::Kept { call, run }) => return call.answer_run(&run, 0, SETTLE).await,
        Some(EarlierRun::Recorded(record)) => return Ok(answer_from_ledger(&shell, record)),
        None => {}
    }
    wait_for_setup(shell.host()).await?;
    let call = match Call::reach(shell, &request.options, Intent::Begin).await? {
        Reached::Session(call) => call,
        Reached::Record(answer) => return Ok(answer),
    };

    let run = submit(&call, request.id, request.command)?;
    // A task of its own, so that the interrupt comes even if the caller has gone.
    let on_timeout = request.on_timeout.unwrap_or_default();
    let _ = tokio::spawn(time_run(call.session.clone(), run.clone(), patience, on_timeout)).await;

    let answer = call.answer_run(&run, call.offset.unwrap_or(0), Duration::ZERO).await?;
    Ok(Answer { earlier_output: run.earlier_output(), lost: call.lost, ..answer })
}

fn check_command(command: &str) -> Result<(), ApiError> {
    if command.len() > limits::COMMAND {
        return Err(ApiError::too_large(format!("the command is longer than {} bytes", limits::COMMAND)));
    }
    if command.contains('\0') {
        return Err(ApiError::bad_request("the command contains a NUL byte, which no shell accepts"));
    }
    Ok(())
}

async fn wait_for_setup(host: &Host) -> Result<(), ApiError> {
    let done = host.until(|| (host.setup().phase != SetupPhase::Running).then_some(()));
    timeout(limits::STARTUP_WAIT, done)
        .await
        .map_err(|_| ApiError::unavailable("the workspace's sources and setup are not done yet; nothing was run"))
}

/// Starts a run, or joins the one that has this id.
fn submit(call: &Call, id: Option<String>, command: String) -> Result<Arc<Run>, ApiError> {
    let durable = id.is_some();
    match call.driver.run_submitted(id.unwrap_or_else(new_id))? {
        Submitted::Joined(run) => Ok(run),
        Submitted::New(run) => {
            let execution = Execution {
                shell: call.shell.clone(),
                session: call.session.clone(),
                driver: call.driver.clone(),
                run: run.clone(),
                command,
                limit: call.format.limit,
                durable,
            };
            execution.spawn();
            Ok(run)
        }
    }
}

/// Returns when the run is over or its time is up, and interrupts it then if asked to.
async fn time_run(session: Arc<Session>, run: Arc<Run>, patience: Duration, on_timeout: OnTimeout) {
    // However short the timeout, a busy shell refuses the run before it is said to be running.
    let accepted = timeout(2 * SETTLE, run.until(|run| run.has_begun() || run.is_over()));
    let over = timeout(patience, run.until(Run::is_over));
    let _ = tokio::join!(accepted, over);

    if on_timeout == OnTimeout::Interrupt && !run.is_over() {
        interrupt_run(session, run, Outcome::TimedOut).await;
    }
}

/// A run that is not, or no longer, in a running session. Its id must not run again.
enum EarlierRun {
    /// Its session has ended, and still has its output.
    Kept { call: Call, run: Arc<Run> },
    /// Only its result is left.
    Recorded(RunRecord),
}

fn find_earlier_run(shell: &Arc<Shell>, id: Option<&str>, options: &Options) -> Option<EarlierRun> {
    let record = shell.find_run(id?)?;
    let Some(Target::Live(session)) = shell.find(&record.session_id) else {
        return Some(EarlierRun::Recorded(record));
    };

    let call = Call::new(shell.clone(), session, options);
    match call.driver.find_run(&record.id) {
        Some(run) if call.session.read(|view| view.has_ended()) => Some(EarlierRun::Kept { call, run }),
        Some(_) => None,
        None => Some(EarlierRun::Recorded(record)),
    }
}

fn answer_from_ledger(shell: &Shell, record: RunRecord) -> Answer {
    Answer {
        status: record.status,
        exit_code: record.exit_code,
        id: Some(record.id),
        cwd: shell.record_of(&record.session_id).and_then(|past| past.cwd),
        session_id: record.session_id,
        truncated: true,
        ..Answer::default()
    }
}

pub async fn send(shell: Arc<Shell>, request: drive::Send) -> Result<Answer, ApiError> {
    let patience = http::duration("waitMs", request.wait_ms, SEND_WAIT, limits::TIMEOUT)?;

    match Call::reach(shell, &request.options, Intent::Continue).await? {
        Reached::Session(call) => exchange(&call, Some(&request.text), Until::Nothing, patience).await,
        Reached::Record(answer) => Ok(answer),
    }
}

pub async fn step(shell: Arc<Shell>, request: drive::Step) -> Result<Answer, ApiError> {
    let quiet = http::duration("quietMs", request.quiet_ms, STEP_QUIET, limits::TIMEOUT)?;
    let patience = http::duration("timeoutMs", request.timeout_ms, STEP_TIMEOUT, limits::TIMEOUT)?;
    let until = match &request.until {
        Some(pattern) => Until::Match(matcher::compile(pattern)?),
        None => Until::Quiet(quiet),
    };
    let line = request.text.map(|text| text + "\r");

    match Call::reach(shell, &request.options, Intent::Continue).await? {
        Reached::Session(call) => exchange(&call, line.as_deref(), until, patience).await,
        Reached::Record(answer) => Ok(answer),
    }
}

pub async fn wait(shell: Arc<Shell>, request: drive::Wait) -> Result<Answer, ApiError> {
    let patience = http::duration("timeoutMs", request.timeout_ms, WAIT_TIMEOUT, limits::TIMEOUT)?;

    match find_earlier_run(&shell, request.id.as_deref(), &request.options) {
        Some(EarlierRun::Kept { call, run }) => return call.answer_run(&run, call.resume_offset(&run), SETTLE).await,
        Some(EarlierRun::Recorded(record)) => return Ok(answer_from_ledger(&shell, record)),
        None => {}
    }
    let call = match Call::reach(shell, &request.options, Intent::Continue).await? {
        Reached::Session(call) => call,
        Reached::Record(answer) => return Ok(answer),
    };

    match run_to_wait_for(&call, request.id.as_deref())? {
        Some(run) => call.answer_run(&run, call.resume_offset(&run), patience).await,
        None => Ok(wait_for_process(&call, patience).await),
    }
}

fn run_to_wait_for(call: &Call, id: Option<&str>) -> Result<Option<Arc<Run>>, ApiError> {
    if let Some(id) = id {
        return match call.driver.find_run(id) {
            Some(run) => Ok(Some(run)),
            None => Err(ApiError::not_found(format!("this session has no run {id:?}"))),
        };
    }

    // A finished run's result is repeated, unless there is something newer to wait for.
    let session = &call.session;
    let is_idle = session.interactive && !session.is_busy() && !session.read(|view| view.has_ended());
    Ok(if is_idle { call.driver.latest_run() } else { call.driver.active_run() })
}

/// Waits for the session's own process or, in an interactive shell, for a command that was typed.
async fn wait_for_process(call: &Call, patience: Duration) -> Answer {
    let session = &call.session;
    let from = call.offset.or(call.driver.exit_reported_from()).unwrap_or(call.driver.cursor());
    let mut capture = call.capture_from(from);

    let exited = session.until(|view| {
        capture.read(view.ring(), view.ring().whole_end());
        view.has_ended().then_some(())
    });
    let idle = async {
        let mut pause = Pause::new(session);
        while session.is_busy() || !session.child.is_running() {
            pause.wait().await;
        }
    };
    let status = tokio::select! {
        biased;
        () = exited => {
            call.driver.exit_reported(from);
            Outcome::Exited
        }
        () = idle, if session.interactive => Outcome::Quiet,
        () = sleep(patience) => Outcome::Running,
    };
    call.answer(capture, status)
}

pub async fn cancel(shell: Arc<Shell>, request: drive::Cancel) -> Result<Answer, ApiError> {
    let call = match Call::reach(shell, &request.options, Intent::Continue).await? {
        Reached::Session(call) => call,
        Reached::Record(answer) => return Ok(answer),
    };
    let session = &call.session;

    if let Some(run) = call.driver.active_run() {
        interrupt_run(session.clone(), run.clone(), Outcome::Cancelled).await;
        return call.answer_run(&run, call.resume_offset(&run), Duration::ZERO).await;
    }

    let answer = match session.foreground() {
        None | Some(Foreground::Prompt(_)) => return Ok(call.answer(call.capture(), Outcome::Quiet)),
        // The session's own program, such as a REPL. Insisting would end it, which is what `stop` is for.
        Some(Foreground::Program) => {
            session.discard_input();
            session.interrupt();
            exchange(&call, None, Until::Quiet(STEP_QUIET), DEFAULT_GRACE).await?
        }
        Some(Foreground::Reading(_) | Foreground::Shell | Foreground::Job(_)) => {
            let is_free = interrupt_typed_command(session.clone()).await;
            call.answer(call.capture(), if is_free { Outcome::Quiet } else { Outcome::Running })
        }
    };
    Ok(match answer.status {
        Outcome::Quiet => Answer { status: Outcome::Cancelled, exit_code: Some(INTERRUPTED), ..answer },
        Outcome::TimedOut => Answer { status: Outcome::Running, ..answer },
        _ => answer,
    })
}

pub async fn stop(shell: Arc<Shell>, request: drive::Stop) -> Result<Answer, ApiError> {
    let grace = http::duration("graceMs", request.grace_ms, DEFAULT_GRACE, limits::GRACE)?;

    match Call::reach(shell, &request.options, Intent::Control).await? {
        Reached::Session(call) => {
            shell::stop(&call.session, grace).await?;
            Ok(call.answer(call.capture(), Outcome::Exited))
        }
        Reached::Record(answer) => Ok(answer),
    }
}

pub async fn resize(shell: Arc<Shell>, request: drive::Resize) -> Result<Answer, ApiError> {
    let size = Size { cols: request.cols, rows: request.rows }.checked()?;

    match Call::reach(shell, &request.options, Intent::Control).await? {
        Reached::Session(call) => {
            call.session.resize(size);
            exchange(&call, None, Until::Nothing, Duration::ZERO).await
        }
        Reached::Record(answer) => Ok(answer),
    }
}
