//! Owns the bridge's state machine, gives it events and the time, and carries out its effects.
//!
//! An event and all its effects happen under one lock, with no wait in between, so nobody sees a step half done. An
//! effect that takes time becomes a task, which comes back with an event of its own.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use ptyard_acp::profile::opencode::OwnConfig;
use ptyard_acp::{
    Admission, ConversationEffect, ConversationId, Effect, Failure, Prompt, Record, Refusal, Ticket, Time, Workspace,
};
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::{AgentState, Event, Turn};
use ptyard_protocol::link::{AgentSettings, SetupPhase};
use ptyard_records::layout;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep};

use super::feed::{AgentRequest, Feed, Live};
use super::process::{self, Launcher, Process};
use super::storage::Storage;
use crate::clock::now_ms;
use crate::host::{Hold, Host};

pub type Machine = ptyard_acp::Bridge;

pub struct Driver {
    host: Arc<Host>,
    started: Instant,
    state: Mutex<State>,
    schedule: watch::Sender<Schedule>,
}

struct State {
    machine: Machine,
    conversations: BTreeMap<ConversationId, Resources>,
    launcher: Launcher,
    process: Option<Process>,
    /// Those who hold an [`Answer`].
    tickets: BTreeMap<Ticket, oneshot::Sender<Result<Value, Failure>>>,
    last_ticket: u64,
    /// Those who wait for the agent to stop.
    stoppers: Vec<oneshot::Sender<AgentState>>,
    /// Keeps the workspace awake while there are turns.
    awake: Option<Hold>,
}

/// What the machine's effects on one conversation act on.
struct Resources {
    storage: Storage,
    feed: Arc<Feed>,
}

/// When the machine needs to run with no event of its own.
#[derive(Clone, Copy, Default, PartialEq)]
struct Schedule {
    deadline: Option<Duration>,
    /// A turn may be waiting for the setup or for other settings.
    follows_host: bool,
}

/// Events.
impl Driver {
    pub fn start(host: Arc<Host>, launcher: Launcher) -> Arc<Self> {
        let state = State {
            machine: Machine::new(fastrand::u32(..)),
            conversations: BTreeMap::new(),
            launcher,
            process: None,
            tickets: BTreeMap::new(),
            last_ticket: 0,
            stoppers: Vec::new(),
            awake: None,
        };
        let schedule = watch::Sender::default();
        let driver = Arc::new(Self { host, started: Instant::now(), state: Mutex::new(state), schedule });
        tokio::spawn(driver.clone().keep_time());
        driver
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.host
    }

    pub fn read<T>(&self, look: impl FnOnce(&Machine) -> T) -> T {
        look(&self.state.lock().machine)
    }

    /// Gives the machine an event, and carries out all that follows from it.
    pub fn update<T>(self: &Arc<Self>, event: impl FnOnce(&mut Machine, Time) -> T) -> T {
        self.change(|state, now| event(&mut state.machine, now))
    }

    /// Adds conversations that are new, or were found on the volume.
    pub fn add(self: &Arc<Self>, conversations: BTreeMap<ConversationId, Record>) {
        self.change(|state, now| {
            for (id, record) in conversations {
                let resources = Resources { storage: Storage::new(self.folder(&id)), feed: Arc::new(Feed::new()) };
                state.conversations.insert(id.clone(), resources);
                state.machine.add(id, record, now);
            }
        });
    }

    /// Queues a turn. A known id answers that turn and queues nothing.
    pub fn prompt(self: &Arc<Self>, id: &ConversationId, prompt: Prompt) -> Result<Turn, ApiError> {
        self.change(|state, now| {
            let conversation = state.machine.conversation(id).ok_or(Refusal::Deleted)?;
            let entry = match conversation.admit(&prompt)? {
                Admission::Known(turn) => return Ok(turn),
                Admission::New(entry) => entry,
            };
            self.host.admit()?;

            let seq = state.append(id, entry, now)?;
            Ok(state.machine.prompt_recorded(id, prompt, seq)?)
        })
    }

    /// Ends the agent, and returns its state once it has gone.
    pub async fn stop_agent(self: &Arc<Self>) -> AgentState {
        let (stopper, stopped) = oneshot::channel();
        self.change(|state, _| {
            state.stoppers.push(stopper);
            state.machine.stop_agent();
        });
        stopped.await.unwrap_or_default()
    }

    /// Gives the machine an event with a ticket, and returns the answer to that.
    pub fn ask(self: &Arc<Self>, event: impl FnOnce(&mut Machine, Ticket)) -> Answer {
        let answer = self.new_answer();
        self.update(|machine, _| event(machine, answer.ticket));
        answer
    }

