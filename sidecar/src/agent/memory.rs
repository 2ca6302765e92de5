//! The agent's share of the sidecar's [`Budget`], which only counts. The limits that make messages wait or be refused
//! are here.
//!
//! | Memory for | Limit | Beyond it |
//! | --- | --- | --- |
//! | Parsing or serializing a long line | One at a time | It waits |
//! | Entries on their way to the volume | [`BACKLOG`], and the last entry | The agent's output is not read |
//! | Prompts and requests that wait | Half of the budget | Refused |
//! | Long messages for attached clients only | One message's worth | Dropped |

use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_acp::SHORT_LINE;
use ptyard_protocol::{ApiError, limits};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::budget::{Budget, Reservation};

const MIB: usize = 1024 * 1024;
const BACKLOG: usize = MIB;
/// The most that one message may take, however large the budget is.
const LARGEST: usize = 3 * limits::ACP_MESSAGE;
/// What may be kept beside a message that is over the usual limit.
const BESIDE_THE_LARGEST: usize = 2 * MIB;

/// A handle: its clones share the limits.
#[derive(Clone)]
pub struct Memory {
    budget: Budget,
    parser: Arc<Semaphore>,
    live: Arc<Semaphore>,
    backlog: watch::Sender<usize>,
    kept: Arc<Mutex<Totals>>,
}

/// They are counted apart, so that a large prompt in a queue does not shut out every small one.
#[derive(Default)]
struct Totals {
    small: usize,
    large: usize,
}

impl Totals {
    fn of(&mut self, bytes: usize) -> &mut usize {
        if bytes <= 4 * SHORT_LINE { &mut self.small } else { &mut self.large }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Shortage {
    #[error("it takes more than {0} bytes of memory, which is the limit under this workspace's memory limit")]
    TooLarge(usize),
    #[error("other prompts and requests hold all the memory that the sidecar has for them; try again later")]
    InUse,
}

impl Shortage {
    pub fn refuse_prompt(self) -> ApiError {
        let message = format!("the prompt was not queued: {self}");
        match self {
            Self::TooLarge(_) => ApiError::too_large(message),
            Self::InUse => ApiError::too_many(message),
        }
    }
}

impl Memory {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            parser: Arc::new(Semaphore::new(1)),
            live: Arc::new(Semaphore::new(limits::ACP_MESSAGE)),
            backlog: watch::Sender::new(0),
            kept: Arc::default(),
        }
    }

    /// For memory that its holder limits.
    pub fn reserve(&self, bytes: usize) -> Reservation {
        self.budget.reserve(bytes)
    }

    /// The most that one message may take. It may exceed the budget, since only one does so at a time.
    pub fn largest(&self) -> usize {
        LARGEST.min(2 * self.budget.total())
    }

    /// Waits until no other long line is being parsed. Its holder must wait for nothing but the disk.
    pub async fn parse(&self, bytes: usize) -> Permit {
        let turn = self.parser.clone().acquire_owned().await.expect("it is never closed");
        Permit { _share: turn, _reservation: self.reserve(bytes) }
    }

    pub fn try_live(&self, bytes: usize) -> Option<Permit> {
        let share = self.live.clone().try_acquire_many_owned(bytes.min(limits::ACP_MESSAGE) as u32).ok()?;
        Some(Permit { _share: share, _reservation: self.reserve(bytes) })
    }

    pub fn add_to_backlog(&self, bytes: usize) -> Backlogged {
        self.backlog.send_modify(|backlog| *backlog += bytes);
        Backlogged { backlog: self.backlog.clone(), reservation: self.reserve(bytes) }
    }

    /// Waits until the volume has nearly caught up.
    pub async fn backlog_has_room(&self) {
        let _ = self.backlog.subscribe().wait_for(|backlog| *backlog <= BACKLOG).await;
    }

    pub fn keep_nothing(&self) -> Kept {
        Kept { memory: self.clone(), reservation: self.reserve(0) }
    }

    pub fn try_keep(&self, bytes: usize) -> Result<Kept, Shortage> {
        let mut kept = self.keep_nothing();
        kept.try_resize(bytes)?;
        Ok(kept)
    }
}

pub struct Permit {
    _share: OwnedSemaphorePermit,
    _reservation: Reservation,
}

/// An entry that has not been written yet.
pub struct Backlogged {
    backlog: watch::Sender<usize>,
    reservation: Reservation,
}

impl Backlogged {
    pub fn bytes(&self) -> usize {
        self.reservation.bytes()
    }
}

impl Drop for Backlogged {
    fn drop(&mut self) {
        self.backlog.send_modify(|backlog| *backlog -= self.reservation.bytes());
    }
}

/// The memory of a prompt or a request that waits.
pub struct Kept {
    memory: Memory,
    reservation: Reservation,
}

impl Kept {
    pub fn bytes(&self) -> usize {
        self.reservation.bytes()
    }

    /// It stays as it is if it cannot grow.
    pub fn try_resize(&mut self, bytes: usize) -> Result<(), Shortage> {
        let largest = self.memory.largest();
        if bytes > largest {
            return Err(Shortage::TooLarge(largest));
        }

        let before = self.bytes();
        let mut totals = self.memory.kept.lock();
        *totals.of(before) -= before;
        let others = *totals.of(bytes);
        let fits = bytes <= before || others <= BESIDE_THE_LARGEST || others + bytes <= self.memory.budget.total() / 2;

        let after = if fits { bytes } else { before };
        *totals.of(after) += after;
        self.reservation.resize(after);
        if fits { Ok(()) } else { Err(Shortage::InUse) }
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        let _ = self.try_resize(bytes.min(self.bytes()));
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        *self.memory.kept.lock().of(self.bytes()) -= self.bytes();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::budget::Purpose;

    fn under_128_mib() -> Memory {
        let budget = Budget::default();
        budget.limit_changed(Some(128 << 20));
        Memory::new(budget)
    }

    #[test]
    fn one_large_prompt_always_fits_and_shuts_out_only_other_large_ones() {
        let memory = under_128_mib();
        assert_eq!(memory.try_keep(LARGEST + 1).err(), Some(Shortage::TooLarge(LARGEST)));

        let large = memory.try_keep(30 * MIB).unwrap();
        let mut small = memory.try_keep(1000).unwrap();
        assert_eq!(small.try_resize(MIB), Err(Shortage::InUse));
        assert_eq!(memory.budget.held_for(Purpose::Work), 30 * MIB + 1000);

        drop(large);
        assert_eq!(small.try_resize(MIB), Ok(()));
        drop(small);
        assert_eq!(memory.budget.held_for(Purpose::Work), 0);
    }

    #[test]
    fn a_backlog_holds_the_agent_back_until_it_is_written() {
        let memory = under_128_mib();

        let entry = memory.add_to_backlog(BACKLOG + 1);
        assert_eq!(memory.backlog_has_room().now_or_never(), None);

        drop(entry);
        assert_eq!(memory.backlog_has_room().now_or_never(), Some(()));
    }
}
