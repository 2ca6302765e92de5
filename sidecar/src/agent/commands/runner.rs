//! Starts the agent's commands, copies their output to the log, and ends them.
//!
//! Each command has a task that ends it when told to, so that never waits for whoever reads its output.

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use ptyard_protocol::agent::{AgentCommand, CommandEvent, StopCause};
use ptyard_protocol::{ApiError, limits};
use ptyard_terminal::text::Cleaner;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::log::{CommandLog, Handle, Stop};
use crate::command::{self, Ender, Output, Prepared};
use crate::host::Host;
use crate::process::{Child, Exit, Tag, Tree};

/// The log shows an unfinished line, such as a row of dots, once it has been open this long.
const SETTLE: Duration = Duration::from_secs(1);
/// How much of a command line or a directory the log shows.
const SHOWN_BYTES: usize = 4096;
/// As a shell reports a command that it cannot start.
pub const NOT_STARTED: i32 = 127;
/// As a shell reports a command that SIGKILL ended.
const KILLED: i32 = 137;
/// Follows an interrupted command's output, so that the model does not take its end for a fault.
const INTERRUPTED: &[u8] = b"\n[ptyard: a person interrupted this command]\n";

pub struct Runner {
    pub(super) host: Arc<Host>,
    ender: Ender,
    slots: Arc<Semaphore>,
    family: Mutex<Family>,
}

/// Each command is one generation of a tag, so that the latest finds what all have left running.
struct Family {
    tag: Tag,
    latest: Option<Child>,
}

/// A command that the log has, and that has not started yet.
pub struct Job {
    pub(super) runner: Arc<Runner>,
    log: Arc<CommandLog>,
    handle: Arc<Handle>,
    slot: Slot,
}

/// A place among the commands that may run. Dropping it says that the command has gone.
struct Slot {
    _permit: OwnedSemaphorePermit,
    _gone: DropGuard,
}

pub struct Running {
    log: Arc<CommandLog>,
    handle: Arc<Handle>,
    output: Output,
    /// Absent once the output has ended.
    text: Option<Text>,
    end: JoinHandle<End>,
    ended: Option<End>,
}

#[derive(Clone)]
struct End {
    exit: Exit,
    /// Absent where it ended by itself.
    stop: Option<Stop>,
}

/// Output on its way to the log.
struct Text {
    cleaner: Cleaner,
    settles_at: Option<Instant>,
    /// Whether its last piece went back to the start of the line, as a progress bar does.
    is_redrawn: bool,
}

impl Runner {
    pub fn new(host: Arc<Host>) -> Arc<Self> {
        Arc::new(Self {
            host,
            ender: Ender::default(),
            slots: Arc::new(Semaphore::new(limits::AGENT_COMMANDS)),
            family: Mutex::new(Family { tag: Tag::random(), latest: None }),
        })
    }

    /// From now on the command can be ended, also before it has started.
    pub fn admit(
        self: &Arc<Self>,
        log: &Arc<CommandLog>,
        turn: Option<String>,
        command: AgentCommand,
    ) -> Result<Job, ApiError> {
        let Ok(permit) = self.slots.clone().try_acquire_owned() else {
            let message = format!("the agent is running {} commands, which is the limit", limits::AGENT_COMMANDS);
            return Err(ApiError::too_many(message));
        };

        let command = AgentCommand { command: shown(&command.command), cwd: shown(&command.cwd), id: command.id };
        let handle = log.begin(command, turn);
        let slot = Slot { _permit: permit, _gone: handle.gone.clone().drop_guard() };
        Ok(Job { runner: self.clone(), log: log.clone(), handle, slot })
    }

    /// Every process of the commands so far, those that they left running too. Nothing if there has been none.
    pub fn take_processes(&self) -> Option<Tree> {
        self.family.lock().latest.take().map(|child| child.tree())
    }

    fn launch(&self, prepared: Prepared, ended: CancellationToken) -> Result<(Child, Output), ApiError> {
        self.host.admit()?;
        let mut family = self.family.lock();
        family.tag = family.tag.next();
        let (child, pipe) = command::launch_with_one_pipe(&self.host, prepared, family.tag)?;
        family.latest = Some(child.clone());
        Ok((child, Output::of_one_pipe(pipe, ended)))
    }

