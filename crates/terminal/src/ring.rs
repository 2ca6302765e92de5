//! The buffer that every viewer of a session reads, each at its own offset.

use std::collections::VecDeque;

use crate::utf8;

/// The latest output of a session, addressed by the offset of each byte since the session began.
///
/// Its memory grows with the output, up to its capacity.
pub struct Ring {
    bytes: VecDeque<u8>,
    capacity: usize,
    limit: usize,
    start: u64,
}

impl Ring {
    pub(crate) fn new(capacity: usize, start: u64) -> Self {
        Self { bytes: VecDeque::new(), capacity, limit: capacity, start }
    }

    /// How much its owner means it to keep. That is less than the capacity while memory is short.
    #[inline]
    pub fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn set_limit(&mut self, limit: usize) {
        self.limit = limit.min(self.capacity);
    }

    /// The bytes that it has allocated.
    #[inline]
    pub fn memory(&self) -> usize {
        self.bytes.capacity()
    }

    /// Forgets what lies before `offset`, and frees what it has allocated beyond its limit.
    pub(crate) fn forget_before(&mut self, offset: u64) {
        let count = self.index(offset);
        self.bytes.drain(..count);
        self.start += count as u64;
        self.bytes.shrink_to(self.limit);
    }

    /// The most bytes that are kept.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The offset of the oldest byte that is kept.
    #[inline]
    pub fn start(&self) -> u64 {
        self.start
    }

    /// The offset that the next byte will get.
    #[inline]
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// The end, less a last character that has not arrived whole.
    pub fn whole_end(&self) -> u64 {
        let end = self.end();
        let last_bytes = self.read(end.saturating_sub(utf8::MAX_UNFINISHED as u64), end);
        end - utf8::unfinished(&last_bytes) as u64
    }

    /// Whether a reader can continue at `offset` without a gap.
    #[inline]
    pub fn holds(&self, offset: u64) -> bool {
        (self.start..=self.end()).contains(&offset)
    }

    /// The part of `from..to` that is kept, in at most two pieces.
    #[inline]
    pub fn slices(&self, from: u64, to: u64) -> [&[u8]; 2] {
        let first = self.index(from);
        let last = self.index(to.max(from));

        let (front, back) = self.bytes.as_slices();
        let split = front.len();
        [&front[first.min(split)..last.min(split)], &back[first.saturating_sub(split)..last.saturating_sub(split)]]
    }

    /// A copy of the part of `from..to` that is kept.
    #[inline]
    pub fn read(&self, from: u64, to: u64) -> Vec<u8> {
        self.slices(from, to).concat()
    }

    /// Appends at most a capacity's worth of bytes, and forgets the oldest to fit them.
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(self.capacity);
        self.bytes.drain(..excess);
        self.start += excess as u64;

        // Left to itself, the buffer would double beyond the capacity.
        let wanted = (self.bytes.len() + bytes.len()).next_power_of_two().min(self.capacity);
        self.bytes.reserve_exact(wanted - self.bytes.len());
        self.bytes.extend(bytes);
    }

    /// Everything from `offset` on, in one piece. This may move the whole ring.
    pub(crate) fn contiguous(&mut self, offset: u64) -> &[u8] {
        let first = self.index(offset);
        &self.bytes.make_contiguous()[first..]
    }

    /// Where `offset` is in the buffer, or the nearest end of the buffer.
    #[inline]
    fn index(&self, offset: u64) -> usize {
        (offset.clamp(self.start, self.end()) - self.start) as usize
    }
}
