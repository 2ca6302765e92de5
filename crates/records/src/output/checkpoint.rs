//! `screen`: a session's screen at one offset. Drawing the output after that offset on it gives the latest screen.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use ptyard_protocol::attach::Size;
use serde::{Deserialize, Serialize};

use super::header::{self, Opened};
use crate::error::Error;
use crate::{atomic, layout};

/// The longest redraw that is stored.
pub const REDRAW_BYTES: usize = 1024 * 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub size: Size,
    pub offset: u64,
    /// Escape sequences that draw the scrollback and the screen. At most [`REDRAW_BYTES`].
    pub redraw: String,
    /// Whether the session has ended, and all its output was on disk before this.
    pub is_last: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    #[serde(flatten)]
    pub size: Size,
    pub offset: u64,
    /// Of the redraw.
    length: u64,
    pub last: bool,
}

impl Checkpoint {
    pub(super) fn save(&self, session: &Path) -> Result<(), Error> {
        let length = self.redraw.len() as u64;
        let mut bytes = header::encode(&Header { size: self.size, offset: self.offset, length, last: self.is_last })?;
        bytes.extend_from_slice(self.redraw.as_bytes());
        Ok(atomic::replace(&layout::output_screen(session), &bytes)?)
    }

    pub(super) fn read(opened: &Opened<Header>) -> Result<Self, Error> {
        let Header { size, offset, length, last } = opened.header;
        if length != opened.content_length || length > REDRAW_BYTES as u64 {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the screen has the wrong length").into());
        }

        let mut bytes = vec![0; length as usize];
        opened.file.read_exact_at(&mut bytes, opened.content_at)?;
        Ok(Self { size: size.clamped(), offset, redraw: String::from_utf8_lossy(&bytes).into_owned(), is_last: last })
    }
}
