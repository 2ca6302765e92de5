//! The two ends of a stream of any length, for a [`Capture`](super::Capture).

use std::collections::VecDeque;

/// A stream's first and last bytes, `limit` of them in all. So it is whole for as long as it is no longer than that.
pub struct Clip {
    limit: usize,
    head: Vec<u8>,
    /// The last of what came after the head.
    tail: VecDeque<u8>,
    total: u64,
}

/// A head and a tail, with something between them left out.
pub struct Ends {
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

impl Clip {
    pub fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn memory(&self) -> usize {
        self.head.capacity() + self.tail.capacity()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;

        // Left to themselves, the buffers would double beyond their limits.
        let head_limit = self.limit / 2;
        let (first, rest) = bytes.split_at(bytes.len().min(head_limit - self.head.len()));
        self.head.reserve_exact(growth(self.head.len(), first.len(), head_limit));
        self.head.extend_from_slice(first);

        let tail_limit = self.limit - head_limit;
        let last = &rest[rest.len().saturating_sub(tail_limit)..];
        let excess = (self.tail.len() + last.len()).saturating_sub(tail_limit);
        self.tail.drain(..excess);
        self.tail.reserve_exact(growth(self.tail.len(), last.len(), tail_limit));
        self.tail.extend(last);
    }

    /// Becomes what it would be if it had always had this smaller limit.
    pub fn shrink(&mut self, limit: usize) {
        if limit >= self.limit {
            return;
        }

        let mut smaller = Self::new(limit);
        for piece in self.pieces(&[]) {
            smaller.push(piece);
        }
        *self = Self { total: self.total, ..smaller };
    }

    /// The whole stream and then `more`, if they fit in `limit`, which is at most the clip's own.
    pub fn whole(&self, more: &[u8], limit: usize) -> Option<Vec<u8>> {
        (self.total + more.len() as u64 <= limit as u64).then(|| self.pieces(more).concat())
    }

    /// The ends of the stream and then `more`, of `room` bytes together, where [`Self::whole`] finds those too long.
    pub fn ends(&self, more: &[u8], room: usize) -> Ends {
        let pieces = self.pieces(more);
        let bytes = || pieces.into_iter().flatten().copied();
        let length: usize = pieces.iter().map(|piece| piece.len()).sum();
        Ends { head: bytes().take(room / 2).collect(), tail: bytes().skip(length - room.div_ceil(2)).collect() }
    }

    fn pieces<'a>(&'a self, more: &'a [u8]) -> [&'a [u8]; 4] {
        let (front, back) = self.tail.as_slices();
        [&self.head, front, back, more]
    }
}

/// How much room to reserve beyond `length`, for `added` bytes.
fn growth(length: usize, added: usize, limit: usize) -> usize {
    if added == 0 { 0 } else { (length + added).next_power_of_two().min(limit) - length }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_clip_has_its_streams_ends_however_it_is_fed_and_shrunk(
            pieces in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..20), 1..8),
            mut limits in prop::array::uniform3(1..60usize),
            shrink_at in 0..8usize,
        ) {
            limits.sort_unstable();
            let [asked, shrunk, first] = limits;
            let (more, pushed) = pieces.split_last().unwrap();
            let mut clip = Clip::new(first);
            for (index, piece) in pushed.iter().enumerate() {
                clip.push(piece);
                if index == shrink_at {
                    clip.shrink(shrunk);
                }
            }

            let stream = pieces.concat();
            prop_assert!(clip.memory() <= clip.limit());
            if stream.len() <= asked {
                prop_assert_eq!(clip.whole(more, asked), Some(stream));
            } else {
                let ends = clip.ends(more, asked);
                prop_assert_eq!(clip.whole(more, asked), None);
                prop_assert_eq!(&ends.head, &stream[..asked / 2]);
                prop_assert_eq!(&ends.tail, &stream[stream.len() - asked.div_ceil(2)..]);
            }
        }
    }
}