    async fn supervise(&self, child: Child, handle: &Handle) -> End {
        tokio::select! {
            biased;
            () = self.host.stopping() => drop(handle.stop(StopCause::Lost, None)),
            () = handle.stopping.cancelled() => {}
            exit = child.exited() => return End { exit, stop: None },
        }

        self.ender.end(child.tree().without_earlier_generations()).await;
        let stop = handle.stopped().cloned();
        // The reaper may not have seen it yet, and a process that is stuck in the kernel never ends.
        let exit = tokio::time::timeout(SETTLE, child.exited()).await;
        End { exit: exit.unwrap_or(Exit { code: KILLED, signal: Some("SIGKILL".into()) }), stop }
    }
}

impl Job {
    /// After an error, nothing has been run, and the log says why.
    pub async fn start(self, prepare: impl Future<Output = Result<Prepared, ApiError>>) -> Result<Running, ApiError> {
        let Self { runner, log, handle, slot } = self;
        let prepared = handle.stopping.run_until_cancelled(prepare).await.filter(|_| handle.stopped().is_none());
        let prepared = prepared.unwrap_or_else(|| Err(ApiError::conflict("it was stopped before it started")));

        let ended = CancellationToken::new();
        let (child, output) = match prepared.and_then(|prepared| runner.launch(prepared, ended.clone())) {
            Ok(launched) => launched,
            Err(error) => {
                let id = handle.command.id.clone();
                log.append(CommandEvent::Output { id, text: shown(&error.message) + "\n" });
                log.end(&handle, NOT_STARTED, handle.stopped().cloned());
                return Err(error);
            }
        };

        let supervised = handle.clone();
        let end = tokio::spawn(async move {
            let end = runner.supervise(child, &supervised).await;
            ended.cancel();
            drop(slot);
            end
        });
        let text = Text { cleaner: Cleaner::new(u16::MAX, 0), settles_at: None, is_redrawn: false };
        Ok(Running { log, handle, output, text: Some(text), end, ended: None })
    }
}

impl Running {
    pub fn handle(&self) -> Arc<Handle> {
        self.handle.clone()
    }

    /// The next piece of output for the agent. Nothing once the command has ended.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            let text = self.text.as_mut()?;
            let mut settled = String::new();
            let piece = tokio::select! {
                piece = self.output.next() => piece,
                Some(()) = OptionFuture::from(text.settles_at.map(sleep_until)) => {
                    text.settle(&mut settled);
                    self.print(settled);
                    continue;
                }
            };

            let Some(mut piece) = piece else {
                text.settle(&mut settled);
                self.text = None;
                self.print(settled);
                let stop = self.end().await.stop?;
                return (stop.cause == StopCause::Interrupted).then(|| INTERRUPTED.to_vec());
            };
            // Its first byte names the pipe.
            piece.remove(0);
            text.feed(&piece, &mut settled);
            self.print(settled);
            return Some(piece);
        }
    }

    /// Call it once the output has ended.
    pub async fn finish(mut self) -> Exit {
        let End { exit, stop } = self.end().await;
        self.log.end(&self.handle, exit.code, stop);
        exit
    }

    async fn end(&mut self) -> End {
        if let Some(end) = &self.ended {
            return end.clone();
        }
        let lost = End { exit: Exit { code: KILLED, signal: None }, stop: None };
        let end = (&mut self.end).await.unwrap_or(lost);
        self.ended.insert(end).clone()
    }

    fn print(&self, mut text: String) {
        if !text.is_empty() {
            text.shrink_to_fit();
            self.log.append(CommandEvent::Output { id: self.handle.command.id.clone(), text });
        }
    }
}

impl Text {
    fn feed(&mut self, bytes: &[u8], settled: &mut String) {
        self.cleaner.feed(bytes, settled);
        if !settled.is_empty() {
            self.settles_at = None;
        }
        self.settles_at.get_or_insert_with(|| Instant::now() + SETTLE);
        self.is_redrawn = bytes.iter().rfind(|byte| matches!(byte, b'\r' | b'\n')) == Some(&b'\r');
    }

    fn settle(&mut self, settled: &mut String) {
        self.cleaner.settle(settled);
        self.settles_at = None;
        // Its next state would be joined to this one.
        if self.is_redrawn && !settled.is_empty() {
            settled.push('\n');
        }
    }
}

/// Control characters are made visible and not obeyed, so that no part of a command can hide another.
fn shown(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(SHOWN_BYTES)];
    let is_unsafe = |character: char| character.is_control() && character != '\n' && character != '\t';
    let cut = if start.len() < text.len() { "…" } else { "" };
    start.replace(is_unsafe, "\u{fffd}") + cut
}
