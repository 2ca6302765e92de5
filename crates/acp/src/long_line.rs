//! A message's text that is too long to parse in passing. The sidecar first finds memory and a thread for it.
//!
//! It is held in blocks, each freed once the parser is past it, so the line and the message are never both whole.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read};

use crate::rpc::{Message, ParseError};
use crate::size;

/// Large enough for the allocator to give each block back to the system.
const BLOCK: usize = 256 * 1024;

#[derive(Debug, Default, PartialEq)]
pub struct LongLine {
    blocks: VecDeque<Vec<u8>>,
    length: usize,
}

impl LongLine {
    pub fn length(&self) -> usize {
        self.length
    }

    /// The most memory that [`Self::parse`] takes.
    pub fn cost(&self) -> usize {
        size::to_parse(self.blocks.iter().map(Vec::as_slice))
    }

    /// Its first and last bytes, where a message names its session.
    pub fn ends(&self) -> Vec<u8> {
        let first = self.blocks.iter().take(1);
        let last = self.blocks.iter().skip(self.blocks.len().saturating_sub(2).max(1));
        first.chain(last).map(Vec::as_slice).collect::<Vec<_>>().concat()
    }

    /// Its first bytes, this many at most.
    pub fn start(&self, most: usize) -> &[u8] {
        self.blocks.front().map_or(&[], |block| &block[..block.len().min(most)])
    }

    pub fn parse(self) -> Result<Message, ParseError> {
        let blocks = Blocks { current: io::Cursor::default(), rest: self.blocks };
        Message::from_value(serde_json::from_reader(BufReader::new(blocks))?)
    }

    pub fn extend(&mut self, mut bytes: &[u8]) {
        self.length += bytes.len();
        while !bytes.is_empty() {
            match self.blocks.back_mut() {
                Some(block) if block.len() < BLOCK => {
                    let (fitting, rest) = bytes.split_at(bytes.len().min(BLOCK - block.len()));
                    block.extend_from_slice(fitting);
                    bytes = rest;
                }
                Some(_) => self.blocks.push_back(Vec::with_capacity(BLOCK)),
                None => self.blocks.push_back(Vec::new()),
            }
        }
    }
}

struct Blocks {
    current: io::Cursor<Vec<u8>>,
    rest: VecDeque<Vec<u8>>,
}

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = io::Cursor::new(self.rest.pop_front().unwrap_or_default());
        }
        self.current.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_of_several_blocks_is_read_whole_and_its_ends_are_kept() {
        let message = Message::notification("m", json!({"text": "é\n".repeat(BLOCK), "sessionId": "last"}));
        let mut line = LongLine::default();
        for piece in serde_json::to_vec(&message).unwrap().chunks(1001) {
            line.extend(piece);
        }

        assert!(line.ends().starts_with(b"{\"jsonrpc\"") && line.ends().ends_with(b"\"last\"}}"));
        assert_eq!(line.parse().unwrap(), message);
    }
}
