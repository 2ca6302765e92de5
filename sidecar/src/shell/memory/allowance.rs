//! One terminal's part of the memory budget. There is no I/O here, and no clock.
//!
//! A ring is granted memory before it needs it, by doubling. Once it has been refused or cut it is *squeezed*: its owner
//! must make it forget early, and it keeps less scrollback.

use std::sync::Arc;

use ptyard_protocol::limits;
use ptyard_terminal::Terminal;

use super::levels::{Levels, SMALLEST_RING, ring_room};
use crate::budget::{Budget, Purpose, Reservation};
use crate::shell::pty::READ_SIZE;

/// How much one session reads before others get their turn.
const BATCH: usize = 32 * 1024;
/// Cells that take this much are parked when their terminal is idle, however much room there is.
const BIG_SCREEN: usize = 1024 * 1024;

pub struct Allowance {
    budget: Budget,
    levels: Arc<Levels>,
    /// What the ring may hold: a power of two, or nothing once the output has left memory.
    granted: usize,
    is_squeezed: bool,
    /// Whether it has been refused since it was last idle.
    wants_more: bool,
    ring: Reservation,
    screen: Reservation,
}

/// What the governor needs to know of a terminal.
pub struct Usage {
    pub ring_wanted: usize,
    pub scrollback: usize,
}

impl Allowance {
    pub fn new(budget: &Budget, levels: Arc<Levels>) -> Self {
        Self {
            budget: budget.clone(),
            levels,
            granted: SMALLEST_RING,
            is_squeezed: false,
            wants_more: false,
            ring: budget.reserve_for(Purpose::Rings, SMALLEST_RING),
            screen: budget.reserve_for(Purpose::Screens, 0),
        }
    }

    pub fn is_squeezed(&self) -> bool {
        self.is_squeezed
    }

    /// How much to read from the program at once.
    pub fn batch(&self) -> usize {
        BATCH.min(self.granted / 2)
    }

    /// The most that the ring may hold before a batch is read. That is a quarter of the grant at least.
    pub fn kept_before_batch(&self) -> usize {
        self.granted.saturating_sub(self.batch() + READ_SIZE)
    }

    pub fn granted(&self) -> usize {
        self.granted
    }

    pub fn ring_limit(&self) -> usize {
        if self.is_squeezed { self.granted } else { limits::RING }
    }

    /// Asks for enough to add a batch to a ring of this length, and is squeezed if it does not get that.
    pub fn grow_for(&mut self, length: usize) {
        while self.granted < limits::RING && length > self.kept_before_batch() {
            let doubled = (2 * self.granted).max(SMALLEST_RING);
            if self.granted > 0 && !self.may_have(doubled) {
                self.is_squeezed = true;
                if !std::mem::replace(&mut self.wants_more, true) {
                    self.budget.request_review();
                }
                return;
            }

            self.granted = doubled;
            self.is_squeezed = false;
            self.wants_more = false;
            self.ring.resize(self.ring.bytes().max(doubled));
        }
    }

    fn may_have(&self, bytes: usize) -> bool {
        let room = ring_room(self.budget.room_for_terminals());
        let held = self.budget.held_for(Purpose::Rings) + bytes.saturating_sub(self.ring.bytes());

        // Above the level it would take back what was freed for others, unless the level is plainly out of date.
        held <= room / 2 || (held <= room && bytes <= self.levels.ring())
    }

    pub fn went_idle(&mut self) {
        self.wants_more = false;
    }

    pub fn usage(&self, terminal: &Terminal) -> Usage {
        Usage {
            ring_wanted: if self.wants_more { limits::RING } else { self.granted },
            scrollback: terminal.screen_memory() - terminal.cell_memory(),
        }
    }

    /// Takes the governor's latest levels. Returns whether the terminal has a big screen that can be parked later.
    pub fn give_way(&mut self, terminal: &mut Terminal, is_idle: bool) -> bool {
        if self.granted > self.levels.ring() {
            self.granted = self.levels.ring();
            self.is_squeezed = true;
        }

        let is_tight = self.budget.held_by_terminals() > self.budget.room_for_terminals() / 4 * 3;
        if is_idle && (is_tight || terminal.cell_memory() >= BIG_SCREEN) {
            terminal.park();
        }
        !is_idle && terminal.cell_memory() >= BIG_SCREEN
    }

    /// The output has left memory.
    pub fn release(&mut self) {
        self.granted = 0;
        self.is_squeezed = false;
        self.wants_more = false;
        self.budget.request_review();
    }

    /// Applies the limits to the terminal, and charges the budget with what it holds. It is cheap if nothing has changed.
    pub fn settle(&mut self, terminal: &mut Terminal) {
        terminal.limit_ring(self.ring_limit());
        // The screen can skip a flood only if its scrollback is shorter than the ring.
        terminal.limit_scrollback(self.levels.scrollback().min(self.ring_limit() / 4));
        self.ring.resize(self.granted.max(terminal.ring().memory()));

        let held = self.budget.held_by_terminals() - self.screen.bytes() + terminal.screen_memory();
        let cells = terminal.cell_memory();
        if cells > 0 && held > self.budget.room_for_terminals() {
            terminal.force_park();
            self.budget.request_review();
        } else if cells >= BIG_SCREEN && self.screen.bytes() < cells {
            // The governor comes back for it once it is idle.
            self.budget.request_review();
        }
        self.screen.resize(terminal.screen_memory());
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;

    use super::*;

    fn budget() -> Budget {
        let budget = Budget::default();
        budget.limit_changed(Some(128 << 20));
        budget
    }

    #[test]
    fn a_few_rings_grow_to_their_full_size_and_the_next_is_squeezed_until_they_give_way() {
        let budget = budget();
        let levels = Arc::<Levels>::default();
        let mut terminal = Terminal::new(Size::default());
        let mut allowances: Vec<_> = (0..6).map(|_| Allowance::new(&budget, levels.clone())).collect();
        for allowance in &mut allowances {
            allowance.grow_for(limits::RING);
        }
        let squeezed: Vec<bool> = allowances.iter().map(Allowance::is_squeezed).collect();
        assert_eq!(squeezed, [false, false, false, false, false, true]);

        let wanted: Vec<usize> = allowances.iter().map(|allowance| allowance.usage(&terminal).ring_wanted).collect();
        levels.update(budget.room_for_terminals(), &wanted, &[]);
        for allowance in &mut allowances {
            allowance.give_way(&mut terminal, false);
            allowance.settle(&mut terminal);
            allowance.grow_for(limits::RING);
        }
        assert!(allowances.iter().all(|allowance| allowance.granted() == limits::RING / 2));
    }

    #[test]
    fn big_screens_are_parked_at_once_beyond_the_budget_and_otherwise_when_idle() {
        let budget = budget();
        let mut shown = Vec::new();
        for _ in 0..5 {
            let mut terminal = Terminal::new(Size { cols: limits::COLS, rows: limits::ROWS });
            let mut allowance = Allowance::new(&budget, Arc::default());
            terminal.screen();
            allowance.settle(&mut terminal);
            assert!(!budget.is_exceeded());
            shown.push((terminal, allowance));
        }

        let (terminal, allowance) = &mut shown[0];
        assert!(allowance.give_way(terminal, false));
        assert!(!allowance.give_way(terminal, true));
        allowance.settle(terminal);
        assert!(budget.held_for(Purpose::Screens) < 4096);
    }
}
