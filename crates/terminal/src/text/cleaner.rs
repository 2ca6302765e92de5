//! Decodes a stream of output, and plays it onto a page of the lines that can still change.

use super::page::Page;
use crate::escape::Control;
use crate::tokenizer::{Token, Tokenizer};
use crate::utf8;

/// How far up a program can move to redraw several lines of progress. It is the usual window of a [`Cleaner`].
pub const REDRAWN_LINES: usize = 64;

/// Turns terminal output into plain text. Text has *settled* once no later output can change it, and is *open* until then.
pub struct Cleaner {
    tokenizer: Tokenizer,
    decoder: utf8::Decoder,
    page: Page,
    dropped: u64,
}

impl Cleaner {
    /// For a terminal of `width` columns. `window` is how many lines above the last one stay open.
    pub fn new(width: u16, window: usize) -> Self {
        let page = Page::new(width.max(1).into(), window);
        Self { tokenizer: Tokenizer::default(), decoder: utf8::Decoder::default(), page, dropped: 0 }
    }

    /// Takes output, and appends to `settled` the text that can no longer change.
    pub fn feed(&mut self, bytes: &[u8], settled: &mut String) {
        self.tokenizer.feed(bytes, |token| {
            let print = |text: &str| self.dropped += self.page.print(text, settled) as u64;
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

    /// How many bytes it has left out that are not terminal control, such as NULs.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// The text that follows what has settled.
    pub fn open(&self) -> String {
        let mut text = String::new();
        self.page.write(&mut text);
        text
    }

    /// Hands out the open text, and goes on as if at the start of a line.
    pub fn settle(&mut self, settled: &mut String) {
        self.page.settle(settled);
    }

    /// Drops a prompt: the unfinished last line and `above` lines before it.
    pub fn drop_last(&mut self, above: usize) {
        self.page.drop_last(above);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::strategies::{chunk_sizes, chunked, output, seeded};
    use crate::text::page::LINE_CHARS;

    fn clean<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
        let mut cleaner = Cleaner::new(20, 4);
        let mut settled = String::new();
        for chunk in chunks {
            cleaner.feed(chunk, &mut settled);
        }
        settled + &cleaner.open()
    }

    #[test]
    fn text_is_what_a_person_would_have_read() {
        let cases = [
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
        ];
        for (printed, read) in cases {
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
        let mut cleaner = Cleaner::new(80, 4);
        let mut settled = String::new();

        cleaner.feed(line.as_bytes(), &mut settled);

        assert_eq!(cleaner.open().len(), 5);
        assert_eq!(settled + &cleaner.open(), line);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn chunk_boundaries_never_change_the_text(bytes in output(), sizes in chunk_sizes(8)) {
            let text = clean([&bytes[..]]);

            prop_assert!(!text.contains(['\x1b', '\r']));
            prop_assert_eq!(clean(chunked(&bytes, &sizes)), text);
        }
    }
}
