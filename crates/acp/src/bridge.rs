//! The state machine of a workspace's agent process and all its conversations.
//!
//! The sidecar calls one method for each event, and then [`Bridge::poll_effect`] until it gives nothing. Each event goes
//! to the process or to one conversation. What can go on as a result is decided in `advance`.

use std::time::Duration;

use ptyard_protocol::agent::{AgentState, Decision, Event, Turn, Usage, stop_reason};
use serde_json::Value;

use crate::advance::advance;
use crate::conversation::Conversation;
use crate::conversations::Conversations;
use crate::decoder::Oversize;
use crate::effect::Effect;
use crate::ending::Ending;
use crate::failure::Failure;
use crate::ids::{CallId, ConversationId, Ticket, Token};
use crate::outbox::{Caller, Outbox};
use crate::process::{Dismissal, Exit, Loss, Process};
use crate::profile::opencode::Verdict;
use crate::prompt::Prompt;
use crate::record::Record;
use crate::refusal::Refusal;
use crate::rpc::{Message, Outcome};
use crate::running_turn::Stage;
use crate::session::{Need, Waiter};
use crate::shell_command::{self, Owner, ShellCommand};
use crate::time::Time;
use crate::workspace::Workspace;

pub struct Bridge {
    workspace: Workspace,
    process: Process,
    conversations: Conversations,
    out: Outbox,
}

/// Reading, and taking effects.
impl Bridge {
    /// `seed` is any random number. It keeps the ids of permission requests apart from those of earlier sidecars.
    pub fn new(seed: u32) -> Self {
        Self {
            workspace: Workspace::default(),
            process: Process::default(),
            conversations: Conversations::default(),
            out: Outbox::new(seed),
        }
    }

    pub fn agent_state(&self) -> &AgentState {
        self.process.state()
    }

    /// Whether an agent is running or starting.
    pub fn has_agent(&self) -> bool {
        self.process.is_usable()
    }

    pub fn conversation(&self, id: &ConversationId) -> Option<&Conversation> {
        self.conversations.get(id)
    }

    /// In the order of their ids.
    pub fn conversations(&self) -> impl Iterator<Item = &Conversation> {
        self.conversations.iter()
    }

    /// Whether any turn is queued or running.
    pub fn is_working(&self) -> bool {
        !self.conversations.iter().all(Conversation::is_idle)
    }

    /// The uptime at which to call [`Self::time_passed`].
    pub fn next_deadline(&self) -> Option<Duration> {
        self.conversations.iter().filter_map(Conversation::deadline).chain(self.process.deadline()).min()
    }

    pub fn poll_effect(&mut self, now: Time) -> Option<Effect> {
        if self.out.is_empty() {
            advance(&self.workspace, &mut self.process, &mut self.conversations, now, &mut self.out);
        }
        self.out.pop()
    }
}

/// Events from the operator, the clock and the volume.
impl Bridge {
    pub fn workspace_changed(&mut self, workspace: Workspace) {
        self.workspace = workspace;
    }

    /// Adds a conversation that is new, or that an earlier sidecar stored. Turns that it left open are lost.
    pub fn add(&mut self, id: ConversationId, record: Record, now: Time) {
        let mut conversation = Conversation::new(id, record);
        conversation.lose_turns(now, &mut self.out);
        self.conversations.insert(conversation);
    }

