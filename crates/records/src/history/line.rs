//! Goes through a segment's lines in little memory, however long they are. The reader and the writer share this.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::error::Error;
use crate::version;

/// A line up to this long is kept whole.
pub const SHORT_LINE: usize = 64 * 1024;

pub(super) struct Line {
    pub offset: u64,
    /// With its newline.
    pub length: u64,
    /// All of a short line.
    pub start: Vec<u8>,
}

impl Line {
    pub fn is_short(&self) -> bool {
        self.length == self.start.len() as u64
    }

    pub fn end(&self) -> u64 {
        self.offset + self.length
    }

    /// The `seq` that it begins with, as every line of a writer's does. The rest may still be damaged.
    pub fn seq(&self) -> Option<u64> {
        let rest = self.start.strip_prefix(b"{\"seq\":")?;
        str::from_utf8(&rest[..memchr::memchr(b',', rest)?]).ok()?.parse().ok()
    }
}

pub(super) struct Lines {
    file: BufReader<File>,
    offset: u64,
}

impl Lines {
    pub fn open(segment: &Path) -> io::Result<Self> {
        // Opening a pipe would never return.
        if !fs::metadata(segment)?.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it is not a regular file"));
        }
        Ok(Self { file: BufReader::new(File::open(segment)?), offset: 0 })
    }

    pub fn file(&self) -> &File {
        self.file.get_ref()
    }

    /// Where the last whole line ended.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether a line may begin there, which an edit can have changed.
    pub fn begins_at(&self, offset: u64) -> bool {
        let mut before = [0];
        self.file().read_exact_at(&mut before, offset.saturating_sub(1)).is_ok() && before == *b"\n"
    }

    pub fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.offset = self.file.seek(SeekFrom::Start(offset))?;
        Ok(())
    }

    /// Reads the first line. Returns false where a writer has not got to its end.
    pub fn read_header(&mut self) -> Result<bool, Error> {
        let mut header = Vec::new();
        self.file.by_ref().take(SHORT_LINE as u64).read_until(b'\n', &mut header)?;

        let is_whole = header.ends_with(b"\n");
        if !is_whole && version::header().as_bytes().starts_with(&header) {
            return Ok(false);
        }
        version::check(if is_whole { &header } else { b"" })?;
        self.offset = header.len() as u64;
        Ok(true)
    }

    /// Nothing at the end, where part of a line may be left.
    pub fn next_line(&mut self) -> io::Result<Option<Line>> {
        let mut line = Line { offset: self.offset, length: 0, start: Vec::new() };
        loop {
            let buffer = self.file.fill_buf()?;
            if buffer.is_empty() {
                return Ok(None);
            }
            let newline = memchr::memchr(b'\n', buffer);
            let taken = newline.map_or(buffer.len(), |newline| newline + 1);
            line.start.extend_from_slice(&buffer[..taken.min(SHORT_LINE - line.start.len())]);
            line.length += taken as u64;
            self.file.consume(taken);

            if newline.is_some() {
                self.offset = line.end();
                return Ok(Some(line));
            }
        }
    }
}
