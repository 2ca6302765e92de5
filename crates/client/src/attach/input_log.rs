//! The input that has been sent and that the server may not have taken. It is sent again after a broken connection.

use std::collections::VecDeque;

use bytes::Bytes;

/// With this much unacknowledged, further input waits.
const CAPACITY: usize = 1024 * 1024;

#[derive(Default)]
pub struct InputLog {
    unacknowledged: VecDeque<u8>,
    /// How many bytes the server has taken before those.
    taken: u64,
}

impl InputLog {
    pub fn has_room(&self) -> bool {
        self.unacknowledged.len() < CAPACITY
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.unacknowledged.extend(bytes);
    }

    /// Forgets what the server has taken. A count that does not fit what was sent is ignored.
    pub fn acknowledge(&mut self, taken: u64) {
        if let Some(count) = self.newly_taken(taken) {
            self.unacknowledged.drain(..count);
            self.taken = taken;
        }
    }

    /// What to send again on a new connection, given the count in its `hello`.
    pub fn resume(&mut self, taken: u64) -> Bytes {
        if self.newly_taken(taken).is_some() {
            self.acknowledge(taken);
        } else {
            // The server has forgotten this client. Losing the doubtful input is safer than typing it twice.
            self.unacknowledged.clear();
            self.taken = taken;
        }
        Bytes::copy_from_slice(self.unacknowledged.make_contiguous())
    }

    fn newly_taken(&self, taken: u64) -> Option<usize> {
        let count = usize::try_from(taken.checked_sub(self.taken)?).ok()?;
        (count <= self.unacknowledged.len()).then_some(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `abcdef` was sent, and `ab` acknowledged.
    fn partly_acknowledged() -> InputLog {
        let mut log = InputLog::default();
        log.push(b"abcdef");
        log.acknowledge(2);
        log
    }

    #[test]
    fn only_what_the_server_lacks_is_sent_again() {
        assert_eq!(partly_acknowledged().resume(2), "cdef");
        assert_eq!(partly_acknowledged().resume(5), "f");
        assert_eq!(partly_acknowledged().resume(6), "");
    }

    #[test]
    fn a_server_that_has_lost_count_gets_nothing_twice() {
        for taken in [0, 7] {
            let mut log = partly_acknowledged();
            assert_eq!(log.resume(taken), "");

            log.push(b"gh");
            assert_eq!(log.resume(taken + 1), "h");
        }
    }

    #[test]
    fn a_full_log_has_room_again_after_an_acknowledgement() {
        let mut log = InputLog::default();
        log.push(&vec![0; CAPACITY]);
        assert!(!log.has_room());

        log.acknowledge(1);
        assert!(log.has_room());
    }
}