    /// A ticket to give the machine, and the answer that it will get.
    pub fn new_answer(self: &Arc<Self>) -> Answer {
        let (sender, receiver) = oneshot::channel();
        let mut state = self.state.lock();
        state.last_ticket += 1;
        let ticket = Ticket(state.last_ticket);
        state.tickets.insert(ticket, sender);
        Answer { driver: self.clone(), ticket, receiver }
    }

    fn agent_event(self: &Arc<Self>, event: process::Event) {
        self.change(|state, now| match event {
            process::Event::Message(message) => state.machine.agent_sent(message, now),
            process::Event::Oversized(start) => state.machine.agent_sent_oversized(&start, now),
            process::Event::Unreachable(reason) => state.machine.agent_unreachable(reason),
            process::Event::Exited => state.machine.agent_exited(),
            process::Event::Gone(exit) => {
                state.process = None;
                state.machine.agent_gone(exit, now);
            }
        });
    }

    async fn keep_time(self: Arc<Self>) {
        let mut schedule = self.schedule.subscribe();
        let mut host = self.host.subscribe();
        loop {
            let Schedule { deadline, follows_host } = *schedule.borrow_and_update();
            let delay = deadline.unwrap_or_default().saturating_sub(self.started.elapsed());
            tokio::select! {
                _ = schedule.changed() => continue,
                () = sleep(delay), if deadline.is_some() => {}
                _ = host.changed(), if follows_host => {}
            }
            self.update(Machine::time_passed);
        }
    }

    fn change<T>(self: &Arc<Self>, event: impl FnOnce(&mut State, Time) -> T) -> T {
        let now = Time { uptime: self.started.elapsed(), unix_ms: now_ms() };
        let workspace = Workspace {
            settings: self.host.settings(),
            is_set_up: self.host.setup().phase == SetupPhase::Done,
            is_stopping: self.host.is_asleep(),
        };

        let mut state = self.state.lock();
        state.machine.workspace_changed(workspace);
        let result = event(&mut state, now);
        self.carry_out_effects(&mut state, now);
        result
    }
}

/// Each conversation's files and feed.
impl Driver {
    pub fn folder(&self, id: &ConversationId) -> PathBuf {
        layout::conversations(&self.host.paths.state).join(id.as_str())
    }

    pub fn feed(&self, id: &ConversationId) -> Option<Arc<Feed>> {
        self.state.lock().conversations.get(id).map(|resources| resources.feed.clone())
    }

    /// The `seq` of the last entry, if one was appended since the sidecar started, and otherwise 0.
    pub fn last_seq(&self, id: &ConversationId) -> u64 {
        self.state.lock().conversations.get(id).map_or(0, |resources| resources.storage.last_seq())
    }

    /// Waits until the conversation's record is on disk, or has failed to get there.
    pub async fn flushed(&self, id: &ConversationId) -> io::Result<()> {
        let flushed = self.state.lock().conversations.get(id).map(|resources| resources.storage.flushed());
        match flushed {
            Some(flushed) => flushed.await,
            None => Ok(()),
        }
    }
}

/// Effects.
impl Driver {
    fn carry_out_effects(self: &Arc<Self>, state: &mut State, now: Time) {
        while let Some(effect) = state.machine.poll_effect(now) {
            self.carry_out(effect, state, now);
        }

        let is_working = state.machine.is_working();
        if !is_working {
            state.awake = None;
        } else if state.awake.is_none() {
            state.awake = Some(self.host.hold());
        }

        let next = Schedule { deadline: state.machine.next_deadline(), follows_host: is_working };
        self.schedule.send_if_modified(|schedule| std::mem::replace(schedule, next) != next);
    }

    fn carry_out(self: &Arc<Self>, effect: Effect, state: &mut State, now: Time) {
        match (effect, &state.process) {
            (Effect::Conversation(id, effect), _) => self.carry_out_for(id, effect, state, now),
            (Effect::Launch { settings, own }, _) => self.launch(&settings, own, state, now),
            (Effect::Send(message), Some(process)) => process.input().send(&message),
            (Effect::ServeFile(request), Some(process)) => process.serve_file(request),
            (Effect::EndAgent, Some(process)) => process.end(),
            (Effect::Send(_) | Effect::ServeFile(_) | Effect::EndAgent, None) => {}
            (Effect::AgentStopped(agent), _) => {
                for stopper in state.stoppers.drain(..) {
                    let _ = stopper.send(agent.clone());
                }
            }
            (Effect::Answer(ticket, answer), _) => {
                if let Some(sender) = state.tickets.remove(&ticket) {
                    let _ = sender.send(answer);
                }
            }
            (Effect::Report, _) => self.host.announce(),
        }
    }

