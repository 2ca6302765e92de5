//! Decodes UTF-8 that arrives in pieces. Invalid bytes become U+FFFD.

#[derive(Default)]
pub struct Decoder {
    carry: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, mut bytes: &[u8], mut text: impl FnMut(&str)) {
        while let ([_, ..], [next, rest @ ..]) = (&self.carry[..], bytes) {
            if !is_continuation(*next) {
                self.flush(&mut text);
                break;
            }
            self.carry.push(*next);
            bytes = rest;
            if unfinished(&self.carry) == 0 {
                self.flush(&mut text);
            }
        }
        let (whole, rest) = bytes.split_at(bytes.len() - unfinished(bytes));
        text(&String::from_utf8_lossy(whole));
        self.carry.extend_from_slice(rest);
    }

    /// Gives up on a character that was begun.
    pub fn flush(&mut self, mut text: impl FnMut(&str)) {
        if !self.carry.is_empty() {
            text(&String::from_utf8_lossy(&self.carry));
            self.carry.clear();
        }
    }

    /// How many bytes wait for the rest of their character.
    pub fn pending(&self) -> usize {
        self.carry.len()
    }
}

pub fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// How many bytes at the end begin a character without finishing it.
pub fn unfinished(bytes: &[u8]) -> usize {
    let Some(following) = bytes.iter().rev().take(3).position(|&byte| !is_continuation(byte)) else { return 0 };
    match std::str::from_utf8(&bytes[bytes.len() - following - 1..]) {
        Err(error) if error.error_len().is_none() => following + 1,
        _ => 0,
    }
}
