//! The signals that would end the program, for a command that has something to do first.

use std::future::poll_fn;
use std::io;
use std::task::Poll;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::Exit;

const ENDING: [(SignalKind, &str); 4] = [
    (SignalKind::hangup(), "SIGHUP"),
    (SignalKind::interrupt(), "SIGINT"),
    (SignalKind::quit(), "SIGQUIT"),
    (SignalKind::terminate(), "SIGTERM"),
];

#[derive(Clone, Copy, PartialEq)]
pub struct Caught {
    pub name: &'static str,
    /// What a shell would report if it had ended the program.
    pub exit: Exit,
}

pub struct Signals(Vec<(Signal, Caught)>);

impl Signals {
    /// From now on, these no longer end the program. One that it was started to ignore, as by `nohup`, stays ignored.
    pub fn catch() -> io::Result<Self> {
        let mut listeners = Vec::new();
        let ignored = ignored_signals();
        for (kind, name) in ENDING {
            if ignored & (1 << (kind.as_raw_value() - 1)) != 0 {
                continue;
            }
            listeners.push((signal(kind)?, Caught { name, exit: Exit::of_signal(kind.as_raw_value()) }));
        }
        Ok(Self(listeners))
    }

    pub async fn next(&mut self) -> Caught {
        poll_fn(|context| {
            for (listener, caught) in &mut self.0 {
                if listener.poll_recv(context).is_ready() {
                    return Poll::Ready(*caught);
                }
            }
            Poll::Pending
        })
        .await
    }
}

/// A bit for each, from 1. Only Linux tells without `unsafe`, so elsewhere SIGHUP is left as it is.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(1)
}
