//! A terminal for benchmarks. It reads on the caller's thread, so nothing of ours is between a client and the clock.

use std::fs::File;
use std::io::{Read, Write};
use std::time::{Duration, Instant};

use tokio::process::Child;

use crate::namespace::Namespace;
use crate::pty::Pty;

pub struct TimedTerminal {
    _child: Child,
    master: File,
}

/// How long an answer took, and how long it was.
pub struct Timing {
    pub elapsed: Duration,
    pub bytes: usize,
}

impl Namespace {
    /// `program` takes `-n`, as kubectl does.
    pub fn timed_terminal(&self, program: &str, arguments: &[&str]) -> TimedTerminal {
        // With our copy of the slave closed, a read fails once the client has gone.
        let Pty { child, master, .. } = Pty::spawn(program, &self.name, arguments);
        TimedTerminal { _child: child, master }
    }
}

impl TimedTerminal {
    /// Types, and blocks until `last` comes.
    pub fn time_until(&mut self, keys: &str, last: u8) -> Timing {
        let mut buffer = [0; 8192];
        let mut bytes = 0;

        let began = Instant::now();
        self.master.write_all(keys.as_bytes()).unwrap();
        loop {
            let count = self.master.read(&mut buffer).expect("the client lives");
            bytes += count;
            if buffer[..count].contains(&last) {
                return Timing { elapsed: began.elapsed(), bytes };
            }
        }
    }
}
