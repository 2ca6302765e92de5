//! What a session offers to runs: the commands that the sidecar types for a caller. Only `crate::drive` calls these.

use tokio::time::Instant;

use super::{Session, State};
use crate::outside_work::WorkKind;
use crate::shell::output::Substitution;

impl Session {
    /// The session is busy until [`run_ended`](Self::run_ended).
    pub fn run_accepted(&self) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.run_in_progress, true) {
            state.retention.hold_taken();
        }
    }

    pub fn run_ended(&self) {
        let state = &mut *self.state.lock();
        if std::mem::take(&mut state.run_in_progress) {
            state.retention.hold_dropped();
        }
        self.settle(state);
        self.wake_readers(state);
    }

    /// When a person or a call last typed, if one has since the input was last reserved.
    pub fn last_typed(&self) -> Option<Instant> {
        self.state.lock().tty.input.last_typed()
    }

    /// Makes all other input wait. Returns whether there has been any since the last reservation.
    pub fn reserve_input(&self) -> bool {
        self.state.lock().tty.input.reserve()
    }

    /// Types on reserved input, and holds back the echo.
    pub fn type_hidden(&self, bytes: &[u8]) {
        let state = &mut *self.state.lock();
        self.drain_pty(state);
        state.tty.output.hold();
        self.host.outside_work.note(WorkKind::Shell);
        self.write(state, bytes);
    }

    /// Lets the held echo through, and lets others type again.
    pub fn release_input(&self, substitution: Option<Substitution<'_>>) {
        let state = &mut *self.state.lock();
        self.drain_pty(state);
        state.tty.input.release();
        state.tty.release_echo(substitution);
        self.settle(state);
        self.wake_pump_for_input(state);
        self.wake_readers(state);
    }

    /// Takes everything that has been written to the terminal so far.
    pub fn drain(&self) {
        self.drain_pty(&mut self.state.lock());
    }

    /// Drains, and stops waiting for the rest of an escape sequence that the command left unfinished.
    pub fn command_ended(&self) {
        let state = &mut *self.state.lock();
        self.drain_pty(state);
        state.tty.output.flush();
        self.settle(state);
    }

    /// From now on, reading a line counts as being at the prompt.
    pub fn plain_prompt_assumed(&self) {
        self.state.lock().plain_prompt = true;
    }

    pub fn plain_prompt_disproved(&self) {
        self.state.lock().plain_prompt = false;
    }

    fn drain_pty(&self, state: &mut State) {
        if state.tty.drain() > 0 {
            self.settle(state);
            self.wake_pump_for_input(state);
            self.wake_readers(state);
        }
    }
}