    /// The operator says whether `spec.prompt` is still to come.
    pub fn expect_prompt(&mut self, id: &ConversationId, expected: bool) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.expect_prompt(expected, &mut self.out);
        }
    }

    /// `spec.prompt` could not be queued.
    pub fn first_prompt_refused(&mut self, id: &ConversationId, turn: String, cause: String) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            let ending = if self.workspace.is_stopping { Ending::unsent() } else { Ending::failed(cause) };
            conversation.first_prompt_refused(turn, ending, &mut self.out);
        }
    }

    /// Its AgentSession has been deleted. Its turns are cancelled, and the effect `Erase` follows.
    pub fn deleted(&mut self, id: &ConversationId, now: Time) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.deleted(now, &mut self.out);
        }
    }

    /// Hands over an erased conversation, for those who still wait on its turns.
    pub fn remove(&mut self, id: &ConversationId) -> Option<Conversation> {
        self.conversations.remove(id)
    }

    /// The sidecar is about to end, so every open turn is lost.
    pub fn shutting_down(&mut self, now: Time) {
        for conversation in self.conversations.iter_mut() {
            conversation.lose_turns(now, &mut self.out);
        }
    }

    pub fn time_passed(&mut self, now: Time) {
        self.process.time_passed(now, &mut self.out);
        for conversation in self.conversations.iter_mut() {
            conversation.time_passed(now, &mut self.out);
        }
    }

    /// The broker has refused a model call for a spent budget. All conversations share that, and an agent may retry for
    /// ever, so every turn that the agent is working on ends.
    pub fn budget_spent(&mut self, cause: &str, now: Time) {
        for conversation in self.conversations.iter_mut() {
            if conversation.running_turn().is_some_and(|turn| turn.stage() == Stage::Prompted) {
                conversation.abort(Ending::with_error(stop_reason::BUDGET, cause.into()), now, &mut self.out);
            }
        }
    }

    /// An entry could not be appended. A turn that cannot be recorded must not go on.
    pub fn history_failed(&mut self, id: &ConversationId, cause: String, now: Time) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.history_failed(cause, now, &mut self.out);
        }
    }

    pub fn history_confirmed(&mut self, id: &ConversationId, token: Token, now: Time) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.history_confirmed(token, now, &mut self.out);
        }
    }

    /// The record of a conversation that was added with a stand-in, and has had no turn since, can now be read.
    pub fn record_restored(&mut self, id: &ConversationId, record: Record, now: Time) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.record_restored(record, now, &mut self.out);
        }
    }

    pub fn record_flushed(&mut self, id: &ConversationId, token: Token, result: Result<(), String>) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.record_flushed(token, result, &mut self.out);
        }
    }

    /// The directory's absolute path, or why it cannot be used.
    pub fn directory_resolved(&mut self, id: &ConversationId, directory: Result<String, String>) {
        if let Some(conversation) = self.conversations.get_mut(id)
            && let Some(handshake) = self.process.ready()
        {
            conversation.directory_resolved(directory, handshake, &mut self.out);
        }
    }

    /// The verdict, or why there is none. That of a process which is ending counts for nothing: the next one is checked.
    pub fn opencode_checked(&mut self, id: &ConversationId, token: Token, verdict: Result<Verdict, String>) {
        if let Some(conversation) = self.conversations.get_mut(id)
            && self.process.is_usable()
        {
            conversation.checked(token, verdict, &mut self.out);
        }
    }

    /// `notice` is what the conversation's readers should know of it.
    pub fn checkpointed(&mut self, id: &ConversationId, token: Token, notice: Option<String>) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.checkpointed(token, notice, &mut self.out);
        }
    }

    /// What the session has used since it began, if opencode said.
    pub fn usage_counted(&mut self, id: &ConversationId, token: Token, total: Option<Usage>) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.usage_counted(token, total, &mut self.out);
        }
    }
}

/// Events from routes and attached clients.
impl Bridge {
    /// Queues a prompt that [`Conversation::admit`] found new, and whose entry the history now has at `seq`.
    pub fn prompt_recorded(
        &mut self,
        id: &ConversationId,
        prompt: Prompt,
        seq: u64,
        now: Time,
    ) -> Result<Turn, Refusal> {
        let conversation = self.conversations.get_mut(id).ok_or(Refusal::Deleted)?;
        Ok(conversation.prompt_recorded(prompt, seq, now, &mut self.out))
    }

    /// Cancels one turn, or all that have not ended. Returns the running turn, if it is among them.
    pub fn cancel(&mut self, id: &ConversationId, turn: Option<&str>, now: Time) -> Option<String> {
        self.conversations.get_mut(id)?.cancel(turn, now, &mut self.out)
    }

    /// Cancels the running turn, whoever sent it, and leaves the queue.
    pub fn cancel_running(&mut self, id: &ConversationId, now: Time) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.abort(Ending::cancelled(), now, &mut self.out);
        }
    }

    /// A person answers a request for permission. The first answer wins.
    pub fn decide(&mut self, id: &ConversationId, decision: &Decision, by: &str, now: Time) -> Result<(), Refusal> {
        let conversation = self.conversations.get_mut(id).ok_or(Refusal::Deleted)?;
        conversation.decide(&decision.id, &decision.option_id, by, now, &mut self.out)
    }

    /// Starts the agent if need be. The ticket gets its answer to `initialize`.
    pub fn need_agent(&mut self, ticket: Ticket) {
        self.process.add_waiter(ticket);
    }

    /// Ends the agent, which fails the running turns. The effect `AgentStopped` follows.
    pub fn stop_agent(&mut self) {
        if self.process.exists() {
            self.process.dismiss(Dismissal::Stopped, &mut self.out);
        } else {
            self.out.push(Effect::AgentStopped(self.process.state().clone()));
        }
    }

    /// Opens the conversation's session if need be. The ticket gets the agent's answer to that, with the session's id.
    pub fn need_session(&mut self, id: &ConversationId, ticket: Ticket) {
        self.add_waiter(id, Waiter { ticket, need: Need::Join });
    }

    /// Passes on a client's request, in the conversation's session. The ticket gets the agent's response.
    pub fn forward_request(&mut self, id: &ConversationId, method: String, params: Value, ticket: Ticket) {
        self.add_waiter(id, Waiter { ticket, need: Need::Call { method, params } });
    }

    fn add_waiter(&mut self, id: &ConversationId, waiter: Waiter) {
        match self.conversations.get_mut(id) {
            Some(conversation) => conversation.add_waiter(waiter),
            None => self.out.answer(waiter.ticket, Err(Failure::new(Refusal::Deleted.to_string()))),
        }
    }

    pub fn forward_notification(&mut self, id: &ConversationId, method: String, params: Value) {
        if let Some(conversation) = self.conversations.get(id) {
            conversation.session().notify(method, params, &mut self.out);
        }
    }

    /// The ticket's holder has stopped waiting. What was begun for it goes on.
    pub fn caller_left(&mut self, ticket: Ticket) {
        self.process.remove_waiter(ticket);
        self.out.end_calls_of(&Caller::Client(ticket));
        for conversation in self.conversations.iter_mut() {
            conversation.remove_waiter(ticket);
        }
    }
}

