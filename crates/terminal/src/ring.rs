//! The latest output of a session, addressed by the offset of each byte since the session began.

use std::collections::VecDeque;

pub struct Ring {
    bytes: VecDeque<u8>,
    capacity: usize,
    start: u64,
}

impl Ring {
    pub fn new(capacity: usize) -> Self {
        Self { bytes: VecDeque::new(), capacity, start: 0 }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The offset of the oldest byte that is kept.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// The offset that the next byte will get.
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Whether a reader can continue at `offset` without a gap.
    pub fn holds(&self, offset: u64) -> bool {
        (self.start..=self.end()).contains(&offset)
    }

    /// Appends at most a capacity's worth of bytes, and forgets the oldest to fit them.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(self.capacity);
        self.bytes.drain(..excess);
        self.start += excess as u64;
        let wanted = (self.bytes.len() + bytes.len()).next_power_of_two().min(self.capacity);
        self.bytes.reserve_exact(wanted - self.bytes.len());
        self.bytes.extend(bytes);
    }

    /// The part of `from..to` that is kept, in at most two pieces.
    pub fn slices(&self, from: u64, to: u64) -> [&[u8]; 2] {
        let index = |offset: u64| (offset.clamp(self.start, self.end()) - self.start) as usize;
        let (from, to) = (index(from), index(to.max(from)));
        let (front, back) = self.bytes.as_slices();
        let split = front.len();
        [&front[from.min(split)..to.min(split)], &back[from.saturating_sub(split)..to.saturating_sub(split)]]
    }

    /// A copy of the part of `from..to` that is kept.
    pub fn read(&self, from: u64, to: u64) -> Vec<u8> {
        self.slices(from, to).concat()
    }

    /// The end, less a last character that has not arrived whole.
    pub fn whole_end(&self) -> u64 {
        self.end() - super::utf8::unfinished(&self.read(self.end().saturating_sub(3), self.end())) as u64
    }

    /// Everything from `offset` on, in one piece. This may move the whole ring.
    pub(super) fn contiguous(&mut self, offset: u64) -> &[u8] {
        &self.bytes.make_contiguous()[(offset - self.start) as usize..]
    }
}
