//! Reads a history page by page, while it is being appended to and its oldest segments are being dropped.
//!
//! Where entries after the oldest segment's start are missing or damaged, it gives a notice with the last `seq` of
//! the gap, and goes on.

use std::fs::Metadata;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use ptyard_protocol::agent::{Entry, Event, GAP};
use ptyard_protocol::limits;

use super::abridge::Source;
use super::damage::Damage;
use super::line::{Line, Lines, SHORT_LINE};
use crate::error::Error;
use crate::layout;

/// No writer's line is longer, though a number can grow when it is written again.
const LONGEST_LINE: u64 = 2 * limits::ACP_MESSAGE as u64;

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
    inode: u64,
    offset: u64,
}

/// The entries of one read. It ends with the entry that takes it past [`SHORT_LINE`] bytes.
#[derive(Debug, Default)]
pub struct Page {
    /// Those from a long line are abridged: see [`excerpt`](super::excerpt).
    pub entries: Vec<Entry>,
    /// Their size on the volume.
    pub bytes: usize,
    /// The length of the next line, if the read stopped for want of room for it.
    pub needs_room: Option<usize>,
    pub damage: Vec<Damage>,
    max_entries: usize,
    room: usize,
}

impl Page {
    fn is_full(&self) -> bool {
        self.entries.len() >= self.max_entries || self.bytes >= SHORT_LINE || self.needs_room.is_some()
    }

    fn report(&mut self, damage: Damage) {
        if self.damage.last() != Some(&damage) {
            self.damage.push(damage);
        }
    }
}

/// A segment, and the numbers that its entries may have.
#[derive(Clone, Copy)]
struct Segment {
    first_seq: u64,
    last_seq: u64,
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

    /// The next entries, at most `limit` of them; none at the end. A long line is held in memory while it is being
    /// abridged, and only if it fits in `room` bytes.
    pub fn read(&mut self, limit: usize, room: usize) -> Result<Page, Error> {
        let segments = layout::history_segments(&self.folder)?;
        let next_seq = self.after.saturating_add(1);
        // The segment that holds the next entry, or the oldest if that entry has been dropped.
        let start = segments.partition_point(|first_seq| *first_seq <= next_seq).saturating_sub(1);

        let mut page = Page { max_entries: limit, room, ..Page::default() };
        for (index, &first_seq) in segments.iter().enumerate().skip(start) {
            let path = layout::history_segment(&self.folder, first_seq);
            if index == 0 {
                self.after = self.after.max(first_seq.saturating_sub(1));
            } else if let Ok(metadata) = path.symlink_metadata() {
                self.note_gap(first_seq.saturating_sub(1), &metadata, &mut page);
            }

            let last_seq = segments.get(index + 1).map_or(u64::MAX, |next| next.saturating_sub(1));
            match self.read_segment(Segment { first_seq, last_seq }, &mut page) {
                Ok(()) => {}
                // The writer has dropped it since it was listed.
                Err(error) if error.is_not_found() => {}
                Err(error) => page.report(Damage::from_error(path, error)?),
            }
            if page.is_full() {
                break;
            }
        }
        Ok(page)
    }

    fn read_segment(&mut self, segment: Segment, page: &mut Page) -> Result<(), Error> {
        let path = layout::history_segment(&self.folder, segment.first_seq);
        let mut lines = Lines::open(&path)?;
        let metadata = lines.file().metadata()?;
        let mut position = Position { segment: segment.first_seq, inode: metadata.ino(), offset: 0 };

        match self.position {
            Some(Position { segment, inode, offset })
                if segment == position.segment && inode == position.inode && lines.begins_at(offset) =>
            {
                lines.seek(offset)?;
            }
            _ if lines.read_header()? => {}
            _ => return Ok(()),
        }

        while !page.is_full() {
            let Some(line) = lines.next_line()? else { break };
            let is_new = line.seq().is_none_or(|seq| seq > self.after);
            if is_new && !line.is_short() && line.length > page.room as u64 && line.length <= LONGEST_LINE {
                page.needs_room = Some(line.length as usize);
                break;
            }

            if is_new {
                match parse(&line, &lines, segment)? {
                    Some(entry) if entry.seq <= self.after => {}
                    Some(entry) => {
                        self.note_gap(entry.seq - 1, &metadata, page);
                        if page.is_full() {
                            break;
                        }
                        self.after = entry.seq;
                        page.bytes += line.length as usize;
                        page.entries.push(entry);
                    }
                    None => {
                        page.report(Damage::bad_line(path.clone()));
                        if let Some(seq) = line.seq().filter(|seq| seq - 1 == self.after && *seq <= segment.last_seq) {
                            self.note_gap(seq, &metadata, page);
                        }
                    }
                }
            }
            position.offset = line.end();
            self.position = Some(position);
        }
        Ok(())
    }

    /// Gives a notice for the entries up to `last_seq`, if any of them has not been read.
    fn note_gap(&mut self, last_seq: u64, segment: &Metadata, page: &mut Page) {
        if last_seq <= self.after {
            return;
        }
        let text = format!("{GAP}: entries up to number {last_seq} are damaged or gone on the volume.");
        let at_ms = segment.mtime().saturating_mul(1000);
        page.entries.push(Entry { seq: last_seq, at_ms, event: Event::Notice { text } });
        self.after = last_seq;
    }
}

/// Nothing where the line is not an entry of this segment.
fn parse(line: &Line, lines: &Lines, segment: Segment) -> Result<Option<Entry>, Error> {
    let entry = if line.is_short() {
        serde_json::from_slice::<Entry>(&line.start).ok()
    } else if line.length <= LONGEST_LINE {
        let mut whole = vec![0; line.length as usize];
        lines.file().read_exact_at(&mut whole, line.offset)?;
        Source { line: &whole, segment: segment.first_seq, offset: line.offset }.abridged()
    } else {
        None
    };
    Ok(entry.filter(|entry| entry.seq <= segment.last_seq))
}
