//! A session's PTY with what passes through it in both directions. All of a session's I/O is here, and none blocks.
//!
//! `Session` owns this, and decides whom to wake. Once it is closed, the output stays and input goes nowhere.

use std::task::{Context, Poll, ready};

use ptyard_protocol::attach::Size;
use tokio::time::Instant;

use super::input::Input;
use super::output::{Output, Substitution};
use super::pty::{Pty, READ_SIZE};

/// More than a PTY can buffer. A drain stops here, since a background job can print for ever.
const DRAIN_LIMIT: usize = 128 * 1024;

pub struct Tty {
    pty: Option<Pty>,
    pub input: Input,
    pub output: Output,
}

impl Tty {
    pub fn new(pty: Pty, size: Size) -> Self {
        Self { pty: Some(pty), input: Input::default(), output: Output::new(size, Instant::now()) }
    }

    /// `None` once it is closed.
    pub fn pty(&self) -> Option<&Pty> {
        self.pty.as_ref()
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if let Some(pty) = &self.pty {
            self.input.send(bytes, pty);
        }
    }

    /// Once the PTY has room, gives it queued input. Returns whether it took any.
    pub fn poll_write(&mut self, context: &mut Context<'_>) -> Poll<bool> {
        let Some(pty) = &self.pty else { return Poll::Pending };
        let mut readiness = ready!(pty.poll_writable(context));

        let took_some = self.input.send_queued(pty).is_ok();
        if !took_some {
            readiness.clear_ready();
        }
        Poll::Ready(took_some)
    }

    /// Once the PTY has output, takes about `limit` bytes at most. Returns how many.
    pub fn poll_read(&mut self, context: &mut Context<'_>, limit: usize) -> Poll<usize> {
        let Some(pty) = &self.pty else { return Poll::Pending };
        let mut readiness = ready!(pty.poll_readable(context));

        let total = read(pty, &mut self.output, &mut self.input, limit);
        if total < limit {
            readiness.clear_ready();
        }
        Poll::Ready(total)
    }

    /// Takes everything that the program has printed so far. Returns how many bytes.
    pub fn drain(&mut self) -> usize {
        match &self.pty {
            Some(pty) => read(pty, &mut self.output, &mut self.input, DRAIN_LIMIT),
            None => 0,
        }
    }

    pub fn release_echo(&mut self, substitution: Option<Substitution<'_>>) {
        let replies = self.output.release(substitution, Instant::now());
        if let Some(pty) = &self.pty {
            self.input.reply(&replies, pty);
        }
    }

    pub fn discard_input(&mut self) {
        self.input.discard();
        if let Some(pty) = &self.pty {
            pty.discard_input();
        }
    }

    /// Returns whether the size has changed.
    pub fn resize(&mut self, size: Size) -> bool {
        let Some(pty) = &self.pty else { return false };
        if self.output.size() == size {
            return false;
        }
        self.output.resize(size);
        pty.resize(size);
        true
    }

    /// Takes the last output and closes the PTY, so that what a session leaves behind cannot write to it.
    pub fn close(&mut self) {
        self.release_echo(None);
        self.drain();
        self.output.flush();

        self.input.discard();
        self.pty = None;
    }
}

/// Reads until the PTY is empty or `limit` bytes have come, and answers the queries in them. Returns how many came.
fn read(pty: &Pty, output: &mut Output, input: &mut Input, limit: usize) -> usize {
    let mut buffer = [0; READ_SIZE];
    let mut total = 0;
    while total < limit
        && let Ok(count @ 1..) = pty.read(&mut buffer)
    {
        let replies = output.print(&buffer[..count], Instant::now());
        input.reply(&replies, pty);
        total += count;
    }
    total
}