    fn launch(self: &Arc<Self>, settings: &AgentSettings, own: OwnConfig, state: &mut State, now: Time) {
        let driver = self.clone();
        match state.launcher.launch(settings, own, move |event| driver.agent_event(event)) {
            Ok(process) => {
                state.machine.agent_spawned(process.pid().as_raw_nonzero().get(), now);
                state.process = Some(process);
            }
            Err(failure) => state.machine.agent_launch_failed(failure, now),
        }
    }

    fn carry_out_for(self: &Arc<Self>, id: ConversationId, effect: ConversationEffect, state: &mut State, now: Time) {
        let Some(Resources { storage, feed }) = state.conversations.get(&id) else { return };
        match effect {
            ConversationEffect::Append(entry) => {
                // The machine has been told of a failure, and no caller waits for this entry.
                let _ = state.append(&id, entry, now);
            }
            ConversationEffect::Save => {
                if let Some(conversation) = state.machine.conversation(&id) {
                    storage.save(conversation.record());
                }
            }
            ConversationEffect::Flush(token) => {
                let flushed = storage.flushed();
                let driver = self.clone();
                tokio::spawn(async move {
                    let result = flushed.await.map_err(|error| error.to_string());
                    driver.update(|machine, now| machine.record_flushed(&id, token, result, now));
                });
            }
            ConversationEffect::ResolveDirectory(working_dir) => {
                let directory = self.host.directory(working_dir.as_deref());
                state.machine.directory_resolved(&id, directory.map(|path| path.display().to_string()), now);
            }
            ConversationEffect::CheckOpencode { token, directory } => {
                let Some(process) = &state.process else { return };
                let opencode = process.opencode();
                let pid = process.pid();
                let driver = self.clone();
                tokio::spawn(async move {
                    let verdict = opencode.check(pid, Path::new(&directory)).await.map_err(|error| error.to_string());
                    driver.update(|machine, now| machine.opencode_checked(&id, token, verdict, now));
                });
            }
            ConversationEffect::CountUsage { token, directory, session } => {
                let Some(process) = &state.process else { return };
                let opencode = process.opencode();
                let driver = self.clone();
                tokio::spawn(async move {
                    let total = opencode.usage(Path::new(&directory), &session).await;
                    driver.update(|machine, now| machine.usage_counted(&id, token, total, now));
                });
            }
            ConversationEffect::Changed => feed.announce(),
            ConversationEffect::Snapshot(params) => {
                feed.broadcast(Live::Snapshot { after: storage.last_seq(), params })
            }
            ConversationEffect::Notification { method, params } => {
                feed.broadcast(Live::Notification { method, params })
            }
            ConversationEffect::Request { id, method, params } => {
                let Some(process) = &state.process else { return };
                let request = AgentRequest::new(process.input().clone(), id, method.clone());
                feed.broadcast(Live::Request { method, params, request: Mutex::new(Some(request)) });
            }
            ConversationEffect::Erase => {
                state.erase(&id);
                self.host.announce();
            }
        }
    }
}

impl State {
    /// Appends to a conversation's history, and tells the machine if that fails. Returns the entry's `seq`.
    fn append(&mut self, id: &ConversationId, entry: Event, now: Time) -> Result<u64, ApiError> {
        let Resources { storage, feed } = self.conversations.get_mut(id).ok_or(Refusal::Deleted)?;
        feed.announce();

        match storage.append(entry) {
            Ok(seq) => Ok(seq),
            Err(error) => {
                let message = format!("cannot write the conversation's history to the volume: {error}");
                self.machine.history_failed(id, message.clone(), now);
                Err(ApiError::new(507, "InsufficientStorage", message))
            }
        }
    }

    fn erase(&mut self, id: &ConversationId) {
        if let Some(Resources { storage, feed }) = self.conversations.remove(id)
            && let Some(conversation) = self.machine.remove(id)
        {
            storage.erase();
            feed.close(conversation);
        }
    }
}

/// The machine's answer to a ticket. Dropping it gives up the wait, but not what was begun for it.
pub struct Answer {
    driver: Arc<Driver>,
    ticket: Ticket,
    receiver: oneshot::Receiver<Result<Value, Failure>>,
}

impl Answer {
    pub fn ticket(&self) -> Ticket {
        self.ticket
    }
}

impl Future for Answer {
    type Output = Result<Value, Failure>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.receiver
            .poll_unpin(context)
            .map(|answer| answer.unwrap_or_else(|_| Err(Failure::new("the agent is gone"))))
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let mut state = self.driver.state.lock();
        if state.tickets.remove(&self.ticket).is_some() {
            state.machine.caller_left(self.ticket);
        }
    }
}
