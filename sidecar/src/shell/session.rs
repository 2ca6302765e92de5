//! One process on one PTY: its output, its input queue, its viewers and its end.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use ptyard_protocol::attach::Size;
use ptyard_protocol::{ApiError, limits};
use rustix::process::{self, Signal};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::pacing::Pace;
use super::pty::Pty;
use super::typists::Typists;
use crate::Host;
use crate::drive::Driver;
use crate::process::{Child, Exit, inspect};
use ptyard_terminal::Terminal;

/// The most output that is held back while a run is being typed.
const HELD_ECHO: usize = 16 * 1024;
/// More than a PTY can buffer. A drain stops here, since a background job can print for ever.
const DRAIN: usize = 128 * 1024;

pub struct Session {
    host: Arc<Host>,
    pub id: String,
    pub child: Child,
    /// Whether the Shell has no command of its own.
    pub interactive: bool,
    /// The program that it started as.
    pub(super) program: Option<String>,
    pub started: Instant,
    state: Mutex<State>,
    /// Fires on output, on a resize, on room for input and at the end.
    changed: watch::Sender<()>,
    /// Tells the pump that input is queued or that a viewer has moved on.
    pub(super) nudge: Notify,
    /// Tells whoever reports on this session to look again soon.
    pub(super) stirred: Notify,
    /// How many stops are at work. The end is announced after them.
    pub(super) stops: watch::Sender<usize>,
}

pub struct State {
    pub terminal: Terminal,
    /// Closed at the end, so that what a session leaves behind cannot write to it.
    pub(super) pty: Option<Arc<Pty>>,
    pub(super) input: VecDeque<u8>,
    pub(super) viewers: BTreeMap<u64, Pace>,
    pub(super) typists: Typists,
    /// Set while a run is being typed: output collects here, and other input waits.
    pub held: Option<Vec<u8>>,
    pub end: Option<End>,
    pub stopped: bool,
    pub cwd: Option<String>,
    pub last_output: Instant,
    /// When a person or a `send` last typed, if they have since the last run began.
    pub typed: Option<Instant>,
    pub driver: Driver,
}

#[derive(Debug, Clone)]
pub struct End {
    /// Nothing where the sidecar itself is going away.
    pub exit: Option<Exit>,
    pub at: Instant,
}

impl Session {
    pub(super) fn start(
        host: Arc<Host>,
        id: String,
        child: Child,
        pty: Pty,
        size: Size,
        interactive: bool,
    ) -> Arc<Self> {
        let (pty, now) = (Arc::new(pty), Instant::now());
        let state = State {
            terminal: Terminal::new(size),
            pty: Some(pty.clone()),
            input: VecDeque::new(),
            viewers: BTreeMap::new(),
            typists: Typists::default(),
            held: None,
            end: None,
            stopped: false,
            cwd: inspect::cwd(child.pid),
            last_output: now,
            typed: None,
            driver: Driver::default(),
        };
        let session = Arc::new(Self {
            host,
            id,
            program: inspect::program(child.pid),
            child,
            interactive,
            started: now,
            state: Mutex::new(state),
            changed: watch::Sender::new(()),
            nudge: Notify::new(),
            stirred: Notify::new(),
            stops: watch::Sender::new(0),
        });
        tokio::spawn(super::pump::pump(session.clone(), pty));
        session
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn announce(&self) {
        self.changed.send_replace(());
        self.stirred.notify_one();
    }

    /// Waits until `check` finds something.
    pub async fn until<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        crate::host::until(self.subscribe(), || check(&mut self.lock())).await
    }

    pub async fn ended(&self) -> End {
        self.until(|state| state.end.clone()).await
    }

    /// Types for a person or a program, once there is room in the queue and no run is being typed.
    /// `admit` has the last word, in the same step as the write.
    pub async fn type_in(&self, bytes: &[u8], mut admit: impl FnMut(&mut State) -> bool) {
        if self.host.admit().is_err() {
            return;
        }
        self.until(|state| {
            let room = state.input.is_empty() || state.input.len() + bytes.len() <= limits::INPUT_QUEUE;
            (state.end.is_some() || (room && !state.driver.is_typing())).then(|| {
                if admit(state) {
                    state.typed = Some(Instant::now());
                    self.write(state, bytes);
                }
            })
        })
        .await;
        self.stirred.notify_one();
    }

