//! The refusals of `run` that more than one step can give. Programs match on their reasons.

use ptyard_protocol::ApiError;

pub fn ended(session_id: &str) -> ApiError {
    let message = format!("session {session_id} has ended, so nothing was run; reset the shell for a new one");
    ApiError::new(409, "Ended", message)
}

pub fn busy(with: &str) -> ApiError {
    let message = format!("the shell is busy with {with}; wait for it, cancel it, or use another shell");
    ApiError::new(409, "Busy", message)
}
