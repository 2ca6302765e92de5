//! Terminal output as the plain text that a person would have read.
//!
//! Escapes go, and carriage returns, backspaces and erasures take effect, so a progress bar appears once.
//! Long lines are not wrapped and tabs stay tabs.

use std::collections::VecDeque;

use super::escape::{Control, Token, Tokenizer};
use super::utf8;

/// A line longer than this is handed out in parts, and what was handed out can no longer be overwritten.
const LINE_CHARS: usize = 16 * 1024;
/// How far up a program can move to redraw several lines of progress.
pub const REDRAWN_LINES: usize = 64;

pub struct Cleaner {
    tokens: Tokenizer,
    decoder: utf8::Decoder,
    page: Page,
}

/// The lines that can still change. There is always at least one.
struct Page {
    lines: VecDeque<Vec<char>>,
    row: usize,
    col: usize,
    width: usize,
    /// How many lines above the last stay open to change.
    window: usize,
}

impl Cleaner {
    pub fn new(width: u16, window: usize) -> Self {
        let page = Page { lines: VecDeque::from([Vec::new()]), row: 0, col: 0, width: width.max(1).into(), window };
        Self { tokens: Tokenizer::default(), decoder: utf8::Decoder::default(), page }
    }

    /// Appends to `settled` the text that can no longer change.
    pub fn feed(&mut self, bytes: &[u8], settled: &mut String) {
        self.tokens.feed(bytes, |token| {
            let print = |text: &str| text.chars().for_each(|ch| self.page.print(ch, settled));
            match token {
                Token::Text(text) => self.decoder.feed(text, print),
                Token::Fragment(_) => self.decoder.flush(print),
                Token::Sequence(sequence) => {
                    self.decoder.flush(print);
                    if let Some(control @ Control { marker: None, intermediate: None, .. }) = Control::parse(sequence) {
                        self.page.control(&control, settled);
                    }
                }
            }
        });
    }

    /// The text that follows what has settled.
    pub fn open(&self) -> String {
        self.page.lines.iter().map(|line| line.iter().collect::<String>()).collect::<Vec<_>>().join("\n")
    }

    /// Hands out the open text, and goes on as if at the start of a line.
    pub fn settle(&mut self, settled: &mut String) {
        settled.push_str(&self.open());
        self.page.clear();
    }

    /// Drops a prompt: the unfinished last line and `above` lines before it.
    pub fn drop_last(&mut self, above: usize) {
        let page = &mut self.page;
        page.lines.truncate(page.lines.len().saturating_sub(above + 1));
        // A shell moves to a new line after an interrupt, even from the start of one.
        page.lines.pop_back_if(|line| line.is_empty());
        page.lines.push_back(Vec::new());
        (page.row, page.col) = (page.lines.len() - 1, 0);
    }
}

impl Page {
    fn print(&mut self, ch: char, settled: &mut String) {
        match ch {
            '\n' | '\x0b' | '\x0c' => self.next_line(settled),
            '\r' => self.col = self.row_start(),
            '\x08' => self.col = self.col.saturating_sub(1),
            _ if ch.is_control() && ch != '\t' => {}
            _ => {
                if self.col >= LINE_CHARS {
                    for (index, line) in self.lines.iter().enumerate() {
                        settled.extend((index > 0).then_some(&'\n').into_iter().chain(line));
                    }
                    self.clear();
                }
                let line = &mut self.lines[self.row];
                if line.len() <= self.col {
                    line.resize(self.col + 1, ' ');
                }
                line[self.col] = ch;
                self.col += 1;
            }
        }
    }

    /// Where the terminal row under the cursor begins within its line. A full row has not wrapped yet.
    fn row_start(&self) -> usize {
        self.col.saturating_sub(1) / self.width * self.width
    }

    fn next_line(&mut self, settled: &mut String) {
        (self.row, self.col) = (self.row + 1, 0);
        if self.row < self.lines.len() {
            return;
        }
        let mut line = Vec::new();
        if self.lines.len() > self.window {
            line = self.lines.pop_front().unwrap_or_default();
            settled.extend(line.drain(..).chain(['\n']));
            self.row -= 1;
        }
        self.lines.push_back(line);
    }

    fn clear(&mut self) {
        self.lines = VecDeque::from([Vec::new()]);
        (self.row, self.col) = (0, 0);
    }

