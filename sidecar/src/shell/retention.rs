//! Where one session's output is kept: how much of it stays in memory, and what goes to the volume. There is no I/O
//! here, and no clock.
//!
//! `Session` owns this, and calls [`Retention::settle`] after anything that may have changed its terminal.
//!
//! What must stay true:
//! - A squeezed ring forgets nothing that a volume which keeps up has yet to get.
//! - A finished session's output leaves memory only when the volume has it, and nobody holds it.

use std::sync::Arc;

use ptyard_terminal::{Ring, Terminal};

use super::keep::{Backlog, WriteQueue};
use super::memory::{Allowance, Usage};

pub struct Retention {
    pub backlog: Backlog,
    allowance: Allowance,
    queue: Arc<WriteQueue>,
    /// How many readers need the output in memory.
    holds: usize,
    is_released: bool,
}

impl Retention {
    pub fn new(backlog: Backlog, allowance: Allowance, queue: Arc<WriteQueue>) -> Self {
        Self { backlog, allowance, queue, holds: 0, is_released: false }
    }

    /// Whether the output has left memory, so that the ring is empty and the screen blank.
    pub fn is_released(&self) -> bool {
        self.is_released
    }

    pub fn hold_taken(&mut self) {
        self.holds += 1;
    }

    pub fn hold_dropped(&mut self) {
        self.holds -= 1;
    }

    /// Brings the output back for those who hold it, as far as the budget allows.
    pub fn restored(&mut self, terminal: &mut Terminal, restored: Terminal) {
        if self.is_released {
            self.is_released = false;
            *terminal = restored;
            self.allowance.grow_for(length(terminal.ring()).max(1));
            self.allowance.went_idle();
        }
    }

    /// Asks the budget for room for the next batch of output.
    pub fn grow(&mut self, terminal: &mut Terminal) {
        self.allowance.grow_for(length(terminal.ring()));
        terminal.limit_ring(self.allowance.ring_limit());
    }

    /// Makes room for a batch of output. Returns false if the program must first wait for the volume.
    pub fn make_room(&self, terminal: &mut Terminal) -> bool {
        !self.needs_room(terminal.ring()) || self.shorten(terminal, self.allowance.kept_before_batch())
    }

    /// Whether the ring is squeezed, and holds or takes more than it may before the next batch.
    pub fn needs_room(&self, ring: &Ring) -> bool {
        let allowance = &self.allowance;
        allowance.is_squeezed() && (length(ring) > allowance.kept_before_batch() || ring.memory() > allowance.granted())
    }

    /// How much to read from the program at once.
    pub fn batch(&self) -> usize {
        self.allowance.batch()
    }

    pub fn usage(&self, terminal: &Terminal) -> Usage {
        self.allowance.usage(terminal)
    }

    /// The governor has set new levels. Returns whether the terminal still has a big screen in memory.
    pub fn reviewed(&mut self, terminal: &mut Terminal, is_idle: bool) -> bool {
        if is_idle {
            self.allowance.went_idle();
        }
        self.allowance.give_way(terminal, is_idle)
    }

    /// Frees what a finished session no longer needs, and brings the budget up to date.
    pub fn settle(&mut self, terminal: &mut Terminal) {
        if self.backlog.has_ended() && !self.is_released {
            self.allowance.went_idle();
            if self.backlog.is_stored() && self.holds == 0 {
                *terminal = Terminal::restore(terminal.size(), terminal.ring().end(), &[], None);
                self.allowance.release();
                self.is_released = true;
            } else if self.allowance.is_squeezed() {
                terminal.limit_ring(self.allowance.granted());
                self.shorten(terminal, self.allowance.granted());
            }
        }
        self.allowance.settle(terminal);
    }

    /// Makes the ring forget all but its last `kept` bytes. Returns false if the volume has to get some of them first.
    fn shorten(&self, terminal: &mut Terminal, kept: usize) -> bool {
        let wanted = terminal.ring().end().saturating_sub(kept as u64);
        let waits_for_volume = self.backlog.is_draining() && !self.queue.is_slow();

        let may_forget = !waits_for_volume || wanted <= self.backlog.written().max(terminal.ring().start());
        if may_forget {
            terminal.forget_before(wanted);
        }
        may_forget
    }
}

fn length(ring: &Ring) -> usize {
    (ring.end() - ring.start()) as usize
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;
    use ptyard_protocol::limits;

    use super::*;
    use crate::budget::{Budget, Purpose};
    use crate::shell::keep::Keeping;

    struct Fixture {
        budget: Budget,
        retention: Retention,
        terminal: Terminal,
    }

    impl Fixture {
        fn new(keeping: Keeping) -> Self {
            let budget = Budget::default();
            let allowance = Allowance::new(&budget, Arc::default());
            let retention = Retention::new(Backlog::new(keeping), allowance, Arc::default());
            Self { budget, retention, terminal: Terminal::new(Size::default()) }
        }

        /// Prints as the pump would, until there is this much output or the program must wait.
        fn flood(&mut self, end: usize) {
            while self.terminal.ring().end() < end as u64 {
                self.retention.grow(&mut self.terminal);
                if !self.retention.make_room(&mut self.terminal) {
                    return;
                }
                self.terminal.print(&b"123456\r\n".repeat(self.retention.batch() / 8), &mut Vec::new());
                self.retention.settle(&mut self.terminal);
            }
        }

        fn write(&mut self) {
            let batch = self.retention.backlog.take_batch(&mut self.terminal).unwrap();
            self.retention.backlog.batch_written(self.terminal.ring().end(), batch.is_last());
            self.retention.settle(&mut self.terminal);
        }
    }

    #[test]
    fn with_room_in_the_budget_a_flood_fills_the_ring_and_waits_for_nothing() {
        let mut fixture = Fixture::new(Keeping::OnVolume);
        fixture.flood(2 * limits::RING);

        assert!(fixture.terminal.ring().start() > 0);
        assert_eq!(length(fixture.terminal.ring()), limits::RING);
        assert_eq!(fixture.terminal.scrollback_limit(), limits::SCROLLBACK_BYTES);
    }

    #[test]
    fn a_squeezed_ring_waits_for_the_volume_unless_that_fails() {
        let mut fixture = Fixture::new(Keeping::OnVolume);
        let _others = fixture.budget.reserve_for(Purpose::Rings, fixture.budget.total() / 2);

        for _ in 0..10 {
            let written = fixture.retention.backlog.written();
            fixture.flood(limits::RING);
            assert!(fixture.terminal.ring().end() > written);
            assert!(fixture.terminal.ring().holds(written));
            fixture.write();
        }

        fixture.retention.backlog.batch_failed(0);
        fixture.flood(limits::RING);
        assert!(fixture.terminal.ring().end() >= limits::RING as u64);
        assert!(fixture.terminal.ring().memory() <= 16 * 1024);
    }

    #[test]
    fn a_finished_sessions_output_leaves_memory_once_it_is_stored_and_nobody_holds_it() {
        let mut fixture = Fixture::new(Keeping::OnVolume);
        fixture.flood(100_000);
        let end = fixture.terminal.ring().end();
        fixture.retention.hold_taken();
        fixture.retention.backlog.session_ended();
        fixture.write();
        assert_eq!(fixture.terminal.ring().start(), 0);

        fixture.retention.hold_dropped();
        fixture.retention.settle(&mut fixture.terminal);

        assert_eq!(fixture.budget.held_by_terminals(), 0);
        assert_eq!(fixture.terminal.ring().end(), end);
    }
}
