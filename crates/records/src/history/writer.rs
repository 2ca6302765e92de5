//! Appends to a history, numbers its entries, and drops its oldest segments at the limit.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use ptyard_protocol::agent::{Entry, Event};
use ptyard_protocol::limits;
use serde_json::Value;

use crate::error::Error;
use crate::{layout, version};

/// A segment ends with the entry that takes it past this, and whole segments are dropped to keep the limit.
pub(super) const SEGMENT_BYTES: u64 = 2 * 1024 * 1024;

/// The writing end of a history. A folder must have only one.
pub struct Writer {
    folder: PathBuf,
    /// What all segments may take together, in bytes.
    limit: u64,
    sync: fn(&File),
    /// Opened at the first append, and again after a failed one.
    segment: Option<Segment>,
}

/// The last segment, which ends in a whole line.
struct Segment {
    file: File,
    length: u64,
    last_seq: u64,
}

impl Writer {
    /// Touches no file until the first append.
    ///
    /// `sync` is given each file that should reach the disk. That is slow, so the caller chooses where it happens.
    pub fn new(folder: PathBuf, sync: fn(&File)) -> Self {
        Self::with_limit(folder, sync, limits::HISTORY as u64)
    }

    pub(super) fn with_limit(folder: PathBuf, sync: fn(&File), limit: u64) -> Self {
        Self { folder, limit, sync, segment: None }
    }

    /// The `seq` of the last entry if this writer's latest append succeeded, and otherwise 0.
    pub fn last(&self) -> u64 {
        self.segment.as_ref().map_or(0, |segment| segment.last_seq)
    }

    /// Returns the entry's `seq`. It outlasts a crash of the process at once, and of the node after [`Self::sync`].
    pub fn append(&mut self, at_ms: i64, mut event: Event) -> Result<u64, Error> {
        // Put back only on success, so that the append after a failure cuts off what was torn.
        let mut segment = match self.segment.take() {
            Some(segment) => segment,
            None => self.recover()?,
        };
        let seq = segment.last_seq.saturating_add(1);
        if segment.length >= SEGMENT_BYTES {
            (self.sync)(&segment.file);
            segment = self.begin(seq)?;
        }

        sort_members(&mut event);
        let mut line = serde_json::to_vec(&Entry { seq, at_ms, event })?;
        line.push(b'\n');
        segment.file.write_all(&line)?;

        segment.length += line.len() as u64;
        segment.last_seq = seq;
        self.segment = Some(segment);
        Ok(seq)
    }

    /// Has what was appended so far synced to disk.
    pub fn sync(&self) {
        if let Some(segment) = &self.segment {
            (self.sync)(&segment.file);
        }
    }

    /// Opens the last segment, and cuts off a last line that was not written whole.
    fn recover(&self) -> Result<Segment, Error> {
        let Some(first_seq) = layout::history_segments(&self.folder).pop() else { return self.begin(1) };
        let path = layout::history_segment(&self.folder, first_seq);
        let mut bytes = fs::read(&path)?;
        let length = memchr::memrchr(b'\n', &bytes).map_or(0, |newline| newline + 1);
        bytes.truncate(length);

        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let Some(header) = lines.next() else { return self.begin(first_seq) };
        version::check(header)?;
        let last_entry = lines.rev().find_map(|line| serde_json::from_slice::<Entry>(line).ok());
        let last_seq = last_entry.map_or(first_seq.saturating_sub(1), |entry| entry.seq);

        let file = File::options().append(true).open(path)?;
        file.set_len(length as u64)?;
        Ok(Segment { file, length: length as u64, last_seq })
    }

    fn begin(&self, first_seq: u64) -> Result<Segment, Error> {
        self.make_room()?;
        fs::create_dir_all(&self.folder)?;

        let header = version::header();
        let mut file = File::create(layout::history_segment(&self.folder, first_seq))?;
        file.write_all(header.as_bytes())?;
        Ok(Segment { file, length: header.len() as u64, last_seq: first_seq.saturating_sub(1) })
    }

    /// Drops the oldest segments, so that a full new one fits within the limit.
    fn make_room(&self) -> Result<(), Error> {
        let mut total = SEGMENT_BYTES;
        for first_seq in layout::history_segments(&self.folder).into_iter().rev() {
            let path = layout::history_segment(&self.folder, first_seq);
            total += fs::metadata(&path)?.len();
            if total > self.limit {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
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
