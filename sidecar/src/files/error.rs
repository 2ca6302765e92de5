//! Gives a failure on the disk its HTTP status.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use ptyard_protocol::ApiError;

use crate::descriptors;

/// `path` is in quotes.
pub fn at(path: impl Display, error: io::Error) -> ApiError {
    let message = format!("{path}: {error}");
    match error.kind() {
        ErrorKind::NotFound => ApiError::not_found(message),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => ApiError::forbidden(message),
        ErrorKind::AlreadyExists
        | ErrorKind::DirectoryNotEmpty
        | ErrorKind::IsADirectory
        | ErrorKind::NotADirectory
        | ErrorKind::ResourceBusy
        | ErrorKind::ExecutableFileBusy
        | ErrorKind::CrossesDevices => ApiError::conflict(message),
        ErrorKind::InvalidInput | ErrorKind::InvalidData | ErrorKind::InvalidFilename => ApiError::bad_request(message),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => ApiError::new(507, "InsufficientStorage", message),
        _ if descriptors::is_shortage(&error) => descriptors::refusal(&format!("{path} could not be reached")),
        _ => ApiError::internal(message),
    }
}

pub fn in_tree(error: ptyard_tree::Error) -> ApiError {
    match error {
        ptyard_tree::Error::Entry { name, cause } => at(format_args!("{name:?}"), cause),
        other => ApiError::bad_request(other.to_string()),
    }
}
