//! Why a record could not be read or written.

use std::io;

/// A failure to read or write a record. Its text names no file, because the caller says what it was doing.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The content is not what the format describes.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// Another release wrote the file.
    #[error("it has format version {found}, and this release reads {supported}")]
    UnknownVersion { found: u32, supported: u32 },
}

impl Error {
    /// Whether the file does not exist, which usually means that nothing has been recorded yet.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }

    /// Whether the system refused, as for want of a descriptor. That says nothing about what the file holds.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Io(error) if error.raw_os_error().is_some())
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) => error,
            Error::Json(error) => error.into(),
            Error::UnknownVersion { .. } => Self::other(error),
        }
    }
}
