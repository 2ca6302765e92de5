//! Why a checkpoint, a diff or an undo failed. The texts reach users, in notices and in refusals.

use std::io;

use ptyard_protocol::ApiError;
use ptyard_protocol::checkpoint::{FILES, STORE_VARIABLE, TIMEOUT};

use crate::process::Exit;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the image has no git")]
    NoGit,
    #[error("{STORE_VARIABLE} is 0")]
    Disabled,
    #[error("{STORE_VARIABLE} must be a whole number")]
    InvalidLimit,
    #[error("git {exit}: {message}")]
    Git { exit: Exit, message: String },
    #[error("git printed something unexpected")]
    UnexpectedOutput,
    #[error("the workspace has more than {FILES} files that are not ignored")]
    TooManyFiles,
    #[error("the workspace's files do not fit in a store of {mib} MiB; ignore some, or raise {STORE_VARIABLE}")]
    StoreFull { mib: u64 },
    #[error("the volume is too full")]
    VolumeFull,
    #[error("it took longer than {} s", TIMEOUT.as_secs())]
    TimedOut,
    #[error("cannot use the record of checkpoints: {0}")]
    Record(#[from] ptyard_records::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::NoGit | Error::Disabled | Error::InvalidLimit | Error::TooManyFiles | Error::StoreFull { .. } => {
                Self::conflict(message)
            }
            Error::VolumeFull => Self::new(507, "InsufficientStorage", message),
            Error::TimedOut => Self::unavailable(message),
            Error::Git { .. } | Error::UnexpectedOutput | Error::Record(_) | Error::Io(_) => Self::internal(message),
        }
    }
}
