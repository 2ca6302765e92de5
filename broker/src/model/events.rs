//! Cuts a stream of server-sent events into its events.

use bytes::{Bytes, BytesMut};

#[derive(Default)]
pub struct Events {
    pending: BytesMut,
    /// How much of that is known to have no end of an event in it.
    searched: usize,
}

impl Events {
    pub fn push(&mut self, piece: &[u8]) {
        self.pending.extend_from_slice(piece);
    }

    /// The next whole one, with the blank line that ends it.
    pub fn next_event(&mut self) -> Option<Bytes> {
        let mut line_ends = memchr::memchr_iter(b'\n', &self.pending[self.searched..]).map(|at| self.searched + at + 1);
        let is_blank =
            |end: &usize| self.pending[..*end].ends_with(b"\n\n") || self.pending[..*end].ends_with(b"\n\r\n");

        let Some(end) = line_ends.find(is_blank) else {
            self.searched = self.pending.len();
            return None;
        };
        self.searched = 0;
        Some(self.pending.split_to(end).freeze())
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.len()
    }

    /// What follows the last whole one.
    pub fn take_rest(&mut self) -> Bytes {
        std::mem::take(self).pending.freeze()
    }

    /// An event's `data` lines, joined.
    pub fn data(event: &[u8]) -> Vec<u8> {
        let lines = event.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"data:"));
        lines.collect::<Vec<_>>().join(&b'\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_pieces_end() {
        let expected = ["event: a\ndata: 1\n\n", ": ping\r\n\r\n", "data:[2,\r\ndata: 3]\r\n\r\n"];
        let stream = expected.concat() + "data: 4";

        for size in 1..=stream.len() {
            let mut events = Events::default();
            let mut found = Vec::new();
            for piece in stream.as_bytes().chunks(size) {
                events.push(piece);
                found.extend(std::iter::from_fn(|| events.next_event()));
            }

            assert_eq!(found, expected, "size {size}");
            assert_eq!(events.take_rest(), "data: 4");
        }
        assert_eq!(Events::data(expected[2].as_bytes()), b"[2,\r\n 3]\r");
    }
}
