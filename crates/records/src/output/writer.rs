//! Writes one session's output, and removes the segments that its last 2 MiB no longer need.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use ptyard_protocol::attach::Size;
use ptyard_protocol::limits;

use super::checkpoint::Checkpoint;
use super::header;
use crate::error::Error;
use crate::layout;

/// The most output in one segment.
pub(super) const SEGMENT_BYTES: u64 = 512 * 1024;

/// It keeps no file open between calls, and can go on after any error: [`end`](Self::end) says from where.
pub struct Writer {
    folder: PathBuf,
    /// Oldest first. Each begins where the one before it ends.
    segments: VecDeque<Segment>,
}

struct Segment {
    start: u64,
    length: u64,
    /// Where the output begins in the file.
    content_at: u64,
}

impl Writer {
    /// Touches nothing in the session's `folder` yet.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, segments: VecDeque::new() }
    }

    /// The offset up to which output is on the volume. It goes back to 0 if the files turn out to have been removed.
    pub fn end(&self) -> u64 {
        self.segments.back().map_or(0, |last| last.start + last.length)
    }

    /// Adds the output from `offset` on. If that leaves a gap, everything before it is removed.
    pub fn append(&mut self, mut offset: u64, size: Size, mut bytes: &[u8]) -> Result<(), Error> {
        while !bytes.is_empty() {
            let count = match self.extend_segment(offset, bytes) {
                Ok(0) => self.begin_segment(offset, size, bytes)?,
                Ok(count) => count,
                Err(error) => return Err(self.failed(error)),
            };
            offset += count as u64;
            bytes = &bytes[count..];

            while self.segments.get(1).is_some_and(|second| offset - second.start >= limits::RING as u64) {
                self.remove_oldest();
            }
        }
        Ok(())
    }

    /// Replaces the screen. The last one vouches for the output, so that is first forced to disk.
    pub fn save(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        if checkpoint.is_last
            && let Err(error) = self.sync()
        {
            return Err(self.failed(error));
        }
        checkpoint.save(&self.folder)
    }

    /// Returns how many of the bytes the last segment took.
    fn extend_segment(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let Some(last) = self.segments.back_mut() else { return Ok(0) };
        let count = bytes.len().min((SEGMENT_BYTES - last.length) as usize);
        if count == 0 || offset != last.start + last.length {
            return Ok(0);
        }

        // By position, since a write that failed may have left some of these bytes there.
        let file = File::options().write(true).open(layout::output_segment(&self.folder, last.start))?;
        file.write_all_at(&bytes[..count], last.content_at + last.length)?;
        last.length += count as u64;
        Ok(count)
    }

    /// Returns how many of the bytes the new segment took.
    fn begin_segment(&mut self, start: u64, size: Size, bytes: &[u8]) -> Result<usize, Error> {
        let bytes = &bytes[..bytes.len().min(SEGMENT_BYTES as usize)];
        let header = header::encode(&size)?;
        let path = layout::output_segment(&self.folder, start);

        fs::create_dir_all(&self.folder)?;
        let mut file = File::create(&path)?;
        if let Err(error) = file.write_all(&header).and_then(|()| file.write_all(bytes)) {
            let _ = fs::remove_file(path);
            return Err(error.into());
        }

        if start != self.end() {
            while !self.segments.is_empty() {
                self.remove_oldest();
            }
        }
        self.segments.push_back(Segment { start, length: bytes.len() as u64, content_at: header.len() as u64 });
        Ok(bytes.len())
    }

    fn remove_oldest(&mut self) {
        if let Some(oldest) = self.segments.pop_front() {
            let _ = fs::remove_file(layout::output_segment(&self.folder, oldest.start));
        }
    }

    fn sync(&self) -> io::Result<()> {
        for segment in &self.segments {
            File::options().write(true).open(layout::output_segment(&self.folder, segment.start))?.sync_data()?;
        }
        Ok(())
    }

    /// Starts afresh if someone has removed a segment.
    fn failed(&mut self, error: io::Error) -> Error {
        if error.kind() == io::ErrorKind::NotFound {
            while !self.segments.is_empty() {
                self.remove_oldest();
            }
        }
        error.into()
    }
}
