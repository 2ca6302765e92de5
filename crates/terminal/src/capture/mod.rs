//! Collects a stretch of output of any length in bounded memory: its head and its tail, as text and as raw bytes.
//!
//! The sidecar's runs and calls feed a [`Capture`] from the ring as output comes. For output that is only in storage
//! any more, the sidecar and the archive call [`answer`]. Whatever is left out is counted, and the text says so.

mod clip;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ptyard_protocol::drive::Answer;
use ptyard_protocol::records::Span;

use self::clip::Clip;
use crate::text::{Cleaner, REDRAWN_LINES};
use crate::{Ring, Terminal};

/// The longest notice between head and tail.
const NOTICE: usize = 64;
/// A cut moves by up to this many bytes to fall between lines.
const LINE_SEARCH: usize = 200;
/// How much is cleaned at a time, which bounds the text that waits to be clipped.
const PIECE: usize = 64 * 1024;

/// How a call wants its output.
#[derive(Clone, Copy)]
pub struct Format {
    /// The most bytes of output.
    pub limit: usize,
    /// Whether the terminal's own bytes go with the text.
    pub raw: bool,
}

/// What storage has of a session's output.
#[derive(Clone, Copy)]
pub struct Kept<'a> {
    /// The offset of the first byte.
    pub start: u64,
    /// The terminal's own bytes.
    pub bytes: &'a [u8],
    /// The terminal's width.
    pub cols: u16,
}

/// An answer that holds only the output in `span`, and the offset after it. What is not kept of that is marked.
///
/// `prompt_lines` is for a span that ends in a prompt, as in [`Capture::drop_prompt`].
pub fn answer(kept: Kept<'_>, span: Span, prompt_lines: Option<usize>, format: Format) -> Answer {
    let kept_end = kept.start.saturating_add(kept.bytes.len() as u64);
    let end = if span.end >= Span::OPEN_END { kept_end } else { span.end }.max(span.start);
    let index = |offset: u64| (offset.clamp(kept.start, kept_end) - kept.start) as usize;
    let bytes = &kept.bytes[index(span.start)..index(end)];

    let mut capture = Capture::with_width(kept.cols, span.start, format.limit);
    if !bytes.is_empty() {
        capture.skip_to(kept.start);
        capture.feed(bytes);
    }
    if let Some(lines) = prompt_lines
        && capture.offset == end
    {
        capture.drop_prompt(lines);
    }
    capture.skip_to(end);
    capture.render(format)
}

/// The ends of the output from some offset on.
pub struct Capture {
    /// How far it has read.
    offset: u64,
    cleaner: Cleaner,
    text: Clip,
    raw: Clip,
    /// Bytes that were gone before they were read.
    missed: u64,
}

impl Capture {
    /// Keeps at most `limit` bytes of text, and as many raw.
    pub fn new(terminal: &Terminal, from: u64, limit: usize) -> Self {
        Self::with_width(terminal.size().cols, from, limit)
    }

    fn with_width(cols: u16, from: u64, limit: usize) -> Self {
        let cleaner = Cleaner::new(cols, REDRAWN_LINES);
        Self { offset: from, cleaner, text: Clip::new(limit), raw: Clip::new(limit), missed: 0 }
    }

    /// The offset of the next byte that it will read.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The most bytes that it can answer with.
    pub fn limit(&self) -> usize {
        self.text.limit()
    }

    /// The bytes that it has allocated for settled output, which are at most twice its limit.
    pub fn memory(&self) -> usize {
        self.text.memory() + self.raw.memory()
    }

    /// Lowers its limit, and gives up what lies beyond that.
    pub fn shrink(&mut self, limit: usize) {
        self.text.shrink(limit);
        self.raw.shrink(limit);
    }

    /// Like [`Self::shrink`], for the raw bytes alone.
    pub fn shrink_raw(&mut self, limit: usize) {
        self.raw.shrink(limit);
    }

    /// Reads on, up to the offset `to`.
    pub fn read(&mut self, ring: &Ring, to: u64) {
        self.skip_to(ring.start().min(to));
        for bytes in ring.slices(self.offset, to) {
            self.feed(bytes);
        }
        self.offset = self.offset.max(to);
    }

