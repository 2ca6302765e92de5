//! The input and output of commands that answer in one call, and the memory that all of them share.

use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::command::{CommandExit, Encoding, STDOUT};

use crate::budget::{Budget, Reservation};

/// A handle: its clones share one count, which may reach the size of the sidecar's budget.
#[derive(Clone)]
pub struct Memory {
    budget: Budget,
    held: Arc<Mutex<Reservation>>,
}

/// A part of that memory, until it is dropped.
pub struct Share {
    memory: Memory,
    bytes: usize,
}

impl Memory {
    pub fn new(budget: Budget) -> Self {
        Self { held: Arc::new(Mutex::new(budget.reserve(0))), budget }
    }

    pub fn share(&self) -> Share {
        Share { memory: self.clone(), bytes: 0 }
    }
}

impl Share {
    /// Returns whether there was room. `make_room` is called once if there is none at first.
    pub fn grow(&mut self, bytes: usize, make_room: impl FnOnce()) -> bool {
        if self.try_grow(bytes) {
            return true;
        }
        make_room();
        self.try_grow(bytes)
    }

    fn try_grow(&mut self, bytes: usize) -> bool {
        let mut held = self.memory.held.lock();
        let total = held.bytes() + bytes;
        if total > self.memory.budget.total() {
            return false;
        }

        held.resize(total);
        self.bytes += bytes;
        true
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut held = self.memory.held.lock();
        let rest = held.bytes() - self.bytes;
        held.resize(rest);
    }
}

/// The start of each of stdout and stderr. Neither ever has a hole.
pub struct Capture {
    pub stdout: Captured,
    pub stderr: Captured,
    max_bytes: usize,
    share: Share,
}

#[derive(Default)]
pub struct Captured {
    pub bytes: Vec<u8>,
    pub is_truncated: bool,
}

impl Capture {
    pub fn new(memory: &Memory, max_bytes: usize) -> Self {
        Self { stdout: Captured::default(), stderr: Captured::default(), max_bytes, share: memory.share() }
    }

    pub fn push(&mut self, channel: u8, bytes: &[u8], make_room: impl FnOnce()) {
        let captured = if channel == STDOUT { &mut self.stdout } else { &mut self.stderr };
        if captured.is_truncated {
            return;
        }

        let mut kept = bytes.len().min(self.max_bytes - captured.bytes.len());
        if !self.share.grow(kept, make_room) {
            kept = 0;
        }
        captured.bytes.extend_from_slice(&bytes[..kept]);
        captured.is_truncated = kept < bytes.len();
    }

    pub fn size(&self) -> usize {
        self.share.bytes
    }
}

/// A command that has ended.
pub struct Finished {
    pub exit: CommandExit,
    pub capture: Capture,
    /// As its own call asked.
    pub encoding: Encoding,
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::command::STDERR;

    use super::*;

    #[test]
    fn each_stream_keeps_its_start() {
        let mut capture = Capture::new(&Memory::new(Budget::default()), 4);
        for (channel, bytes) in [(STDOUT, "ab"), (STDERR, "wxyz"), (STDOUT, "cde"), (STDOUT, "f")] {
            capture.push(channel, bytes.as_bytes(), || {});
        }

        assert_eq!(capture.stdout.bytes, b"abcd");
        assert!(capture.stdout.is_truncated);
        assert_eq!(capture.stderr.bytes, b"wxyz");
        assert!(!capture.stderr.is_truncated);
    }

    #[test]
    fn a_lack_of_memory_truncates_and_leaves_no_hole() {
        let budget = Budget::default();
        let memory = Memory::new(budget.clone());
        let mut other = memory.share();
        assert!(other.grow(budget.total() - 2, || {}));

        let mut starved = Capture::new(&memory, 100);
        starved.push(STDOUT, b"ab", || {});
        starved.push(STDOUT, b"c", || {});

        let mut served = Capture::new(&memory, 100);
        served.push(STDOUT, b"xyz", || drop(other));
        starved.push(STDOUT, b"d", || {});

        assert_eq!(served.stdout.bytes, b"xyz");
        assert_eq!(starved.stdout.bytes, b"ab");
        assert!(starved.stdout.is_truncated);
    }
}
