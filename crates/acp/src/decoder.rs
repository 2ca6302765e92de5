//! Cuts the agent's stdout into lines, and reads each as a message. It holds at most one message's worth of bytes.

use ptyard_protocol::limits;

use crate::rpc::Message;

/// How much is kept of a line that is not a message.
const TEXT_BYTES: usize = 2048;

#[derive(Debug, PartialEq)]
pub enum Line {
    Message(Message),
    /// The start of a line over the limit. The rest of it is skipped.
    Oversized(Vec<u8>),
    /// The start of a line that is not JSON-RPC, such as a banner.
    Text(Vec<u8>),
}

pub struct Decoder {
    limit: usize,
    partial: Vec<u8>,
    /// Whether the current line has been reported as oversized.
    skipping: bool,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { limit: limits::ACP_MESSAGE, partial: Vec::new(), skipping: false }
    }
}

impl Decoder {
    /// Takes bytes off the front of `input`, up to the end of one line at most.
    pub fn decode(&mut self, input: &mut &[u8]) -> Option<Line> {
        let newline = memchr::memchr(b'\n', input);
        let piece = &input[..newline.unwrap_or(input.len())];
        *input = &input[newline.map_or(input.len(), |newline| newline + 1)..];

        if self.skipping {
            self.skipping = newline.is_none();
            return None;
        }
        if self.partial.len() + piece.len() > self.limit {
            let room = self.limit - self.partial.len();
            self.partial.extend_from_slice(&piece[..room]);
            self.skipping = newline.is_none();
            return Some(Line::Oversized(std::mem::take(&mut self.partial)));
        }

        self.partial.extend_from_slice(piece);
        newline.map(|_| self.take_line())
    }

    /// The last line, where the output ended without a newline.
    pub fn finish(&mut self) -> Option<Line> {
        if self.partial.is_empty() { None } else { Some(self.take_line()) }
    }

    fn take_line(&mut self) -> Line {
        // The buffer goes with the line, so that one long message does not cost its memory for good.
        let line = std::mem::take(&mut self.partial);
        match Message::parse(&line) {
            Ok(message) => Line::Message(message),
            Err(_) => Line::Text(line[..line.len().min(TEXT_BYTES)].trim_ascii_end().to_vec()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_lines_are_the_same_however_the_bytes_arrive() {
        let at_limit = r#"{"method":"é"}"#;
        let output = format!("banner\r\n{at_limit}\n{at_limit} \n{}\n[1]\n{at_limit}", "x".repeat(100));
        let message = || Line::Message(Message::notification("é", json!({})));
        let expected = [
            Line::Text(b"banner".into()),
            message(),
            Line::Oversized(at_limit.into()),
            Line::Oversized("x".repeat(at_limit.len()).into()),
            Line::Text(b"[1]".into()),
            message(),
        ];

        for size in 1..=output.len() {
            let mut decoder = Decoder { limit: at_limit.len(), ..Decoder::default() };
            let mut lines = Vec::new();
            for mut piece in output.as_bytes().chunks(size) {
                while !piece.is_empty() {
                    lines.extend(decoder.decode(&mut piece));
                }
            }
            lines.extend(decoder.finish());
            assert_eq!(lines, expected, "in pieces of {size}");
        }
    }
}
