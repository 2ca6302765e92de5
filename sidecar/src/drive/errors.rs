//! The refusals of `run` that more than one step can give. Programs match on their reasons.

use std::io;

use ptyard_protocol::ApiError;

use crate::descriptors;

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
