//! Bounds the sidecars' answers that the leader holds at once.
//!
//! Small answers are free. A larger one needs one of a few places. Each pull has one such answer at a time and each
//! namespace a few, so a tenant that answers slowly cannot take them all.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::places::{Place, Places};

const SMALL_BYTES: usize = 128 * 1024;
/// It fits a session's output, and an ordinary page of history.
const MEDIUM_BYTES: usize = 2 * 1024 * 1024;
const MEDIUM_PLACES: usize = 6;
const MEDIUM_PLACES_PER_NAMESPACE: usize = 2;
const LARGE_PLACES: usize = 1;

/// The places of one kind of pull.
pub struct Memory {
    medium: Places,
    large: Places,
}

/// One pull's share of them.
pub struct Share<'a> {
    memory: &'a Memory,
    namespace: &'a str,
    turn: Semaphore,
}

/// The places that one answer holds.
pub struct Lease<'a> {
    share: &'a Share<'a>,
    turn: Option<SemaphorePermit<'a>>,
    /// It is kept during the wait for the large place, since what has been read so far is in memory.
    medium: Option<Place>,
    large: Option<Place>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            medium: Places::new(MEDIUM_PLACES, MEDIUM_PLACES_PER_NAMESPACE),
            large: Places::new(LARGE_PLACES, LARGE_PLACES),
        }
    }
}

impl Memory {
    pub fn share<'a>(&'a self, namespace: &'a str) -> Share<'a> {
        Share { memory: self, namespace, turn: Semaphore::new(1) }
    }
}

impl<'a> Share<'a> {
    /// Whoever has a lease must drop it before it grows another, or it waits for itself.
    pub fn lease(&'a self) -> Lease<'a> {
        Lease { share: self, turn: None, medium: None, large: None }
    }
}

impl Lease<'_> {
    /// Waits until the answer may be this large.
    pub async fn grow_to(&mut self, bytes: usize) {
        let Share { memory, namespace, turn } = self.share;

        if bytes > SMALL_BYTES && self.turn.is_none() {
            // Nothing closes it.
            self.turn = turn.acquire().await.ok();
        }
        if bytes > SMALL_BYTES && self.medium.is_none() {
            self.medium = Some(memory.medium.take(namespace).await);
        }
        if bytes > MEDIUM_BYTES && self.large.is_none() {
            self.large = Some(memory.large.take(namespace).await);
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
        let greedy = memory.share("team");
        let other = memory.share("team");
        let mut held = greedy.lease();
        held.grow_to(MEDIUM_BYTES + 1).now_or_never().unwrap();

        assert!(greedy.lease().grow_to(SMALL_BYTES).now_or_never().is_some());
        assert!(greedy.lease().grow_to(SMALL_BYTES + 1).now_or_never().is_none());
        assert!(other.lease().grow_to(MEDIUM_BYTES).now_or_never().is_some());
        assert!(other.lease().grow_to(MEDIUM_BYTES + 1).now_or_never().is_none());
    }

    #[test]
    fn a_namespace_of_slow_pulls_holds_up_another_by_one_large_answer_at_most() {
        let memory = Memory::default();
        let shares: Vec<_> = (0..MEDIUM_PLACES).map(|_| memory.share("slow")).collect();
        let mut first = shares[0].lease();
        first.grow_to(MEDIUM_BYTES + 1).now_or_never().unwrap();

        let mut leases: Vec<_> = shares[1..].iter().map(Share::lease).collect();
        let mut queued: Vec<_> = leases.iter_mut().map(|lease| Box::pin(lease.grow_to(MEDIUM_BYTES + 1))).collect();
        for growth in &mut queued {
            assert!(growth.now_or_never().is_none());
        }

        let other = memory.share("other");
        let mut lease = other.lease();
        assert!(lease.grow_to(MEDIUM_BYTES).now_or_never().is_some());

        let mut growth = Box::pin(lease.grow_to(MEDIUM_BYTES + 1));
        assert!(growth.as_mut().now_or_never().is_none());
        drop(first);
        assert!(growth.now_or_never().is_some());
    }
}
