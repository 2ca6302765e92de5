//! Reads a session's segments as one recording that any asciicast player accepts.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::event::EventLine;
use super::header::Header;
use crate::error::Error;
use crate::layout;

/// The longest line that is read back. No event is as long, but user code can write here too.
const LINE_BYTES: u64 = 32 * 1024 * 1024;
/// A read ends with the line that takes it past this.
const PIECE_BYTES: usize = 128 * 1024;

/// A segment up to the length that it had when it was opened, so that reading a live session's recording ends.
type Segment = BufReader<io::Take<File>>;

/// Joins a session's segments into one recording that starts at time 0.
pub struct Reader {
    /// The recording's header, until it has been read.
    header: Vec<u8>,
    /// When the oldest segment begins, in seconds since the session's start.
    origin: f64,
    /// Each is past its header, and past a redraw that is not needed.
    segments: VecDeque<Segment>,
}

impl Reader {
    /// Nothing where the session has no recording.
    pub fn open(folder: &Path, session_id: &str) -> Result<Option<Self>, Error> {
        let mut oldest = None;
        let mut segments = VecDeque::new();

        for path in layout::cast_segments(folder, session_id)? {
            let file = match File::open(path) {
                // The writer may have dropped it a moment ago.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                file => file?,
            };
            let length = file.metadata()?.len();
            let mut segment = BufReader::new(file.take(length));

            let header = Header::parse(&read_line(&mut segment)?)?;
            if oldest.is_none() {
                oldest = Some(header);
            } else if header.seamless {
                // The segment before has already drawn what the redraw would.
                read_line(&mut segment)?;
            }
            segments.push_back(segment);
        }

        Ok(oldest.map(|header| Self { origin: header.from, header: header.into_playable(), segments }))
    }

    /// Some whole lines, or none at the end.
    pub fn read(&mut self) -> Result<Vec<u8>, Error> {
        let mut piece = std::mem::take(&mut self.header);

        while piece.len() < PIECE_BYTES
            && let Some(segment) = self.segments.front_mut()
        {
            let line = read_line(segment)?;
            if let Some(event) = EventLine::parse(&line) {
                event.encode_from(self.origin, &mut piece)?;
            } else {
                self.segments.pop_front();
            }
        }
        Ok(piece)
    }
}

fn read_line(segment: &mut Segment) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    segment.take(LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}
