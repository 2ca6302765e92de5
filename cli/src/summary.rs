//! One-line accounts of what happened in a shell. The commands print them, and the MCP tools answer with them.

use ptyard_api::Shell;
use ptyard_protocol::drive::{Answer, LostSession, Outcome};

use crate::duration;

/// The clock time, how long the command has run, how long it has been quiet, its state and its directory.
pub fn status_line(answer: &Answer) -> String {
    let mut parts = vec![
        jiff::Zoned::now().strftime("%H:%M:%S").to_string(),
        format!("ran {}", duration::short(answer.running_ms)),
        format!("quiet {}", duration::short(answer.idle_ms)),
        state(answer),
    ];

    match &answer.cwd {
        Some(cwd) if answer.status == Outcome::Lost => parts.push(format!("last directory {cwd}")),
        Some(cwd) => parts.push(cwd.clone()),
        None => {}
    }
    if answer.omitted_bytes > 0 {
        parts.push(format!("{} bytes omitted", answer.omitted_bytes));
    }
    if answer.dropped_bytes > 0 {
        parts.push(format!("{} unprintable bytes dropped; exec keeps them", answer.dropped_bytes));
    }
    if let Some(lost) = &answer.lost {
        parts.push(lost_session(lost));
    }

    format!("[{}]", parts.join(" | "))
}

fn state(answer: &Answer) -> String {
    let session = &answer.session_id;
    let code = answer.exit_code.map(|code| format!(", exit {code}")).unwrap_or_default();
    let signal = answer.signal.as_ref().map(|signal| format!(" ({signal})")).unwrap_or_default();

    match answer.status {
        Outcome::Completed => format!("completed{code}"),
        Outcome::Running => match &answer.id {
            Some(id) => format!("still running as {id}"),
            None => "still running".into(),
        },
        Outcome::Quiet => "quiet, not finished".into(),
        Outcome::Matched => "matched".into(),
        Outcome::TimedOut if answer.exit_code.is_some() => "timed out and interrupted".into(),
        Outcome::TimedOut => "timed out, still running".into(),
        Outcome::Cancelled => format!("cancelled{code}"),
        Outcome::Exited => format!("exited{code}{signal}; session {session} has ended"),
        Outcome::Lost => format!("lost: session {session} went with its pod or sidecar"),
        Outcome::Unknown => "unknown state".into(),
    }
}

fn lost_session(lost: &LostSession) -> String {
    let place = in_directory(lost.cwd.as_deref());
    format!("this is a new shell: session {} was lost{place}, with its variables and jobs", lost.session_id)
}

/// What a reset has cost, and where the new session starts.
pub fn reset(before: &Shell, after: &Shell) -> String {
    let before = before.status.clone().unwrap_or_default();
    let after = after.status.clone().unwrap_or_default();

    let new_id = after.session_id.unwrap_or_default();
    let new_directory = after.cwd.unwrap_or_default();
    let started = format!("new session {new_id} starts in {new_directory}");

    let ended = match after.previous.first() {
        Some(previous) if Some(&previous.session_id) == before.session_id.as_ref() => previous,
        _ => return started,
    };
    let place = in_directory(ended.cwd.as_deref());
    let command = if before.busy == Some(true) { "its running command, " } else { "" };

    format!(
        "session {} ended{place}: {command}its variables, functions and background jobs are lost, and files are kept; \
         {started}",
        ended.session_id
    )
}

fn in_directory(cwd: Option<&str>) -> String {
    cwd.map(|cwd| format!(" in {cwd}")).unwrap_or_default()
}
