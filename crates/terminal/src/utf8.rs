//! UTF-8 that arrives in pieces, which can end within a character.

/// A character has at most four bytes, so at most three can wait for the rest.
pub(crate) const MAX_UNFINISHED: usize = 3;

/// How many bytes at the end begin a character without finishing it.
#[inline]
pub fn unfinished(bytes: &[u8]) -> usize {
    let mut from_end = bytes.iter().rev().take(MAX_UNFINISHED);
    let Some(continuations) = from_end.position(|&byte| !is_continuation(byte)) else { return 0 };

    let last_character = &bytes[bytes.len() - continuations - 1..];
    match str::from_utf8(last_character) {
        // No length means that the input ended too soon, and not that it is invalid.
        Err(error) if error.error_len().is_none() => last_character.len(),
        _ => 0,
    }
}

#[inline]
fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// Decodes a stream piece by piece. Invalid bytes become U+FFFD.
#[derive(Default)]
pub(crate) struct Decoder {
    /// The start of a character, from the piece before.
    carry: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, mut bytes: &[u8], mut emit: impl FnMut(&str)) {
        while !self.carry.is_empty()
            && let Some((&next, rest)) = bytes.split_first()
        {
            if !is_continuation(next) {
                self.flush(&mut emit);
                break;
            }
            self.carry.push(next);
            bytes = rest;
            if unfinished(&self.carry) == 0 {
                self.flush(&mut emit);
            }
        }

        let (whole, rest) = bytes.split_at(bytes.len() - unfinished(bytes));
        emit(&String::from_utf8_lossy(whole));
        self.carry.extend_from_slice(rest);
    }

    /// Gives up on a character that was begun.
    pub fn flush(&mut self, mut emit: impl FnMut(&str)) {
        if !self.carry.is_empty() {
            emit(&String::from_utf8_lossy(&self.carry));
            self.carry.clear();
        }
    }

    /// How many bytes wait for the rest of their character.
    pub fn pending(&self) -> usize {
        self.carry.len()
    }
}
