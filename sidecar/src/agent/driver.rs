//! Owns the bridge's state machine, gives it events and the time, and carries out its effects.
//!
//! An event and all its effects happen under one lock, with no wait in between, so nobody sees a step half done. An
//! effect that takes time becomes a task, which comes back with an event of its own.

mod effects;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use ptyard_acp::{
    ConversationId, Exit, Failure, Message, Owner, Prompt, Refusal, ShellCommand, Ticket, Time, Workspace,
};
use ptyard_protocol::agent::{AgentCommand, AgentState, Turn};
use ptyard_protocol::link::{ConversationReport, SetupPhase};
use ptyard_records::layout;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep};

use super::commands::{Admission, Runner, ShellServer};
use super::journal::{Journal, News};
use super::memory::{Kept, Memory};
use super::open_requests::OpenRequests;
use super::process::{self, Launcher, Process};
use super::resources::Resources;
use super::storage::Opened;
use super::turn_checkpoints::TurnCheckpoints;
use crate::budget::Reservation;
use crate::checkpoint::Checkpoints;
use crate::clock::now_ms;
use crate::host::{Hold, Host};

pub type Machine = ptyard_acp::Bridge;

pub struct Driver {
    host: Arc<Host>,
    memory: Memory,
    checkpoints: Arc<Checkpoints>,
    runner: Arc<Runner>,
    started: Instant,
    state: Mutex<State>,
    schedule: watch::Sender<Schedule>,
}

