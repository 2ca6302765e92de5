//! Bounds the sidecars' answers that the leader holds at once.
//!
//! Small answers are free. A larger one needs one of a few places, and each pull has one such answer at a time. So a
//! workspace that answers slowly cannot take them all.

use tokio::sync::{Semaphore, SemaphorePermit};

const SMALL_BYTES: usize = 128 * 1024;
/// It fits a session's output, and an ordinary page of history.
const MEDIUM_BYTES: usize = 2 * 1024 * 1024;
const MEDIUM_PLACES: usize = 6;
const LARGE_PLACES: usize = 1;

/// The leader's places.
pub struct Memory {
    medium: Semaphore,
    large: Semaphore,
}

/// One pull's share of them.
pub struct Share<'a> {
    memory: &'a Memory,
    turn: Semaphore,
}

/// The places that one answer holds.
pub struct Lease<'a> {
    share: &'a Share<'a>,
    permits: Vec<SemaphorePermit<'a>>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { medium: Semaphore::new(MEDIUM_PLACES), large: Semaphore::new(LARGE_PLACES) }
    }
}

impl Memory {
    pub fn share(&self) -> Share<'_> {
        Share { memory: self, turn: Semaphore::new(1) }
    }
}

impl<'a> Share<'a> {
    /// Whoever has a lease must drop it before it grows another, or it waits for itself.
    pub fn lease(&'a self) -> Lease<'a> {
        Lease { share: self, permits: Vec::new() }
    }
}

impl Lease<'_> {
    /// Waits until the answer may be this large.
    pub async fn grow_to(&mut self, bytes: usize) {
        let Share { memory, turn } = self.share;
        let needed: &[&Semaphore] = match bytes {
            0..=SMALL_BYTES => &[],
            _ if bytes <= MEDIUM_BYTES => &[turn, &memory.medium],
            _ => &[turn, &memory.medium, &memory.large],
        };

        for places in needed.iter().skip(self.permits.len()) {
            // Nothing closes these.
            self.permits.extend(places.acquire().await);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_pull_with_a_large_answer_leaves_room_for_ordinary_ones_of_others() {
        let memory = Memory::default();
        let greedy = memory.share();
        let other = memory.share();
        let mut held = greedy.lease();
        held.grow_to(MEDIUM_BYTES + 1).now_or_never().unwrap();

        assert!(greedy.lease().grow_to(SMALL_BYTES).now_or_never().is_some());
        assert!(greedy.lease().grow_to(SMALL_BYTES + 1).now_or_never().is_none());
        assert!(other.lease().grow_to(MEDIUM_BYTES).now_or_never().is_some());
        assert!(other.lease().grow_to(MEDIUM_BYTES + 1).now_or_never().is_none());
    }
}
