//! A segment that cannot be read, in whole or in part, as the reader and the writer report it.

use std::io;
use std::path::PathBuf;

use crate::error::Error;

const EIO: i32 = 5;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Damage {
    pub segment: PathBuf,
    /// It quotes nothing from the file.
    pub cause: String,
}

impl Damage {
    pub(super) fn bad_line(segment: PathBuf) -> Self {
        Self { segment, cause: "a line in it is not an entry".into() }
    }

    /// Gives back an error that says nothing about the file, such as a lack of descriptors.
    pub(super) fn from_error(segment: PathBuf, error: Error) -> Result<Self, Error> {
        let cause = match &error {
            Error::Io(cause) if !is_about_the_file(cause) => return Err(error),
            Error::Json(_) => "it does not begin with a format version".into(),
            _ => error.to_string(),
        };
        Ok(Self { segment, cause })
    }
}

fn is_about_the_file(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::InvalidData)
        || error.raw_os_error() == Some(EIO)
}
