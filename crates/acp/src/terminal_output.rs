//! The end of what one ACP terminal has printed.

use std::collections::VecDeque;

pub(crate) struct TerminalOutput {
    bytes: VecDeque<u8>,
    limit: usize,
    is_truncated: bool,
}

/// At most so many bytes of the output's end, as whole characters.
#[derive(Debug, PartialEq)]
pub(crate) struct Excerpt {
    pub text: String,
    pub is_truncated: bool,
}

impl TerminalOutput {
    pub fn new(limit: usize) -> Self {
        Self { bytes: VecDeque::new(), limit, is_truncated: false }
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        self.limit_to(self.limit);
    }

    pub fn limit_to(&mut self, limit: usize) {
        self.limit = self.limit.min(limit);
        let excess = self.bytes.len().saturating_sub(self.limit);
        if excess > 0 {
            self.is_truncated = true;
            self.bytes.drain(..excess);
            self.bytes.shrink_to(2 * self.limit);
        }
    }

    /// While more may come, a last character that has not arrived whole is left out.
    pub fn excerpt(&self, limit: usize, is_complete: bool) -> Excerpt {
        let limit = limit.min(self.limit);
        let skipped = self.bytes.len().saturating_sub(limit);
        let mut is_truncated = self.is_truncated || skipped > 0;
        let mut bytes = Vec::from_iter(self.bytes.range(skipped..).copied());

        if is_truncated {
            let rest_of_a_character = bytes.iter().take(3).take_while(|byte| *byte & 0xc0 == 0x80).count();
            bytes.drain(..rest_of_a_character);
        }
        if !is_complete && let Some(unfinished) = bytes.utf8_chunks().last().map(|chunk| chunk.invalid().len()) {
            bytes.truncate(bytes.len() - unfinished);
        }

        // The replacement for an invalid byte is longer than that.
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        if text.len() > limit {
            text.drain(..text.ceil_char_boundary(text.len() - limit));
            is_truncated = true;
        }
        Excerpt { text, is_truncated }
    }
}

#[test]
fn an_excerpt_is_the_end_in_whole_characters_and_within_the_limit() {
    let cases: [(&[u8], usize, bool, &str, bool); 7] = [
        (b"abc", 3, true, "abc", false),
        (b"abcd", 3, true, "bcd", true),
        (b"abc", 0, true, "", true),
        ("é世".as_bytes(), 4, true, "世", true),
        (b"a\xe4\xb8", 9, false, "a", false),
        (b"a\xe4\xb8", 9, true, "a\u{fffd}", false),
        (b"\xff\xffa", 5, true, "\u{fffd}a", true),
    ];
    for (printed, limit, is_complete, text, is_truncated) in cases {
        let mut output = TerminalOutput::new(limit);
        for byte in printed {
            output.push(&[*byte]);
        }
        assert_eq!(output.excerpt(usize::MAX, is_complete), Excerpt { text: text.into(), is_truncated });
    }
}
