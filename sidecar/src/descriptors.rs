//! Telling when the sidecar has run out of file descriptors, and saying so.
//!
//! Without one it cannot read `/proc`, where an idle shell then looks busy and a process tree looks empty. So a call
//! that goes by what `/proc` says asks here first.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use ptyard_protocol::ApiError;

pub fn is_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// `consequence` is a clause, such as "nothing was run".
pub fn refusal(consequence: &str) -> ApiError {
    ApiError::unavailable(format!(
        "the workspace's sidecar has too many open files, so {consequence}; close some connections or shells, and try again"
    ))
}

/// A descriptor that only holds a place.
pub fn placeholder() -> io::Result<OwnedFd> {
    Ok(File::open("/dev/null")?.into())
}

/// Fails unless there are enough to read `/proc`: one for a folder, and one for a file in it.
pub fn check(consequence: &str) -> Result<(), ApiError> {
    let _folder = placeholder();
    match placeholder() {
        Err(error) if is_shortage(&error) => Err(refusal(consequence)),
        _ => Ok(()),
    }
}
