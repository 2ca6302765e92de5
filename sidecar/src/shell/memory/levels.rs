//! The most that any one terminal may hold while memory is short. Those that need less leave their share to the others.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ptyard_protocol::limits;

/// No ring is cut below this.
pub const SMALLEST_RING: usize = 16 * 1024;
const SMALLEST_SCROLLBACK: usize = 4 * 1024;

pub struct Levels {
    ring: AtomicUsize,
    scrollback: AtomicUsize,
}

impl Default for Levels {
    fn default() -> Self {
        Self { ring: limits::RING.into(), scrollback: limits::SCROLLBACK_BYTES.into() }
    }
}

impl Levels {
    pub fn ring(&self) -> usize {
        self.ring.load(Relaxed)
    }

    pub fn scrollback(&self) -> usize {
        self.scrollback.load(Relaxed)
    }

    /// Shares out `room`, the budget's room for terminals, given what each ring wants and each scrollback holds.
    pub fn update(&self, room: usize, rings: &[usize], scrollbacks: &[usize]) {
        self.ring.store(highest_level(rings, ring_room(room), SMALLEST_RING, limits::RING), Relaxed);

        // A scrollback that was cut does not show how much it wants, so the level rises only once there is plenty.
        let held: usize = scrollbacks.iter().sum();
        if held > room / 4 {
            let level = highest_level(scrollbacks, room / 4, SMALLEST_SCROLLBACK, limits::SCROLLBACK_BYTES);
            self.scrollback.store(level, Relaxed);
        } else if held < room / 16 {
            self.scrollback.store(limits::SCROLLBACK_BYTES, Relaxed);
        }
    }
}

/// The part of the room for terminals that is for their rings.
pub fn ring_room(room: usize) -> usize {
    room / 2
}

/// Halves `highest` until the `wants` fit in `room` when each is cut to it.
fn highest_level(wants: &[usize], room: usize, lowest: usize, highest: usize) -> usize {
    let mut level = highest;
    while level > lowest && wants.iter().map(|want| level.min(*want)).sum::<usize>() > room {
        level /= 2;
    }
    level
}

#[cfg(test)]
mod tests {
    use super::*;

    const KIB: usize = 1024;
    const MIB: usize = 1024 * KIB;
    const ROOM: usize = 24 * MIB;

    #[test]
    fn only_the_rings_that_want_most_are_cut() {
        for (flooding, idle, expected) in
            [(6, 0, 2 * MIB), (4, 250, 2 * MIB), (7, 0, MIB), (256, 0, 32 * KIB), (9999, 0, SMALLEST_RING)]
        {
            let rings = [vec![limits::RING; flooding], vec![SMALLEST_RING; idle]].concat();
            let levels = Levels::default();
            levels.update(ROOM, &rings, &[]);
            assert_eq!(levels.ring(), expected, "for {flooding} and {idle}");
        }
    }

    #[test]
    fn scrollback_stays_cut_until_there_is_plenty_of_room() {
        let levels = Levels::default();

        for (count, each, expected) in [
            (10, 300 * KIB, 256 * KIB),
            (100, 300 * KIB, 32 * KIB),
            (100, 40 * KIB, 32 * KIB),
            (5, 40 * KIB, 256 * KIB),
        ] {
            levels.update(ROOM, &[], &vec![each; count]);
            assert_eq!(levels.scrollback(), expected, "for {count} of {each}");
        }
    }
}
