//! Cuts the agent's stdout into lines, and reads each as a message. It holds at most one message's worth of bytes.

use ptyard_protocol::limits;

use crate::long_line::LongLine;
use crate::rpc::Message;

/// A line up to this long is parsed at once.
pub const SHORT_LINE: usize = 64 * 1024;
/// How much is kept of a line that is not a message.
const TEXT_BYTES: usize = 2048;

#[derive(Debug, PartialEq)]
pub enum Line {
    Message(Message),
    /// It becomes one of the others through [`Line::parse_long`].
    Long(LongLine),
    /// Enough of a line that was dropped to tell whose it was.
    Oversized(Oversize, Vec<u8>),
    /// The start of a line that is not JSON-RPC, such as a banner.
    Text(Vec<u8>),
}

/// Why a message was dropped. The turn that it belonged to fails with the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Oversize {
    #[error("the agent sent a message longer than {} bytes, which is the limit", limits::ACP_MESSAGE)]
    Length,
    #[error("the agent sent a message that takes {cost} bytes of memory to read, and {room} is the limit here")]
    Memory { cost: usize, room: usize },
}

impl Line {
    /// Parses a long line, unless that would take more than `room` bytes. It takes a while.
    pub fn parse_long(line: LongLine, room: usize) -> Self {
        let cost = line.cost();
        if cost > room {
            return Self::Oversized(Oversize::Memory { cost, room }, line.ends());
        }

        let text = Self::text(&line);
        line.parse().map_or(text, Self::Message)
    }

    fn text(line: &LongLine) -> Self {
        Self::Text(line.start(TEXT_BYTES).trim_ascii_end().to_vec())
    }
}

pub struct Decoder {
    limit: usize,
    partial: LongLine,
    /// Whether the current line has been reported as oversized.
    skipping: bool,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { limit: limits::ACP_MESSAGE, partial: LongLine::default(), skipping: false }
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
        let room = self.limit - self.partial.length();
        if piece.len() > room {
            self.partial.extend(&piece[..room]);
            self.skipping = newline.is_none();
            return Some(Line::Oversized(Oversize::Length, std::mem::take(&mut self.partial).ends()));
        }

        self.partial.extend(piece);
        newline.map(|_| self.take_line())
    }

    /// The bytes that it holds of a line that has not ended.
    pub fn held(&self) -> usize {
        self.partial.length()
    }

    /// The last line, where the output ended without a newline.
    pub fn finish(&mut self) -> Option<Line> {
        if self.held() == 0 { None } else { Some(self.take_line()) }
    }

    fn take_line(&mut self) -> Line {
        // The buffer goes with the line, so that one long message does not cost its memory for good.
        let line = std::mem::take(&mut self.partial);
        if line.length() > SHORT_LINE {
            return Line::Long(line);
        }
        match Message::parse(line.start(SHORT_LINE)) {
            Ok(message) => Line::Message(message),
            Err(_) => Line::text(&line),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_line_is_parsed_only_if_there_is_room_for_its_values() {
        let parse = |params: serde_json::Value| {
            let output = format!("{}\n", json!({"method": "m", "params": params}));
            let Some(Line::Long(line)) = Decoder::default().decode(&mut output.as_bytes()) else { panic!("short") };
            Line::parse_long(line, 5 * SHORT_LINE)
        };

        assert!(matches!(parse(json!("0,".repeat(SHORT_LINE))), Line::Message(_)));
        assert!(matches!(parse(json!(vec![0; SHORT_LINE])), Line::Oversized(Oversize::Memory { .. }, _)));
    }

    #[test]
    fn the_lines_are_the_same_however_the_bytes_arrive() {
        let at_limit = r#"{"method":"é"}"#;
        let output = format!("banner\r\n{at_limit}\n{at_limit} \n{}\n[1]\n{at_limit}", "x".repeat(100));
        let message = || Line::Message(Message::notification("é", json!({})));
        let expected = [
            Line::Text(b"banner".into()),
            message(),
            Line::Oversized(Oversize::Length, at_limit.into()),
            Line::Oversized(Oversize::Length, "x".repeat(at_limit.len()).into()),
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
