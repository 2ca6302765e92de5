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
    /// From now on, these no longer end the program.
    pub fn catch() -> io::Result<Self> {
        let mut listeners = Vec::new();
        for (kind, name) in ENDING {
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