    fn control(&mut self, control: &Control<'_>, settled: &mut String) {
        let count = usize::from(control.first().max(1)).min(self.width);
        let (start, col) = (self.row_start(), self.col);
        let line = &mut self.lines[self.row];
        let within = col.min(line.len())..(col + count).min(line.len());
        match (control.action, control.first()) {
            (b'C', _) => self.col = (col + count).min(start + self.width).max(col),
            (b'D', _) => self.col = col.saturating_sub(count),
            (b'G' | b'`', _) => self.col = start + count - 1,
            (b'K', 0) => line.truncate(col),
            (b'K', 1) if col + 1 < line.len() => line[start..=col].fill(' '),
            (b'K', _) => line.truncate(start),
            (b'J', 0) => {
                line.truncate(col);
                self.lines.truncate(self.row + 1);
            }
            (b'P', _) => drop(line.drain(within)),
            (b'X', _) => line[within].fill(' '),
            (b'@', _) if line.len() < LINE_CHARS => drop(line.splice(within.start..within.start, vec![' '; count])),
            (b'A' | b'F', _) => {
                (0..count).for_each(|_| self.up());
                if control.action == b'F' {
                    self.col = self.row_start();
                }
            }
            (b'B' | b'E', _) => {
                (0..count.min(self.window + 1)).for_each(|_| self.next_line(settled));
                self.col = if control.action == b'B' { col - start } else { 0 };
            }
            // Text has no fixed rows to jump to, so what a full-screen program draws elsewhere starts a new line.
            (b'H' | b'f' | b'd', _) => {
                self.row = self.lines.len() - 1;
                self.col = 0;
                if !self.lines[self.row].is_empty() {
                    self.next_line(settled);
                }
            }
            _ => {}
        }
    }

    fn up(&mut self) {
        if self.col >= self.width && self.lines[self.row].len() > self.width {
            self.col -= self.width;
        } else if self.row > 0 {
            self.row -= 1;
            self.col += self.lines[self.row].len().saturating_sub(1) / self.width * self.width;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::{chunked, output, seeded};
    use super::*;

    fn clean<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
        let (mut cleaner, mut text) = (Cleaner::new(20, 4), String::new());
        chunks.into_iter().for_each(|chunk| cleaner.feed(chunk, &mut text));
        text + &cleaner.open()
    }

    #[test]
    fn text_is_what_a_person_would_have_read() {
        for (printed, read) in [
            ("\x1b[1;31mred\x1b[0m\r\n", "red\n"),
            ("10%\r50%\r100%\r\ndone", "100%\ndone"),
            ("a long status\r\x1b[Kok\r\n", "ok\n"),
            ("helo\x08lo\r\n", "hello\n"),
            ("a\tb  \r\n\r\n", "a\tb  \n\n"),
            ("\x1b]0;title\x07\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\", "link"),
            ("a 1%\r\nb 1%\r\n\x1b[2Aa 9%\r\nb 9%\r\n", "a 9%\nb 9%\n"),
            ("abcdefghijklmnopqrstuvwxyz\r\n", "abcdefghijklmnopqrstuvwxyz\n"),
            // How readline wraps at the right margin.
            ("abcdefghijklmnopqrst \ruv\r\n", "abcdefghijklmnopqrstuv\n"),
            ("héllo 世界 🦀\x07\0", "héllo 世界 🦀"),
        ] {
            assert_eq!(clean([printed.as_bytes()]), read, "for {printed:?}");
        }
    }

    #[test]
    fn invalid_bytes_become_replacement_characters() {
        assert_eq!(clean([&b"a\xff\xe4\xb8b"[..]]), "a\u{fffd}\u{fffd}b");
    }

    #[test]
    fn a_line_without_end_is_handed_out_whole() {
        let line = "x".repeat(3 * LINE_CHARS + 5);
        let (mut cleaner, mut text) = (Cleaner::new(80, 4), String::new());
        cleaner.feed(line.as_bytes(), &mut text);
        assert_eq!(cleaner.open().len(), 5);
        assert_eq!(text + &cleaner.open(), line);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn chunk_boundaries_never_change_the_text(bytes in output(), sizes in prop::collection::vec(1..9usize, 1..9)) {
            let text = clean([&bytes[..]]);
            prop_assert!(!text.contains(['\x1b', '\r']));
            prop_assert_eq!(clean(chunked(&bytes, &sizes)), text);
        }
    }
}
