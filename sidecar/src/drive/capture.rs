//! Collects a stretch of output of any length in bounded memory: its head and its tail, as text and as raw bytes.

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

pub struct Capture {
    /// How far into the ring it has read.
    pub offset: u64,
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

    pub fn limit(&self) -> usize {
        self.text.limit
    }

    /// About how much memory it holds.
    pub fn weight(&self) -> usize {
        [&self.text, &self.raw].iter().map(|clip| clip.head.len() + clip.tail.len()).sum::<usize>() / 3
    }

    pub fn read(&mut self, ring: &Ring, to: u64) {
        let missed = ring.start().min(to).saturating_sub(self.offset);
        let mut settled = if missed > 0 { notice(missed) } else { String::new() };
        for bytes in ring.slices(self.offset, to) {
            self.raw.push(bytes);
            self.cleaner.feed(bytes, &mut settled);
        }
        self.text.push(settled.as_bytes());
        self.missed += missed;
        self.offset = self.offset.max(to);
    }

    /// Drops a prompt of `lines` line ends from the end of the text.
    pub fn drop_prompt(&mut self, lines: usize) {
        self.cleaner.drop_last(lines);
    }

    /// Fills in an answer's output, in at most `limit` bytes.
    pub fn render(&self, limit: usize, raw: bool, answer: &mut Answer) {
        let limit = limit.min(self.limit());
        let mut text = self.text.clone();
        text.push(self.cleaner.open().as_bytes());
        // A limit too small for the notice is kept by the output alone.
        let (head, tail) = text.ends(limit, if limit >= 4 * NOTICE { NOTICE } else { 0 });
        let omitted = if tail.is_empty() && head.len() as u64 == text.total {
            answer.output = String::from_utf8_lossy(&head).into();
            0
        } else {
            let (head, tail) = (whole_head(&head), whole_tail(&tail));
            let omitted = text.total - (head.len() + tail.len()) as u64;
            let line_end = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
            answer.output = format!("{head}{line_end}{}{tail}", notice(omitted));
            omitted
        };
        answer.omitted_bytes = omitted + self.missed;
        answer.truncated = answer.omitted_bytes > 0;
        if raw {
            let (head, tail) = self.raw.ends(limit, 0);
            answer.truncated |= self.raw.total > limit as u64;
            answer.output_base64 = Some(BASE64_STANDARD.encode([head, tail].concat()));
        }
    }
}

fn notice(omitted: u64) -> String {
    format!("[ptyard: {omitted} bytes omitted]\n")
}

fn whole_head(bytes: &[u8]) -> &str {
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    text.rfind('\n').filter(|end| text.len() - end <= LINE_SEARCH).map_or(text, |end| &text[..=end])
}

fn whole_tail(bytes: &[u8]) -> &str {
    let text = bytes.utf8_chunks().last().map_or("", |chunk| chunk.valid());
    text.find('\n').filter(|end| *end < LINE_SEARCH && end + 1 < text.len()).map_or(text, |end| &text[end + 1..])
}

/// The first `limit` bytes of a stream, and the last half as many.
#[derive(Clone)]
struct Clip {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Clip {
    fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.head.extend_from_slice(&bytes[..bytes.len().min(self.limit - self.head.len())]);
        let kept = self.limit.div_ceil(2);
        let last = &bytes[bytes.len().saturating_sub(kept)..];
        self.tail.drain(..(self.tail.len() + last.len()).saturating_sub(kept));
        self.tail.extend(last);
        self.total += bytes.len() as u64;
    }

    /// Everything and nothing if it fits in `limit`; else a head and a tail that leave `reserved` bytes free.
    fn ends(&self, limit: usize, reserved: usize) -> (Vec<u8>, Vec<u8>) {
        if self.total <= limit as u64 {
            return (self.head.clone(), Vec::new());
        }
        let room = limit - reserved;
        (self.head[..room / 2].to_vec(), self.tail.range(self.tail.len() - room.div_ceil(2)..).copied().collect())
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;
    use ptyard_protocol::limits;

    use super::*;

    fn answer(printed: &str, limit: usize, follow: bool) -> Answer {
        let mut terminal = Terminal::new(Size::default());
        let mut capture = Capture::new(&terminal, 0, limit);
        for piece in printed.as_bytes().chunks(1001) {
            terminal.print(piece, &mut Vec::new());
            if follow {
                capture.read(terminal.ring(), terminal.ring().end());
            }
        }
        capture.read(terminal.ring(), terminal.ring().end());
        let mut answer = Answer::default();
        capture.render(limit, true, &mut answer);
        answer
    }

    #[test]
    fn output_that_fits_is_whole() {
        let answer = answer("a\r\nb", 4, true);
        assert_eq!((answer.output.as_str(), answer.truncated), ("a\nb", false));
        assert_eq!(answer.output_base64.as_deref(), Some("YQ0KYg=="));
    }

    #[test]
    fn longer_output_keeps_whole_lines_of_head_and_tail_and_counts_the_rest() {
        let lines: String = (1..=5000).map(|n| format!("{n}\n")).collect();
        let answer = answer(&lines.replace('\n', "\r\n"), 1000, true);
        let (head, tail) = answer.output.split_once(&notice(answer.omitted_bytes)).unwrap();
        assert!(answer.truncated && answer.output.len() <= 1000 && head.len() > 400 && tail.len() > 400);
        assert!(lines.starts_with(head) && lines.ends_with(&format!("\n{tail}")));
        assert_eq!(head.len() + tail.len() + answer.omitted_bytes as usize, lines.len());
    }

    #[test]
    fn no_cut_splits_a_character() {
        for limit in (1..12).chain(300..304) {
            assert!(!answer(&"世".repeat(500), limit, true).output.contains('\u{fffd}'), "at {limit}");
        }
    }

    #[test]
    fn what_left_the_ring_is_reported() {
        let answer = answer(&"x".repeat(limits::RING + 7), limits::OUTPUT, false);
        assert!(answer.output.starts_with("[ptyard: 7 bytes omitted]\nxxx"));
        assert_eq!((answer.truncated, answer.omitted_bytes), (true, 7));
    }
}
