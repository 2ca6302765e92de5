//! How `prompt` and `agent wait` end: the turn's final message, a status line, and an exit code by its stop reason.

use anyhow::Result;
use ptyard_client::Sourced;
use ptyard_protocol::agent::{Turn, TurnStatus, stop_reason};

use crate::exit::Exit;
use crate::output::{self, Format, note, print, sanitize};
use crate::source;

pub fn report(format: Format, turn: Sourced<Turn>) -> Result<Exit> {
    let exit = exit_code(&turn.value);

    source::warn(&turn);
    match format {
        Format::Json => output::print_json(&source::labelled(turn))?,
        Format::Text => print_text(&turn.value)?,
    }
    Ok(exit)
}

fn print_text(turn: &Turn) -> Result<()> {
    if let Some(message) = &turn.message
        && !message.is_empty()
    {
        print(sanitize(message.trim_end()) + "\n")?;
    }

    let state = match &turn.stop_reason {
        Some(stop_reason) => stop_reason,
        None if turn.status == TurnStatus::Queued => "still queued",
        None => "still running",
    };
    let cause = turn.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    note(format!("[turn {} | {state}{cause}]", turn.id));

    if let Some(stderr) = &turn.stderr {
        note(format!("the agent's stderr ends:\n{stderr}"));
    }
    Ok(())
}

fn exit_code(turn: &Turn) -> Exit {
    match turn.stop_reason.as_deref() {
        Some(stop_reason::END_TURN) => Exit::SUCCESS,
        Some(stop_reason::CANCELLED) => Exit::CANCELLED,
        Some(stop_reason::TIMEOUT) | None => Exit::TIMED_OUT,
        Some(stop_reason::LOST) => Exit::PTYARD_ERROR,
        Some(_) => Exit::FAILURE,
    }
}