/// The agent's commands.
impl Bridge {
    /// opencode has handed the sidecar a command.
    pub fn claim_command(&mut self, command: &ShellCommand<'_>) -> Owner {
        shell_command::claim(&mut self.conversations, command)
    }

    /// The bytes that the output of all terminals takes.
    pub fn terminal_memory(&self) -> usize {
        self.conversations.iter().map(|conversation| conversation.terminals().memory()).sum()
    }

    /// Fails with why nothing was run.
    pub fn command_started(&mut self, id: &ConversationId, command: &str, result: Result<(), String>) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.terminals_mut().started(command, result, &mut self.out);
        }
    }

    pub fn command_printed(&mut self, id: &ConversationId, command: &str, bytes: &[u8]) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.terminals_mut().printed(command, bytes);
        }
    }

    pub fn command_ended(&mut self, id: &ConversationId, command: &str, code: i32, signal: Option<String>) {
        if let Some(conversation) = self.conversations.get_mut(id) {
            conversation.terminals_mut().ended(command, code, signal, &mut self.out);
        }
    }

    /// A person is ending a command, whichever way it came to the sidecar. The history says who.
    pub fn command_interrupted(&mut self, id: &ConversationId, line: &str, by: &str) {
        self.out.append(id, Event::Notice { text: format!("{by} interrupted the command: {line}") });
    }
}

/// Events from the agent process.
impl Bridge {
    pub fn agent_spawned(&mut self, pid: i32, now: Time) {
        self.process.spawned(pid, now, &mut self.out);
    }

    pub fn agent_launch_failed(&mut self, failure: Failure) {
        if let Some(loss) = self.process.ended(failure, &self.workspace.settings.agent, &mut self.out) {
            self.lose_agent(loss);
        }
    }

    pub fn agent_sent(&mut self, message: Message, now: Time) {
        match message {
            Message::Request { id, method, params } => {
                self.conversations.request(id, method, params, &self.workspace.settings.agent, now, &mut self.out);
            }
            Message::Notification { method, params } => {
                self.conversations.notification(method, params, &self.process, now, &mut self.out)
            }
            Message::Response { id, outcome } => {
                if let Some(caller) = id.as_u64().and_then(|id| self.out.end_call(CallId(id))) {
                    self.agent_answered(caller, outcome, now);
                }
            }
        }
    }

    fn agent_answered(&mut self, caller: Caller, outcome: Outcome, now: Time) {
        match caller {
            Caller::Process => self.process.initialized(outcome, &mut self.out),
            // A session in a process that is ending is of no use. Left as it is, it fails with the cause of that end.
            Caller::Session(_) if !self.process.is_usable() => {}
            Caller::Session(id) => {
                if let Some(conversation) = self.conversations.get_mut(&id) {
                    conversation.session_answered(outcome, now, &mut self.out);
                }
            }
            Caller::Turn(id) => {
                if let Some(conversation) = self.conversations.get_mut(&id) {
                    conversation.prompt_answered(outcome, &mut self.out);
                }
            }
            Caller::Client(ticket) => {
                for conversation in self.conversations.iter_mut() {
                    conversation.client_answered(ticket, outcome.is_ok(), &mut self.out);
                }
                self.out.answer(ticket, outcome.map_err(Failure::from_rpc));
            }
            Caller::Nobody => {}
        }
    }

    /// The agent sent a line over a limit, of which this is a part.
    pub fn agent_sent_oversized(&mut self, cause: Oversize, part: &[u8], now: Time) {
        self.conversations.oversized(cause, part, now, &mut self.out);
    }

    /// The agent runs, but cannot be talked to.
    pub fn agent_unreachable(&mut self, reason: Dismissal) {
        self.process.dismiss(reason, &mut self.out);
    }

    /// The process has ended. Its last messages may still follow.
    pub fn agent_exited(&mut self) {
        self.process.exited();
    }

    /// The process has ended, and nothing more will come from it.
    pub fn agent_gone(&mut self, exit: Exit) {
        if let Some(loss) = self.process.gone(exit, &self.workspace.settings.agent, &mut self.out) {
            self.lose_agent(loss);
        }
    }

    fn lose_agent(&mut self, loss: Loss) {
        for conversation in self.conversations.iter_mut() {
            conversation.agent_gone(&loss, &mut self.out);
        }
    }
}