    /// Writes what the PTY takes now, and queues the rest for the pump.
    pub fn write(&self, state: &mut State, bytes: &[u8]) {
        let Some(pty) = &state.pty else { return };
        let written = if state.input.is_empty() { pty.write(bytes).unwrap_or(0) } else { 0 };
        if written < bytes.len() {
            state.input.extend(&bytes[written..]);
            self.nudge.notify_one();
        }
    }

    /// Takes output from the PTY, and answers the queries in it.
    pub fn print(&self, state: &mut State, bytes: &[u8]) {
        state.last_output = Instant::now();
        if let Some(held) = &mut state.held {
            held.extend_from_slice(bytes);
            if held.len() > HELD_ECHO {
                let held = state.held.take().unwrap_or_default();
                self.print(state, &held);
            }
            return;
        }
        let mut replies = Vec::new();
        state.terminal.print(bytes, &mut replies);
        // A program that asks without ever reading gets no more answers than fit.
        if !replies.is_empty() && state.input.len() < limits::INPUT_QUEUE {
            self.write(state, &replies);
        }
    }

    /// Takes everything that has been written to the terminal so far.
    pub fn drain(&self, state: &mut State) {
        let Some(pty) = state.pty.clone() else { return };
        let (mut buffer, mut total) = ([0; 4096], 0);
        while total < DRAIN
            && let Ok(count @ 1..) = pty.read(&mut buffer)
        {
            self.print(state, &buffer[..count]);
            total += count;
        }
        if total > 0 {
            self.announce();
        }
    }

    pub fn is_canonical(&self) -> bool {
        self.lock().pty.as_ref().is_some_and(|pty| pty.is_canonical())
    }

    /// Drops typed text that no program has read yet, as Ctrl-C would.
    pub fn discard_input(&self) {
        let mut state = self.lock();
        state.input = VecDeque::new();
        state.pty.iter().for_each(|pty| pty.discard_input());
        self.announce();
    }

    pub fn resize(&self, size: Size) {
        let state = &mut *self.lock();
        if let Some(pty) = &state.pty
            && state.terminal.size() != size
        {
            state.terminal.resize(size);
            pty.resize(size);
            self.announce();
        }
    }

    /// The process's directory now, or the last one seen.
    pub fn cwd(&self) -> Option<String> {
        let mut state = self.lock();
        if let Some(cwd) = self.child.is_running().then(|| inspect::cwd(self.child.pid)).flatten() {
            state.cwd = Some(cwd);
        }
        state.cwd.clone()
    }

    /// Ends the whole process tree, and goes on doing so if the caller gives up.
    pub async fn stop(self: &Arc<Self>, grace: Duration) -> Result<(), ApiError> {
        self.cwd();
        let tree = self.child.tree();
        if self.child.is_running() {
            self.lock().stopped = true;
            // An interactive shell ignores SIGTERM, and saves its history on a hang-up.
            if self.interactive && !grace.is_zero() {
                let _ = process::kill_process(self.child.pid, Signal::HUP);
            }
        }
        self.stops.send_modify(|stops| *stops += 1);
        let session = self.clone();
        let survivors = tokio::spawn(async move {
            let survivors = tree.end(grace).await;
            session.stops.send_modify(|stops| *stops -= 1);
            survivors
        });
        match survivors.await {
            Ok(0) => {
                self.ended().await;
                Ok(())
            }
            Ok(count) => {
                Err(ApiError::internal(format!("{count} processes did not end on SIGKILL; restart the workspace")))
            }
            Err(error) => Err(ApiError::internal(error.to_string())),
        }
    }

    /// Records the end, once, after the last output.
    pub(super) fn finish(&self, exit: Option<Exit>) {
        let state = &mut *self.lock();
        if state.end.is_none() {
            if let Some(held) = state.held.take() {
                self.print(state, &held);
            }
            self.drain(state);
            state.terminal.flush();
            (state.pty, state.input) = (None, VecDeque::new());
            state.end = Some(End { exit, at: Instant::now() });
            self.nudge.notify_one();
            self.announce();
        }
    }
}
