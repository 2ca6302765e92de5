//! Reads a history page by page, while it is being appended to and its oldest segments are being dropped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use ptyard_protocol::agent::Entry;

use crate::error::Error;
use crate::{layout, version};

/// A page ends with the entry that takes it past this.
const PAGE_BYTES: usize = 1024 * 1024;

/// Reads on from where it stopped. A follower costs one position, however far behind it is.
#[derive(Debug, Clone)]
pub struct Reader {
    folder: PathBuf,
    after: u64,
    /// Where to go on from, so that a segment is not scanned again for each page.
    position: Option<Position>,
}

#[derive(Debug, Clone, Copy)]
struct Position {
    /// The segment, by its first `seq`.
    segment: u64,
    offset: u64,
}

/// The entries of one read.
struct Page {
    entries: Vec<Entry>,
    bytes: usize,
    max_entries: usize,
}

impl Page {
    fn is_full(&self) -> bool {
        self.entries.len() >= self.max_entries || self.bytes >= PAGE_BYTES
    }
}

impl Reader {
    /// Reads the entries whose `seq` is greater than `after`.
    pub fn new(folder: PathBuf, after: u64) -> Self {
        Self { folder, after, position: None }
    }

    /// The `seq` of the last entry read.
    pub fn after(&self) -> u64 {
        self.after
    }

    /// The next entries, at most `limit` of them; none at the end.
    pub fn read(&mut self, limit: usize) -> Result<Vec<Entry>, Error> {
        let segments = layout::history_segments(&self.folder);
        let next_seq = self.after.saturating_add(1);
        // The segment that holds the next entry, or the oldest if that entry has been dropped.
        let start = segments.partition_point(|first_seq| *first_seq <= next_seq).saturating_sub(1);

        let mut page = Page { entries: Vec::new(), bytes: 0, max_entries: limit };
        for &segment in &segments[start..] {
            self.read_segment(segment, &mut page)?;
            if page.is_full() {
                break;
            }
        }
        Ok(page.entries)
    }

    fn read_segment(&mut self, segment: u64, page: &mut Page) -> Result<(), Error> {
        let mut file = match File::open(layout::history_segment(&self.folder, segment)) {
            Ok(file) => BufReader::new(file),
            // The writer has dropped it since it was listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let mut offset = match self.position {
            Some(position) if position.segment == segment => position.offset,
            _ => 0,
        };
        file.seek(SeekFrom::Start(offset))?;

        let mut line = Vec::new();
        while !page.is_full() {
            line.clear();
            file.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                break;
            }

            if offset == 0 {
                version::check(&line)?;
            } else if let Ok(entry) = serde_json::from_slice::<Entry>(&line)
                && entry.seq > self.after
            {
                self.after = entry.seq;
                page.bytes += line.len();
                page.entries.push(entry);
            }
            offset += line.len() as u64;
            self.position = Some(Position { segment, offset });
        }
        Ok(())
    }
}
