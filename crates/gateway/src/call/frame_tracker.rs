//! Finds the boundaries between a WebSocket server's frames, by their headers alone.

pub const CLOSE_OPCODE: u8 = 0x8;
const OPCODE_BITS: u8 = 0x0f;
const LENGTH_BITS: u8 = 0x7f;
/// In place of a length: it follows in two bytes. The next value says that it follows in eight.
const LENGTH_IN_TWO_BYTES: u8 = 126;

/// Where a server's byte stream stands among its frames. A server's frames have no mask.
#[derive(Default)]
pub struct FrameTracker {
    /// The part of a header that has passed, of at most ten bytes.
    header: Vec<u8>,
    payload_left: u64,
    has_closed: bool,
}

impl FrameTracker {
    pub fn is_at_boundary(&self) -> bool {
        self.header.is_empty() && self.payload_left == 0
    }

    /// Whether a close frame has begun to pass.
    pub fn has_closed(&self) -> bool {
        self.has_closed
    }

    /// Moves over all of `bytes`.
    pub fn advance(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            bytes = &bytes[self.step(bytes)..];
        }
    }

    /// Moves over `bytes` only up to the next boundary, and returns how many it has passed.
    pub fn advance_to_boundary(&mut self, bytes: &[u8]) -> usize {
        let mut passed = 0;
        while passed < bytes.len() && !self.is_at_boundary() {
            passed += self.step(&bytes[passed..]);
        }
        passed
    }

    /// Moves over one byte of a header or a run of payload, and returns how far. `bytes` is not empty.
    fn step(&mut self, bytes: &[u8]) -> usize {
        if self.payload_left > 0 {
            let count = self.payload_left.min(bytes.len() as u64);
            self.payload_left -= count;
            return count as usize;
        }

        self.header.push(bytes[0]);
        if let Some(length) = payload_length(&self.header) {
            self.payload_left = length;
            self.has_closed |= self.header[0] & OPCODE_BITS == CLOSE_OPCODE;
            self.header.clear();
        }
        1
    }
}

/// `None` until the header is whole.
fn payload_length(header: &[u8]) -> Option<u64> {
    let [_, length, extended @ ..] = header else { return None };

    match length & LENGTH_BITS {
        length @ ..LENGTH_IN_TWO_BYTES => Some(length.into()),
        LENGTH_IN_TWO_BYTES => Some(u16::from_be_bytes(extended.try_into().ok()?).into()),
        _ => Some(u64::from_be_bytes(extended.try_into().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its payload looks like the headers of close frames.
    fn frame(header: &[u8], length: usize) -> Vec<u8> {
        [header, &vec![0x88; length]].concat()
    }

    #[test]
    fn boundaries_are_found_wherever_a_read_ends() {
        let frames = [
            frame(&[0x89, 0], 0),
            frame(&[0x82, 3], 3),
            frame(&[0x82, 126, 0, 200], 200),
            frame(&[0x82, 127, 0, 0, 0, 0, 0, 0, 1, 0], 256),
        ];
        let stream = frames.concat();
        let boundaries = [0, 2, 7, 211, 477];

        for cut in 0..=stream.len() {
            let mut tracker = FrameTracker::default();
            tracker.advance(&stream[..cut]);
            assert_eq!(tracker.is_at_boundary(), boundaries.contains(&cut));

            let reached = cut + tracker.advance_to_boundary(&stream[cut..]);
            assert_eq!(Some(reached), boundaries.into_iter().find(|boundary| *boundary >= cut));
            assert!(!tracker.has_closed());
        }
    }

    #[test]
    fn a_close_frame_is_noticed() {
        let mut tracker = FrameTracker::default();
        tracker.advance(&frame(&[0x88, 2], 2));

        assert!(tracker.has_closed());
    }
}
