//! Brings a Shell's current session up to date with what its sidecar and its pod say, and tells how it ended.

use ptyard_api::{Reason, ShellPhase, ShellStatus};
use ptyard_protocol::link::{Failure, SessionPhase, ShellReport};

use crate::clock;
use crate::sessions::loss;
use crate::sessions::workspace_view::WorkspaceView;
use crate::verdict::Verdict;

pub fn update(status: &mut ShellStatus, report: Option<&ShellReport>, view: &WorkspaceView<'_>) {
    let Some(session_id) = &status.session_id else { return };
    let is_lost = view.has_lost(status.pod_uid.as_deref(), status.boot_id.as_deref());

    // A volume's record can turn a loss into the exit that the operator missed. A known exit is final.
    if let Some(report) = report
        && report.session.session_id == *session_id
        && status.exit_code.is_none()
    {
        note_process(status, report);
        match (report.session.phase, &report.session.failure) {
            (SessionPhase::Running, _) if view.connected && !is_lost => note_running(status, report),
            (SessionPhase::Running, _) => {}
            (SessionPhase::Exited, _) if report.session.exit_code.is_some() => note_exit(status, report),
            (SessionPhase::Failed, Some(failure)) => note_start_failure(status, failure, view),
            _ => note_loss(status, view),
        }
    }

    if is_lost {
        note_loss(status, view);
    }
    if status.finished_at.is_some() {
        status.busy = None;
        status.clients = None;
    }
}

fn note_process(status: &mut ShellStatus, report: &ShellReport) {
    let session = &report.session;
    if session.pid.is_some() {
        status.pid = session.pid;
    }
    if session.cwd.is_some() {
        status.cwd = session.cwd.clone();
    }
    if status.started_at.is_none() && session.started_ms > 0 {
        status.started_at = Some(clock::reported(session.started_ms));
    }
}

fn note_running(status: &mut ShellStatus, report: &ShellReport) {
    status.busy = Some(report.busy);
    status.clients = Some(report.clients);
    status.finished_at = None;
    status.reason = None;
    status.message = None;
}

fn note_exit(status: &mut ShellStatus, report: &ShellReport) {
    let session = &report.session;
    status.exit_code = session.exit_code;
    status.signal = session.signal.clone();
    status.finished_at = Some(clock::reported(session.finished_ms.unwrap_or(0)));
    status.reason = session.stopped.then(|| Reason::Stopped.to_string());
    status.message = None;
}

fn note_start_failure(status: &mut ShellStatus, failure: &Failure, view: &WorkspaceView<'_>) {
    let reported = Reason::from(failure.reason.as_str());
    let reason = if is_start_failure(&reported) { reported } else { Reason::StartFailed };
    status.reason = Some(reason.to_string());
    status.message = Some(failure.message.clone());
    status.finished_at.get_or_insert(view.now.stored());
}

fn note_loss(status: &mut ShellStatus, view: &WorkspaceView<'_>) {
    if status.finished_at.is_none() {
        status.finished_at = Some(view.now.stored());
        status.reason = Some(view.loss.reason.to_string());
        status.message = Some(view.loss.message.clone());
    }
}

/// Whether a sidecar says with this that it could not start a session. Any other reason means that it was lost.
fn is_start_failure(reason: &Reason) -> bool {
    matches!(
        reason,
        Reason::NoShell | Reason::NoWorkingDir | Reason::CommandNotFound | Reason::NoTerminal | Reason::StartFailed
    )
}

pub fn reason(status: &ShellStatus) -> Option<Reason> {
    status.reason.as_deref().map(Reason::from)
}

/// Whether the current session ended because the workspace slept, was suspended or expired.
pub fn ended_routinely(status: &ShellStatus) -> bool {
    reason(status).is_some_and(|reason| loss::is_routine(&reason))
}

/// How the current session ended, if it has: `Exited`, `Failed` or `Lost`.
pub fn ending(status: &ShellStatus) -> Option<ShellPhase> {
    status.finished_at.as_ref()?;
    if status.exit_code.is_some() {
        Some(ShellPhase::Exited)
    } else if reason(status).is_some_and(|reason| is_start_failure(&reason)) {
        Some(ShellPhase::Failed)
    } else {
        Some(ShellPhase::Lost)
    }
}

/// The verdict on a session that has ended, as if no other were to follow.
pub fn outcome(status: &ShellStatus) -> Verdict {
    let message = status.message.as_deref().unwrap_or_default();
    match (status.exit_code, &status.signal, reason(status)) {
        (Some(0), ..) => Verdict::ready(Reason::Exited, "exited with code 0"),
        (Some(code), Some(signal), _) => {
            Verdict::stalled(Reason::Exited, format!("ended by {signal}, exit code {code}"))
        }
        (Some(code), None, _) => Verdict::stalled(Reason::Exited, format!("exited with code {code}")),
        (None, _, Some(reason)) if is_start_failure(&reason) => Verdict::stalled(reason, message),
        (None, ..) => {
            let place = status.cwd.as_ref().map(|cwd| format!(" in {cwd}")).unwrap_or_default();
            let lost = Verdict::stalled(Reason::Lost, format!("the session was lost{place}: {message}"));
            // A workspace sleeps only while no session is at work.
            Verdict { warning: reason(status) != Some(Reason::Sleeping), ..lost }
        }
    }
}
