//! Reads a stretch of a session's output piece by piece: from the volume, from the ring, or from one and then the other.
//!
//! The `log` route calls this. A reader never holds the program back, and says where it has missed something.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use ptyard_protocol::limits;
use tokio::time::timeout;

use super::keep::{OutputReader, READ_WAIT};
use super::output_hold::OutputHold;
use super::session::Session;
use super::view::View;
use crate::budget::Reservation;
use crate::disk;

/// The most output in one piece.
const CHUNK: u64 = 64 * 1024;

pub struct LogReader {
    /// What is still to be read.
    range: Range<u64>,
    volume: Option<OutputReader>,
    rest: Rest,
}

/// What follows the part that is read from the volume.
pub enum Rest {
    Nothing,
    /// A copy of the ring, which begins at this offset.
    Copied {
        start: u64,
        bytes: Vec<u8>,
        _memory: Reservation,
    },
    /// The ring itself, as long as the session prints.
    Live {
        session: Arc<Session>,
        _hold: OutputHold,
    },
}

pub struct Chunk {
    /// How many bytes before these were no longer kept.
    pub missed: u64,
    pub bytes: Vec<u8>,
}

impl LogReader {
    pub fn new(range: Range<u64>, volume: Option<OutputReader>, rest: Rest) -> Self {
        Self { range, volume, rest }
    }

    /// `None` after the last byte. Giving up on the wait loses nothing.
    pub async fn next(&mut self) -> io::Result<Option<Chunk>> {
        if self.range.is_empty() {
            return Ok(None);
        }

        let chunk = match self.read_volume().await? {
            Some(chunk) => chunk,
            None => self.read_rest().await?,
        };
        self.range.start += chunk.missed + chunk.bytes.len() as u64;
        Ok((chunk.missed > 0 || !chunk.bytes.is_empty()).then_some(chunk))
    }

    /// `None` if the volume does not have the next byte, or is not to be read for it.
    async fn read_volume(&mut self) -> io::Result<Option<Chunk>> {
        let from = self.range.start;
        let end = match &self.rest {
            Rest::Copied { start, .. } => *start,
            Rest::Nothing | Rest::Live { .. } => self.range.end,
        };
        let to = end.min(from + CHUNK);
        self.volume.take_if(|volume| from >= to || !(volume.start()..volume.end()).contains(&from));
        let Some(volume) = self.volume.clone() else { return Ok(None) };

        let bytes = timeout(READ_WAIT, disk::run(move || volume.read(from, to))).await??;
        Ok(Some(Chunk { missed: 0, bytes }))
    }

    async fn read_rest(&mut self) -> io::Result<Chunk> {
        let offset = self.range.start;
        let session = match &self.rest {
            Rest::Nothing => return Ok(Chunk { missed: 0, bytes: Vec::new() }),
            Rest::Live { session, .. } => session.clone(),
            Rest::Copied { start, bytes, .. } => {
                let unread = bytes.get(offset.saturating_sub(*start) as usize..).unwrap_or_default();
                return Ok(Chunk { missed: 0, bytes: unread[..unread.len().min(CHUNK as usize)].to_vec() });
            }
        };
        let chunk = session.until(|view| read_ring(view, &self.range)).await;

        // A squeezed ring has passed on to the volume what a whole one would still hold.
        let backlog = session.read(|view| view.ring().end()) - offset;
        if chunk.missed > 0 && backlog <= limits::RING as u64 {
            self.volume = session.output_folder().open(&session.id).await.ok().flatten();
            if let Some(chunk) = self.read_volume().await? {
                return Ok(chunk);
            }
        }
        Ok(chunk)
    }
}

/// `None` while there is nothing new. It has no bytes at the session's end.
fn read_ring(view: &View<'_>, range: &Range<u64>) -> Option<Chunk> {
    let ring = view.ring();
    let from = ring.start().clamp(range.start, range.end);
    if from >= ring.end() && from < range.end && !view.has_ended() {
        return None;
    }
    Some(Chunk { missed: from - range.start, bytes: ring.read(from, range.end.min(from + CHUNK)) })
}
