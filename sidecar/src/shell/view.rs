//! A session's output at one moment, as [`Session::read`](super::Session::read) lends it to readers.
//!
//! It copies nothing, and offers no way to change the session.

use ptyard_protocol::ApiError;
use ptyard_protocol::attach::{Screen, Size};
use ptyard_terminal::{Ring, Snapshot, Terminal};
use tokio::time::Instant;

use super::end::End;

pub struct View<'a> {
    /// Mutable only because the screen catches up with the ring when it is asked for.
    terminal: &'a mut Terminal,
    last_output: Instant,
    end: Option<&'a End>,
}

impl<'a> View<'a> {
    pub(super) fn new(terminal: &'a mut Terminal, last_output: Instant, end: Option<&'a End>) -> Self {
        Self { terminal, last_output, end }
    }

    pub fn terminal(&self) -> &Terminal {
        self.terminal
    }

    pub fn ring(&self) -> &Ring {
        self.terminal.ring()
    }

    pub fn size(&self) -> Size {
        self.terminal.size()
    }

    pub fn snapshot(&mut self) -> Snapshot {
        self.terminal.snapshot()
    }

    pub fn screen(&mut self) -> Screen {
        self.terminal.screen()
    }

    /// When the program last printed, or else when it started.
    pub fn last_output(&self) -> Instant {
        self.last_output
    }

    /// Once there is an end, the ring holds the last byte of output.
    pub fn end(&self) -> Option<&End> {
        self.end
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    /// Refuses an offset that the output has not reached.
    pub fn check_offset(&self, offset: u64) -> Result<(), ApiError> {
        let end = self.ring().end();
        if offset > end {
            let message = format!("offset {offset} is beyond the session's output, which ends at {end}");
            return Err(ApiError::bad_request(message));
        }
        Ok(())
    }
}
