//! The refusals of `run` that more than one step can give. Programs match on their reasons.

use std::io;

use ptyard_protocol::ApiError;

use crate::descriptors;
use crate::store::{Runs, RunsError};

pub const NOT_RUN: &str = "nothing was run";

pub fn ended(session_id: &str) -> ApiError {
    let message = format!("session {session_id} has ended, so nothing was run; reset the shell for a new one");
    ApiError::new(409, "Ended", message)
}

pub fn busy(with: &str) -> ApiError {
    let message = format!("the shell is busy with {with}; wait for it, cancel it, or use another shell");
    ApiError::new(409, "Busy", message)
}

pub fn shell_cannot_open_files() -> ApiError {
    let message = "the shell cannot open the run's files, as when it has too many open, so nothing was run; \
                   raise its `ulimit -n` with step, or reset it";
    ApiError::new(409, "Unresponsive", message)
}

/// The files that carry a command into the shell could not be made.
pub fn script(error: &io::Error) -> ApiError {
    if descriptors::is_shortage(error) {
        return descriptors::refusal(NOT_RUN);
    }

    let message =
        format!("cannot write the command to a file in {}, so {NOT_RUN}: {error}", ptyard_protocol::layout::RUN);
    match error.kind() {
        io::ErrorKind::StorageFull => ApiError::new(507, "InsufficientStorage", message),
        _ => ApiError::internal(message),
    }
}

/// `consequence` is a clause, such as [`NOT_RUN`].
pub fn ledger(runs: &Runs, error: &RunsError, consequence: &str) -> ApiError {
    let detail = format!("{}: {error}", runs.path().display());
    match error {
        _ if error.is_shortage() => descriptors::refusal(consequence),
        RunsError::Unreadable(_) => {
            let advice = "removing it forgets which ids have run, and a run without an id needs no record";
            ApiError::new(409, "RecordDamaged", format!("{consequence}: {detail}; {advice}"))
        }
        RunsError::Unwritable(_) => {
            let message = format!(
                "cannot record the run's id on the volume, so it was not run ({detail}); \
                 a run without an id needs no record"
            );
            ApiError::new(507, "InsufficientStorage", message)
        }
        RunsError::Stalled => {
            ApiError::unavailable(format!("{consequence}: {detail}; a run without an id needs no record"))
        }
        RunsError::Closed => ApiError::not_found(format!("{consequence}: {detail}")),
    }
}
