//! Appends to a history, numbers its entries, and drops its oldest segments at the limit.
//!
//! It looks at the segment before each append, since the workspace's programs may have changed or removed it. It never
//! writes into one that it cannot read, but begins another, and its numbers never go back.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ptyard_protocol::agent::{Entry, Event, GAP};
use ptyard_protocol::limits;
use serde_json::Value;

use super::damage::Damage;
use super::line::Lines;
use crate::error::Error;
use crate::{layout, version};

/// A segment ends with the entry that takes it past this, and whole segments are dropped to keep the limit.
pub(super) const SEGMENT_BYTES: u64 = 2 * 1024 * 1024;
/// No entry is shorter, which bounds the numbers that an unreadable segment can have used.
const SHORTEST_ENTRY: u64 = 32;

/// The writing end of a history. A folder must have only one.
pub struct Writer {
    folder: PathBuf,
    /// What all segments may take together, in bytes.
    limit: u64,
    last_seq: u64,
    /// Opened at the first append, and again after a failed one.
    segment: Option<Segment>,
    /// Whether all segments were found gone, and the history does not say so yet.
    owes_notice: bool,
    damage: Option<Damage>,
}

/// The last segment, which ends in a whole line.
struct Segment {
    path: PathBuf,
    file: File,
    inode: u64,
    length: u64,
}

/// What the last segment on the volume holds.
struct Tail {
    /// Up to the end of its last whole line, or 0 if it has no whole header.
    length: u64,
    last_seq: u64,
    /// The lines after that entry, which may each have been one.
    bad_lines: u64,
}

impl Writer {
    /// `last_seq` is a number that the history is known to have reached, or 0. Touches no file until the first append.
    pub fn new(folder: PathBuf, last_seq: u64) -> Self {
        Self::with_limit(folder, last_seq, limits::HISTORY as u64)
    }

    pub(super) fn with_limit(folder: PathBuf, last_seq: u64, limit: u64) -> Self {
        Self { folder, limit, last_seq, segment: None, owes_notice: false, damage: None }
    }

    /// The highest `seq` that it knows to have been used.
    pub fn last(&self) -> u64 {
        self.last_seq
    }

    /// What it has come across since the last call.
    pub fn take_damage(&mut self) -> Option<Damage> {
        self.damage.take()
    }

    /// Returns the entry's `seq`. It outlasts a crash of the process at once, and of the node after [`Self::sync`].
    pub fn append(&mut self, at_ms: i64, event: Event) -> Result<u64, Error> {
        self.segment.take_if(|segment| !segment.is_intact());
        let segment = self.open(at_ms)?;
        self.segment = Some(self.write(segment, at_ms, event)?);
        Ok(self.last_seq)
    }

    /// For when a reader has found less than there should be. Afterwards readers get to the end, and hear of the gap.
    pub fn check(&mut self, at_ms: i64) -> Result<(), Error> {
        self.segment = None;
        self.segment = Some(self.open(at_ms)?);
        Ok(())
    }

    /// Returns once what was appended so far is on disk.
    pub fn sync(&self) -> Result<(), Error> {
        match &self.segment {
            Some(segment) => Ok(segment.file.sync_data()?),
            None => Ok(()),
        }
    }

    /// The caller puts the segment back only on success, so that the append after a failure cuts off what was torn.
    fn open(&mut self, at_ms: i64) -> Result<Segment, Error> {
        let mut segment = match self.segment.take() {
            Some(segment) => segment,
            None => self.recover()?,
        };
        if self.owes_notice {
            let text = format!("{GAP}: entries up to number {} were removed from the volume.", self.last_seq);
            segment = self.write(segment, at_ms, Event::Notice { text })?;
            self.owes_notice = false;
        }
        Ok(segment)
    }

    fn write(&mut self, mut segment: Segment, at_ms: i64, mut event: Event) -> Result<Segment, Error> {
        if segment.length >= SEGMENT_BYTES {
            segment.file.sync_data()?;
            segment = self.begin()?;
        }

        sort_members(&mut event);
        let seq = self.next_seq()?;
        segment.write(&Entry { seq, at_ms, event })?;
        self.last_seq = seq;
        Ok(segment)
    }

    fn next_seq(&self) -> io::Result<u64> {
        self.last_seq.checked_add(1).ok_or_else(|| io::Error::other("an entry has the highest possible number"))
    }

