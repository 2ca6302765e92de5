//! Collects a stretch of output of any length in bounded memory: its head and its tail, as text and as raw bytes.
//!
//! Runs and calls feed a capture from the ring as output comes. Whatever it leaves out, it counts and says so.

use std::collections::VecDeque;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ptyard_protocol::drive::Answer;
use ptyard_terminal::text::{Cleaner, REDRAWN_LINES};
use ptyard_terminal::{Ring, Terminal};

/// The longest notice between head and tail.
const NOTICE: usize = 64;
/// A cut moves by up to this many bytes to fall between lines.
const LINE_SEARCH: usize = 200;

/// How a call wants its output.
#[derive(Clone, Copy)]
pub struct Format {
    /// The most bytes of output.
    pub limit: usize,
    /// Whether the terminal's own bytes go with the text.
    pub raw: bool,
}

pub struct Capture {
    /// How far into the ring it has read.
    offset: u64,
    cleaner: Cleaner,
    text: Clip,
    raw: Clip,
    /// Bytes that left the ring before they were read.
    missed: u64,
}

impl Capture {
    pub fn new(terminal: &Terminal, from: u64, limit: usize) -> Self {
        let cleaner = Cleaner::new(terminal.size().cols, REDRAWN_LINES);
        Self { offset: from, cleaner, text: Clip::new(limit), raw: Clip::new(limit), missed: 0 }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn limit(&self) -> usize {
        self.text.limit
    }

    /// About how much output it keeps. It holds each byte three times: as text, raw, and half of each as a tail.
    pub fn kept_bytes(&self) -> usize {
        (self.text.len() + self.raw.len()) / 3
    }

    pub fn read(&mut self, ring: &Ring, to: u64) {
        let missed = ring.start().min(to).saturating_sub(self.offset);
        self.missed += missed;

        let mut settled = if missed > 0 { notice(missed) } else { String::new() };
        for bytes in ring.slices(self.offset, to) {
            self.raw.push(bytes);
            self.cleaner.feed(bytes, &mut settled);
        }
        self.text.push(settled.as_bytes());
        self.offset = self.offset.max(to);
    }

    /// Drops a prompt of `lines` line ends from the end of the text.
    pub fn drop_prompt(&mut self, lines: usize) {
        self.cleaner.drop_last(lines);
    }

    /// An answer that holds only the output, and the offset after it.
    pub fn render(&self, format: Format) -> Answer {
        let limit = format.limit.min(self.limit());
        let mut answer = Answer { offset: self.offset, omitted_bytes: self.missed, ..Answer::default() };

        let mut text = self.text.clone();
        text.push(self.cleaner.open().as_bytes());
        if let Some(whole) = text.whole(limit) {
            answer.output = String::from_utf8_lossy(whole).into();
        } else {
            // A limit too small for the notice is kept by the output alone.
            let room = if limit >= 4 * NOTICE { limit - NOTICE } else { limit };
            let ends = text.ends(room);
            let head = tidy_head(ends.head);
            let tail = tidy_tail(&ends.tail);

            let omitted = text.total - (head.len() + tail.len()) as u64;
            let line_end = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
            answer.output = format!("{head}{line_end}{}{tail}", notice(omitted));
            answer.omitted_bytes += omitted;
        }
        answer.truncated = answer.omitted_bytes > 0;

        if format.raw {
            let encoded = if let Some(whole) = self.raw.whole(limit) {
                BASE64_STANDARD.encode(whole)
            } else {
                answer.truncated = true;
                let ends = self.raw.ends(limit);
                BASE64_STANDARD.encode([ends.head, &ends.tail].concat())
            };
            answer.output_base64 = Some(encoded);
        }
        answer
    }
}

fn notice(omitted: u64) -> String {
    format!("[ptyard: {omitted} bytes omitted]\n")
}

/// Ends a head at a whole character, and at a line end if one is near.
fn tidy_head(bytes: &[u8]) -> &str {
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    match text.rfind('\n') {
        Some(line_end) if text.len() - line_end <= LINE_SEARCH => &text[..=line_end],
        _ => text,
    }
}

/// Begins a tail at a whole character, and at a new line if one is near.
fn tidy_tail(bytes: &[u8]) -> &str {
    let text = bytes.utf8_chunks().last().map_or("", |chunk| chunk.valid());
    match text.find('\n') {
        Some(line_end) if line_end < LINE_SEARCH && line_end + 1 < text.len() => &text[line_end + 1..],
        _ => text,
    }
}

/// The first `limit` bytes of a stream, and the last half as many.
#[derive(Clone)]
struct Clip {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

struct Ends<'a> {
    head: &'a [u8],
    tail: Vec<u8>,
}

impl Clip {
    fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    fn len(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;

        let head_room = self.limit - self.head.len();
        self.head.extend_from_slice(&bytes[..bytes.len().min(head_room)]);

        let tail_limit = self.limit.div_ceil(2);
        let last = &bytes[bytes.len().saturating_sub(tail_limit)..];
        let excess = (self.tail.len() + last.len()).saturating_sub(tail_limit);
        self.tail.drain(..excess);
        self.tail.extend(last);
    }

