//! Writes one session's recording. The caller decides when a segment begins, because only it can redraw the screen.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use ptyard_protocol::attach::Size;

use super::event::Event;
use super::header::Header;
use crate::error::Error;
use crate::{atomic, layout};

/// The size past which a segment should be followed by another.
pub const SEGMENT_BYTES: u64 = 8 * 1024 * 1024;
const KEPT_SEGMENTS: u64 = 2;

/// How a segment begins.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opening {
    pub size: Size,
    /// What draws the screen as it is now. A session's start needs none.
    pub redraw: Option<String>,
    /// Whether nothing is missing between the segment before and this one.
    pub seamless: bool,
}

/// The writing end of a recording. Its times count from the session's start.
pub struct Writer {
    folder: PathBuf,
    session_id: String,
    started_ms: i64,
    next_number: u64,
    segment: Option<Segment>,
}

struct Segment {
    file: File,
    length: u64,
}

impl Writer {
    /// Touches no file until the first segment begins.
    pub fn new(folder: PathBuf, session_id: String, started_ms: i64) -> Self {
        Self { folder, session_id, started_ms, next_number: 0, segment: None }
    }

    /// How long the open segment is, if one has begun.
    pub fn segment_length(&self) -> Option<u64> {
        self.segment.as_ref().map(|segment| segment.length)
    }

    /// Begins the next segment, and drops the oldest. On failure the open one stays open.
    pub fn begin_segment(&mut self, at: Duration, opening: Opening) -> Result<(), Error> {
        let mut bytes = Header::new(opening.size, self.started_ms, at, opening.seamless).into_stored();
        if let Some(redraw) = opening.redraw {
            Event::Output(redraw).encode(at, &mut bytes)?;
        }

        let number = self.next_number;
        let path = self.path(number);
        atomic::replace(&path, &bytes)?;
        let file = File::options().write(true).open(path)?;
        self.segment = Some(Segment { file, length: bytes.len() as u64 });
        self.next_number += 1;

        if let Some(oldest) = number.checked_sub(KEPT_SEGMENTS) {
            let _ = fs::remove_file(self.path(oldest));
        }
        Ok(())
    }

    /// Adds all of the events or none. Before the first segment they are dropped, since its redraw shows their effect.
    pub fn append(&mut self, at: Duration, events: &[Event]) -> Result<(), Error> {
        let Some(segment) = &mut self.segment else { return Ok(()) };

        let mut bytes = Vec::new();
        for event in events {
            event.encode(at, &mut bytes)?;
        }

        if let Err(error) = segment.file.write_all_at(&bytes, segment.length) {
            let _ = segment.file.set_len(segment.length);
            return Err(error.into());
        }
        segment.length += bytes.len() as u64;
        Ok(())
    }

    fn path(&self, number: u64) -> PathBuf {
        layout::cast_segment(&self.folder, &self.session_id, number)
    }
}