    /// Goes on in the last segment if that ends with the last entry, and otherwise begins one.
    fn recover(&mut self) -> Result<Segment, Error> {
        let Some(first_seq) = layout::history_segments(&self.folder)?.pop() else {
            self.owes_notice = self.last_seq > 0;
            return self.begin();
        };
        let path = layout::history_segment(&self.folder, first_seq);

        let tail = match read_tail(&path, first_seq) {
            Ok(tail) => tail,
            Err(error) => {
                self.damage = Some(Damage::from_error(path.clone(), error)?);
                let most_entries = fs::symlink_metadata(&path)?.len() / SHORTEST_ENTRY;
                self.last_seq = self.last_seq.max(first_seq.saturating_add(most_entries));
                return self.begin();
            }
        };

        self.last_seq = self.last_seq.max(tail.last_seq.saturating_add(tail.bad_lines));
        if tail.bad_lines > 0 {
            self.damage = Some(Damage::bad_line(path.clone()));
        }
        if self.last_seq > tail.last_seq {
            return self.begin();
        }
        let file = File::options().append(true).open(&path)?;
        file.set_len(tail.length)?;
        Segment::new(path, file)
    }

    fn begin(&self) -> Result<Segment, Error> {
        self.make_room()?;
        fs::create_dir_all(&self.folder)?;

        let path = layout::history_segment(&self.folder, self.next_seq()?);
        let file = File::options().append(true).create_new(true).open(&path)?;
        Segment::new(path, file)
    }

    /// Drops the oldest segments, so that a full new one fits within the limit.
    fn make_room(&self) -> Result<(), Error> {
        let mut total = SEGMENT_BYTES;
        for first_seq in layout::history_segments(&self.folder)?.into_iter().rev() {
            let path = layout::history_segment(&self.folder, first_seq);
            let metadata = fs::symlink_metadata(&path)?;
            total = total.saturating_add(metadata.len());
            if total > self.limit && !metadata.is_dir() {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

impl Segment {
    /// Gives an empty file its header.
    fn new(path: PathBuf, mut file: File) -> Result<Self, Error> {
        if file.metadata()?.len() == 0 {
            file.write_all(version::header().as_bytes())?;
        }
        let metadata = file.metadata()?;
        Ok(Self { path, file, inode: metadata.ino(), length: metadata.len() })
    }

    /// Whether its path still leads to the open file, and nobody else has added to it or cut it.
    fn is_intact(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|found| found.ino() == self.inode && found.len() == self.length)
    }

    /// An entry can be 16 MiB long, so its line is never held whole.
    fn write(&mut self, entry: &Entry) -> io::Result<()> {
        let mut buffer = BufWriter::new(&self.file);
        let result = write_line(&mut buffer, entry);
        // Dropped, it would try again, and might complete an entry that has been reported as failed.
        let _ = buffer.into_parts();

        if result.is_err() {
            // This frees the room at once. If it fails, the next append cuts the line off.
            let _ = self.file.set_len(self.length);
        }
        result?;
        self.length = self.file.metadata()?.len();
        Ok(())
    }
}

fn write_line(file: &mut impl Write, entry: &Entry) -> io::Result<()> {
    serde_json::to_writer(&mut *file, entry)?;
    file.write_all(b"\n")?;
    file.flush()
}

fn read_tail(segment: &Path, first_seq: u64) -> Result<Tail, Error> {
    let mut tail = Tail { length: 0, last_seq: first_seq.saturating_sub(1), bad_lines: 0 };
    let mut lines = Lines::open(segment)?;
    if !lines.read_header()? {
        return Ok(tail);
    }

    while let Some(line) = lines.next_line()? {
        let parsed = || serde_json::from_slice::<Entry>(&line.start).ok().map(|entry| entry.seq);
        match if line.is_short() { parsed() } else { line.seq() } {
            Some(seq) => {
                tail.last_seq = tail.last_seq.max(seq);
                tail.bad_lines = 0;
            }
            None => tail.bad_lines += 1,
        }
    }
    tail.length = lines.offset();
    Ok(tail)
}

/// The agent's own JSON is stored with its members sorted by name, whether or not the build has `serde_json` keep
/// their order.
fn sort_members(event: &mut Event) {
    match event {
        Event::Prompt { prompt, .. } => prompt.iter_mut().for_each(Value::sort_all_objects),
        Event::Update { update, extra } => {
            update.sort_all_objects();
            extra.sort_keys();
            extra.values_mut().for_each(Value::sort_all_objects);
        }
        Event::PermissionRequested { permission } => permission.tool_call.sort_all_objects(),
        Event::TurnStarted { .. }
        | Event::PermissionAnswered { .. }
        | Event::TurnEnded { .. }
        | Event::Notice { .. }
        | Event::Unknown => {}
    }
}