    /// The whole stream, if it fits in `limit`, which is at most the clip's own.
    fn whole(&self, limit: usize) -> Option<&[u8]> {
        (self.total <= limit as u64).then_some(&self.head)
    }

    /// A head and a tail of `room` bytes together, from a stream that is longer than that.
    fn ends(&self, room: usize) -> Ends<'_> {
        let tail_start = self.tail.len() - room.div_ceil(2);
        Ends { head: &self.head[..room / 2], tail: self.tail.range(tail_start..).copied().collect() }
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;
    use ptyard_protocol::limits;

    use super::*;

    /// The answer of a capture that reads the output as it comes.
    fn followed(printed: &str, limit: usize) -> Answer {
        let mut terminal = Terminal::new(Size::default());
        let mut capture = Capture::new(&terminal, 0, limit);
        for piece in printed.as_bytes().chunks(1001) {
            terminal.print(piece, &mut Vec::new());
            capture.read(terminal.ring(), terminal.ring().end());
        }
        capture.render(Format { limit, raw: true })
    }

    #[test]
    fn output_that_fits_is_whole() {
        let answer = followed("a\r\nb", 4);
        assert_eq!(answer.output, "a\nb");
        assert!(!answer.truncated);
        assert_eq!(answer.output_base64.as_deref(), Some("YQ0KYg=="));
    }

    #[test]
    fn longer_output_keeps_whole_lines_of_head_and_tail_and_counts_the_rest() {
        let lines: String = (1..=5000).map(|n| format!("{n}\n")).collect();
        let answer = followed(&lines.replace('\n', "\r\n"), 1000);
        assert!(answer.truncated);
        assert!(answer.output.len() <= 1000);

        let (head, tail) = answer.output.split_once(&notice(answer.omitted_bytes)).unwrap();
        assert!(head.len() > 400 && lines.starts_with(head));
        assert!(tail.len() > 400 && lines.ends_with(&format!("\n{tail}")));
        assert_eq!(head.len() + tail.len() + answer.omitted_bytes as usize, lines.len());
    }

    #[test]
    fn no_cut_splits_a_character() {
        for limit in (1..12).chain(300..304) {
            assert!(!followed(&"世".repeat(500), limit).output.contains('\u{fffd}'), "at {limit}");
        }
    }

    #[test]
    fn what_left_the_ring_is_reported() {
        let mut terminal = Terminal::new(Size::default());
        let mut capture = Capture::new(&terminal, 0, limits::OUTPUT);
        terminal.print(&vec![b'x'; limits::RING + 7], &mut Vec::new());
        capture.read(terminal.ring(), terminal.ring().end());

        let answer = capture.render(Format { limit: limits::OUTPUT, raw: true });
        assert!(answer.output.starts_with("[ptyard: 7 bytes omitted]\nxxx"));
        assert!(answer.truncated);
        assert_eq!(answer.omitted_bytes, 7);
    }
}