struct State {
    machine: Machine,
    conversations: BTreeMap<ConversationId, Resources>,
    launcher: Launcher,
    process: Option<Process>,
    /// Whether the agent that is about to be spawned is still wanted.
    is_launching: bool,
    shell_server: Option<ShellServer>,
    /// For the output that the machine keeps of ACP terminals.
    terminal_memory: Reservation,
    requests: OpenRequests,
    /// Those who hold an [`Answer`].
    tickets: BTreeMap<Ticket, oneshot::Sender<Result<Value, Failure>>>,
    last_ticket: u64,
    /// Those who wait for the agent to stop.
    stoppers: Vec<oneshot::Sender<AgentState>>,
    /// Keeps the workspace awake while there are turns.
    awake: Option<Hold>,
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
    pub fn start(host: Arc<Host>, memory: Memory, launcher: Launcher) -> Arc<Self> {
        let state = State {
            machine: Machine::new(fastrand::u32(..)),
            conversations: BTreeMap::new(),
            launcher,
            process: None,
            is_launching: false,
            shell_server: None,
            terminal_memory: memory.reserve(0),
            requests: OpenRequests::new(memory.clone()),
            tickets: BTreeMap::new(),
            last_ticket: 0,
            stoppers: Vec::new(),
            awake: None,
        };
        let schedule = watch::Sender::default();
        let checkpoints = Checkpoints::new(host.clone());
        let runner = Runner::new(host.clone());
        let driver = Arc::new(Self {
            host,
            memory,
            checkpoints,
            runner,
            started: Instant::now(),
            state: Mutex::new(state),
            schedule,
        });
        tokio::spawn(driver.clone().keep_time());
        driver
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.host
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn checkpoints(&self) -> &Arc<Checkpoints> {
        &self.checkpoints
    }

    pub fn read<T>(&self, look: impl FnOnce(&Machine) -> T) -> T {
        look(&self.state.lock().machine)
    }

    /// Gives the machine an event, and carries out all that follows from it.
    pub fn update<T>(self: &Arc<Self>, event: impl FnOnce(&mut Machine, Time) -> T) -> T {
        self.change(|state, now| event(&mut state.machine, now))
    }

    /// Adds a conversation that is new, or was found on the volume.
    pub fn add(self: &Arc<Self>, id: &ConversationId, opened: Opened) {
        let checkpoints = TurnCheckpoints::new(self.host.clone(), self.checkpoints.clone(), id.clone());
        self.change(|state, now| {
            state
                .conversations
                .insert(id.clone(), Resources::new(opened.storage, checkpoints, self.host.budget().clone()));
            state.machine.add(id.clone(), opened.record, now);
        });
    }

    /// Gives a conversation the record that could not be read when it was added.
    pub fn restore(self: &Arc<Self>, id: &ConversationId, opened: Opened) {
        self.change(|state, now| {
            if let Some(resources) = state.conversations.get_mut(id) {
                resources.storage = opened.storage;
                state.machine.record_restored(id, opened.record, now);
            }
        });
    }

    /// Queues a prompt whose entry the history has at `seq`.
    pub fn queue(self: &Arc<Self>, id: &ConversationId, prompt: Prompt, seq: u64, kept: Kept) -> Result<Turn, Refusal> {
        self.change(|state, now| {
            state.conversations.get_mut(id).ok_or(Refusal::Deleted)?.prompts.insert(prompt.id.clone(), kept);
            state.machine.prompt_recorded(id, prompt, seq, now)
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
            process::Event::Message(message) => state.agent_sent(message, now),
            process::Event::Oversized(cause, part) => state.machine.agent_sent_oversized(cause, &part, now),
            process::Event::Unreachable(reason) => state.machine.agent_unreachable(reason),
            process::Event::Exited => state.machine.agent_exited(),
            process::Event::Gone(exit) => self.end_commands_of_agent(exit, state),
        });
    }

    /// An agent counts as gone only once its commands have, with all that they left running.
    fn end_commands_of_agent(self: &Arc<Self>, exit: Exit, state: &mut State) {
        state.shell_server = None;
        for resources in state.conversations.values() {
            resources.commands.cancel_all();
        }

        let Some(processes) = self.runner.take_processes() else {
            state.process = None;
            state.requests.clear();
            return state.machine.agent_gone(exit);
        };
        let driver = self.clone();
        tokio::spawn(async move {
            processes.end(Duration::ZERO).await;
            driver.change(|state, _| driver.end_commands_of_agent(exit, state));
        });
    }

    /// Takes a command from opencode's shell.
    fn admit_command(&self, command: &AgentCommand, is_overdue: bool) -> Admission {
        let workspace = &self.host.paths.workspace;
        let asked = ShellCommand { line: &command.command, directory: command.cwd.as_ref(), workspace, is_overdue };

        let mut state = self.state.lock();
        let (id, turn) = match state.machine.claim_command(&asked) {
            Owner::Conversation { id, turn } => (id, turn),
            Owner::NotYetKnown => return Admission::Later,
            Owner::Nobody => return Admission::Declined,
        };
        let resources = state.conversations.get(&id);
        let job = resources.and_then(|resources| self.runner.admit(&resources.commands, turn, command.clone()).ok());
        job.map_or(Admission::Declined, Admission::Taken)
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

    pub fn with_resources<T>(&self, id: &ConversationId, look: impl FnOnce(&Resources) -> T) -> Option<T> {
        self.state.lock().conversations.get(id).map(look)
    }

    /// Lets routes and the operator see a conversation.
    pub fn publish(&self, id: &ConversationId) {
        if let Some(resources) = self.state.lock().conversations.get_mut(id) {
            resources.is_published = true;
        }
        self.host.announce();
    }

    pub fn reports(&self) -> Vec<ConversationReport> {
        let state = self.state.lock();
        let published = state.conversations.iter().filter(|(_, resources)| resources.is_published);
        published.filter_map(|(id, _)| state.machine.conversation(id)).map(ptyard_acp::Conversation::report).collect()
    }

    pub fn ids(&self) -> Vec<ConversationId> {
        self.state.lock().conversations.keys().cloned().collect()
    }

    /// Starts to write a conversation's record as it is now.
    pub fn save(&self, id: &ConversationId) {
        self.state.lock().save(id);
    }

    /// `last_seq` is a number that the conversation's history is known to have reached.
    pub fn start_journal(self: &Arc<Self>, id: &ConversationId, last_seq: u64) -> Journal {
        let folder = self.folder(id);
        let driver = self.clone();
        let id = id.clone();
        let report = move |news| match news {
            News::Grew => driver.with_resources(&id, |resources| resources.feed.announce()).unwrap_or_default(),
            News::Skipped => driver.save(&id),
            News::Failed(error) => {
                let cause = format!("cannot write the conversation's history to the volume: {error}");
                driver.update(|machine, now| machine.history_failed(&id, cause, now));
            }
        };
        Journal::start(self.host.clone(), self.memory.clone(), folder, last_seq, report)
    }
}

impl State {
    fn agent_sent(&mut self, message: Message, now: Time) {
        if let Some(refusal) = self.requests.admit(&message) {
            if let Some(process) = &self.process {
                process.input().send(refusal);
            }
            return;
        }
        self.machine.agent_sent(message, now);
    }

    fn release_prompts(&mut self) {
        for (id, resources) in &mut self.conversations {
            resources.prompts.retain(|turn, _| self.machine.conversation(id).is_some_and(|it| it.holds_prompt(turn)));
        }
    }

    fn save(&self, id: &ConversationId) {
        if let Some(resources) = self.conversations.get(id)
            && let Some(conversation) = self.machine.conversation(id)
        {
            resources.storage.save(conversation.record());
        }
    }

    fn erase(&mut self, id: &ConversationId, host: &Arc<Host>) {
        if let Some(resources) = self.conversations.remove(id)
            && let Some(conversation) = self.machine.remove(id)
        {
            resources.storage.erase(host.clone());
            resources.checkpoints.forget();
            resources.commands.close();
            resources.feed.close(conversation);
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
