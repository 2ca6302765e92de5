//! Reads the one unbroken stretch of output that a session's folder ends with.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use ptyard_protocol::attach::Size;
use ptyard_protocol::limits;

use super::checkpoint::{self, Checkpoint};
use super::header::{self, Opened};
use crate::error::Error;
use crate::layout;

/// More than a writer leaves.
const MOST_SEGMENTS: usize = 8;
/// No session prints this much, and sums of offsets below it cannot overflow.
const LARGEST_OFFSET: u64 = 1 << 62;

/// It holds its files open, so it is not disturbed by a writer that goes on.
pub struct Reader {
    /// Oldest first.
    segments: Vec<Segment>,
    /// `None` if there is none, or if its header is damaged.
    screen: Option<Opened<checkpoint::Header>>,
    start: u64,
    end: u64,
    size: Size,
}

struct Segment {
    start: u64,
    end: u64,
    opened: Opened<Size>,
}

impl Reader {
    /// `None` if the folder holds nothing. It fails if none of what is there can be used, or if the system refuses.
    pub fn open(folder: &Path) -> Result<Option<Self>, Error> {
        let segments = open_segments(folder)?;
        let screen = match header::open::<checkpoint::Header>(&layout::output_screen(folder)) {
            Ok(screen) => screen.filter(|screen| screen.header.offset < LARGEST_OFFSET),
            Err(error) if segments.is_empty() || error.may_pass() => return Err(error),
            Err(_) => None,
        };

        let (end, size) = match (segments.last(), &screen) {
            (Some(last), Some(screen)) => (last.end, screen.header.size),
            (Some(last), None) => (last.end, last.opened.header),
            (None, Some(screen)) => (screen.header.offset, screen.header.size),
            (None, None) => return Ok(None),
        };
        let first = segments.first().map_or(end, |first| first.start);
        let start = first.max(end.saturating_sub(limits::RING as u64));
        Ok(Some(Self { segments, screen, start, end, size: size.clamped() }))
    }

    /// The offset of the first byte that is kept.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// The offset after the last byte that is kept. It is at most [`limits::RING`] beyond the start.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// The terminal's latest size.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Whether the session is known to have printed nothing after [`end`](Self::end).
    pub fn is_complete(&self) -> bool {
        self.screen.as_ref().is_some_and(|screen| screen.header.last && screen.header.offset == self.end)
    }

    /// The part of `from..to` that is kept.
    pub fn read(&self, from: u64, to: u64) -> io::Result<Vec<u8>> {
        let from = from.clamp(self.start, self.end);
        let to = to.clamp(from, self.end);
        let mut bytes = vec![0; (to - from) as usize];

        for Segment { start, end, opened } in &self.segments {
            let first = from.max(*start);
            let last = to.min(*end);
            if first < last {
                let part = &mut bytes[(first - from) as usize..(last - from) as usize];
                opened.file.read_exact_at(part, opened.content_at + (first - start))?;
            }
        }
        Ok(bytes)
    }

    /// The screen that was stored last, if one was.
    pub fn checkpoint(&self) -> Result<Option<Checkpoint>, Error> {
        self.screen.as_ref().map(Checkpoint::read).transpose()
    }
}

/// The newest segments that touch each other, oldest first.
fn open_segments(folder: &Path) -> Result<Vec<Segment>, Error> {
    let mut segments: Vec<Segment> = Vec::new();
    let starts = layout::output_segments(folder)?.into_iter().rev().filter(|start| *start < LARGEST_OFFSET);

    for start in starts.take(MOST_SEGMENTS) {
        let opened = match header::open::<Size>(&layout::output_segment(folder, start)) {
            Ok(Some(opened)) if opened.content_length > 0 => opened,
            Ok(_) => continue,
            // Older output could not be shown with what follows it anyway.
            Err(Error::Json(_)) if !segments.is_empty() => break,
            Err(error) => return Err(error),
        };

        let end = start + opened.content_length.min(LARGEST_OFFSET);
        match segments.last() {
            Some(next) if end < next.start => break,
            Some(next) => segments.push(Segment { start, end: next.start, opened }),
            None => segments.push(Segment { start, end, opened }),
        }
    }

    segments.reverse();
    Ok(segments)
}