    fn feed(&mut self, bytes: &[u8]) {
        let mut settled = String::new();
        for piece in bytes.chunks(PIECE) {
            settled.clear();
            self.cleaner.feed(piece, &mut settled);
            self.text.push(settled.as_bytes());
        }
        self.raw.push(bytes);
        self.offset += bytes.len() as u64;
    }

    /// Marks the output before `offset` as missing, as far as it has not been read.
    fn skip_to(&mut self, offset: u64) {
        let missed = offset.saturating_sub(self.offset);
        if missed == 0 {
            return;
        }

        let mut text = String::new();
        self.cleaner.settle(&mut text);
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        self.text.push((text + &notice(missed)).as_bytes());
        self.missed += missed;
        self.offset = offset;
    }

    /// Drops a prompt of `lines` line ends from the end of the text.
    pub fn drop_prompt(&mut self, lines: usize) {
        self.cleaner.drop_last(lines.min(REDRAWN_LINES + 1));
    }

    /// No more output will be read, so the lines that could have been redrawn need no memory of their own.
    pub fn close(&mut self) {
        let mut text = String::new();
        self.cleaner.settle(&mut text);
        self.text.push(text.as_bytes());
    }

    /// An answer that holds only the output, and the offset after it.
    pub fn render(&self, format: Format) -> Answer {
        let limit = format.limit.min(self.limit());
        let mut answer = Answer { offset: self.offset, omitted_bytes: self.missed, ..Answer::default() };
        answer.dropped_bytes = self.cleaner.dropped();

        let open = self.cleaner.open();
        if let Some(whole) = self.text.whole(open.as_bytes(), limit) {
            answer.output = String::from_utf8(whole).unwrap_or_default();
        } else {
            // A limit too small for the notice is kept by the output alone.
            let room = if limit >= 4 * NOTICE { limit - NOTICE } else { limit };
            let ends = self.text.ends(open.as_bytes(), room);
            let head = tidy_head(&ends.head);
            let tail = tidy_tail(&ends.tail);

            let omitted = self.text.total() + open.len() as u64 - (head.len() + tail.len()) as u64;
            let line_end = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
            answer.output = [head, line_end, &notice(omitted), tail].concat();
            answer.omitted_bytes = answer.omitted_bytes.saturating_add(omitted);
        }
        answer.truncated = answer.omitted_bytes > 0;

        if format.raw {
            let limit = limit.min(self.raw.limit());
            let bytes = self.raw.whole(&[], limit).unwrap_or_else(|| {
                answer.truncated = true;
                let ends = self.raw.ends(&[], limit);
                [ends.head, ends.tail].concat()
            });
            answer.output_base64 = Some(BASE64_STANDARD.encode(bytes));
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

    #[test]
    fn an_answer_from_storage_marks_whatever_is_missing_of_its_span() {
        let kept = Kept { start: 10, bytes: b"one\r\ntwo\r\n$ ", cols: 80 };
        let format = Format { limit: 1000, raw: false };

        for (start, end, prompt_lines, output, omitted) in [
            (15, 20, None, "two\n", 0),
            (15, 15, None, "", 0),
            (15, 22, Some(0), "two\n", 0),
            (15, Span::OPEN_END, None, "two\n$ ", 0),
            (4, 15, None, "[ptyard: 6 bytes omitted]\none\n", 6),
            (2, 5, None, "[ptyard: 3 bytes omitted]\n", 3),
            (15, 30, Some(0), "two\n$ \n[ptyard: 8 bytes omitted]\n", 8),
            (40, 42, None, "[ptyard: 2 bytes omitted]\n", 2),
            (20, 15, Some(usize::MAX), "", 0),
        ] {
            let answer = answer(kept, Span { start, end }, prompt_lines, format);
            assert_eq!(answer.output, output, "for {start}..{end}");
            assert_eq!(answer.omitted_bytes, omitted, "for {start}..{end}");
            assert_eq!(answer.truncated, omitted > 0);
        }
    }
}
