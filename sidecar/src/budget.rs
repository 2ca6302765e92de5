//! The one memory budget, which terminals, runs and agent messages draw on. It only counts: whoever holds memory holds
//! a [`Reservation`] of about that size.
//!
//! Work that is under way always gets its memory, and terminals give way to it, down to a quarter of the budget. What
//! is merely kept for later asks first. No method takes a lock, so any may be called under any lock, on any thread.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::Notify;

const MIB: usize = 1024 * 1024;
/// The budget is this fraction of the container's limit. The rest is for the user's programs.
const LIMIT_FRACTION: u64 = 5;
/// Terminals leave this fraction of it for what they do not count: their tasks, and copies on the way to and from disk.
const UNCOUNTED_FRACTION: usize = 6;
const SMALLEST: usize = 8 * MIB;
const LARGEST: usize = 512 * MIB;
/// The budget in a container with no limit.
const DEFAULT: usize = 128 * MIB;

/// A handle: its clones share one budget.
#[derive(Clone)]
pub struct Budget(Arc<Counts>);

struct Counts {
    total: AtomicUsize,
    work: AtomicUsize,
    rings: AtomicUsize,
    screens: AtomicUsize,
    /// Wakes the task that makes terminals give way.
    pressure: Notify,
}

/// What memory is held for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Runs, agent messages, and anything else that is not a terminal.
    Work,
    Rings,
    Screens,
}

/// Memory that counts against the budget until this is dropped.
pub struct Reservation {
    budget: Budget,
    purpose: Purpose,
    bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(Counts {
            total: DEFAULT.into(),
            work: 0.into(),
            rings: 0.into(),
            screens: 0.into(),
            pressure: Notify::new(),
        }))
    }
}

impl Budget {
    /// Sizes it for a container with this limit, in bytes.
    pub fn limit_changed(&self, limit: Option<u64>) {
        let total = match limit {
            Some(limit) => (limit / LIMIT_FRACTION).clamp(SMALLEST as u64, LARGEST as u64) as usize,
            None => DEFAULT,
        };
        self.0.total.store(total, Relaxed);
        self.check_pressure();
    }

    pub fn total(&self) -> usize {
        self.0.total.load(Relaxed)
    }

    /// For work that cannot do without the memory. It is never refused, so the caller's own limit must bound it.
    pub fn reserve(&self, bytes: usize) -> Reservation {
        self.reserve_for(Purpose::Work, bytes)
    }

    pub fn reserve_for(&self, purpose: Purpose, bytes: usize) -> Reservation {
        let mut reservation = Reservation { budget: self.clone(), purpose, bytes: 0 };
        reservation.resize(bytes);
        reservation
    }

    pub fn held_for(&self, purpose: Purpose) -> usize {
        self.count(purpose).load(Relaxed)
    }

    /// What rings and screens may hold together.
    pub fn room_for_terminals(&self) -> usize {
        let total = self.total();
        let counted = total - total / UNCOUNTED_FRACTION;
        counted.saturating_sub(self.held_for(Purpose::Work)).max(total / 4)
    }

    pub fn held_by_terminals(&self) -> usize {
        self.held_for(Purpose::Rings) + self.held_for(Purpose::Screens)
    }

    /// Whether terminals hold more than there is room for.
    pub fn is_exceeded(&self) -> bool {
        self.held_by_terminals() > self.room_for_terminals()
    }

    /// Asks for the terminals' memory to be looked at.
    pub fn request_review(&self) {
        self.0.pressure.notify_one();
    }

    /// Returns once a review has been asked for, or the budget has been exceeded. One task waits here.
    pub async fn review_requested(&self) {
        self.0.pressure.notified().await;
    }

    fn check_pressure(&self) {
        if self.is_exceeded() {
            self.request_review();
        }
    }

    fn count(&self, purpose: Purpose) -> &AtomicUsize {
        match purpose {
            Purpose::Work => &self.0.work,
            Purpose::Rings => &self.0.rings,
            Purpose::Screens => &self.0.screens,
        }
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Like [`Budget::reserve`], it is never refused.
    pub fn resize(&mut self, bytes: usize) {
        let count = self.budget.count(self.purpose);
        if bytes > self.bytes {
            count.fetch_add(bytes - self.bytes, Relaxed);
            self.budget.check_pressure();
        } else if bytes < self.bytes {
            count.fetch_sub(self.bytes - bytes, Relaxed);
        }
        self.bytes = bytes;
    }

    /// For memory that the caller can do without. It stays as it is if its purpose would then hold over half of the
    /// budget. Shrinking always succeeds.
    #[must_use]
    pub fn try_resize(&mut self, bytes: usize) -> bool {
        let held_by_others = self.budget.held_for(self.purpose) - self.bytes;
        let fits = bytes <= self.bytes || held_by_others.saturating_add(bytes) <= self.budget.total() / 2;
        if fits {
            self.resize(bytes);
        }
        fits
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn of(total: usize) -> Budget {
        let budget = Budget::default();
        budget.limit_changed(Some(total as u64 * LIMIT_FRACTION));
        budget
    }

    #[test]
    fn it_is_sized_from_the_containers_limit() {
        for (limit, expected) in
            [(None, DEFAULT), (Some(0), SMALLEST), (Some(100 << 20), 20 * MIB), (Some(u64::MAX), LARGEST)]
        {
            let budget = Budget::default();
            budget.limit_changed(limit);
            assert_eq!(budget.total(), expected, "for {limit:?}");
        }
    }

    #[test]
    fn terminals_give_way_to_work_down_to_a_quarter() {
        let budget = of(48 * MIB);
        let _rings = budget.reserve_for(Purpose::Rings, 15 * MIB);

        let mut message = budget.reserve(20 * MIB);
        assert_eq!(budget.room_for_terminals(), 20 * MIB);
        assert_eq!(budget.review_requested().now_or_never(), None);

        message.resize(100 * MIB);
        assert_eq!(budget.room_for_terminals(), 12 * MIB);
        assert_eq!(budget.review_requested().now_or_never(), Some(()));

        drop(message);
        assert_eq!(budget.room_for_terminals(), 40 * MIB);
    }

    #[test]
    fn what_can_be_done_without_gets_half_at_most() {
        let budget = of(40 * MIB);
        let mut kept = budget.reserve(15 * MIB);

        assert!(!budget.reserve(0).try_resize(6 * MIB));
        assert!(!kept.try_resize(21 * MIB));
        assert_eq!(kept.bytes(), 15 * MIB);

        let _message = budget.reserve(30 * MIB);
        assert!(kept.try_resize(MIB));
    }
}
