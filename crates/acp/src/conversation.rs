//! One conversation: ties its turns, its session in the agent and its requests for permission to each other.
//!
//! The bridge owns it and calls its events. Others can only read it. What the agent sends is handled in `agent_events`.

mod agent_events;

use std::time::Duration;

use agent_client_protocol_schema::v1::SessionId;
use ptyard_protocol::agent::{ConversationState, Event, Turn, Usage};
use ptyard_protocol::link::{ConversationReport, Settings};
use ptyard_protocol::records::ConversationRecords;

use crate::drain::DrainNotice;
use crate::effect::ConversationEffect;
use crate::ending::Ending;
use crate::failure::Failure;
use crate::handshake::Handshake;
use crate::ids::{ConversationId, Ticket, Token};
use crate::outbox::Outbox;
use crate::permissions::Permissions;
use crate::preflight::Preflight;
use crate::process::Process;
use crate::profile::opencode::{OwnConfig, Verdict};
use crate::prompt::{Admission, Prompt};
use crate::record::Record;
use crate::refusal::Refusal;
use crate::running_turn::{Finish, RunningTurn, Stage};
use crate::session::{Session, Waiter};
use crate::status;
use crate::terminals::Terminals;
use crate::time::Time;
use crate::tool_calls::ToolCalls;
use crate::turns::Turns;
use crate::usage::CostMeter;

pub struct Conversation {
    id: ConversationId,
    record: Record,
    turns: Turns,
    preflight: Preflight,
    session: Session,
    permissions: Permissions,
    tool_calls: ToolCalls,
    terminals: Terminals,
    cost: CostMeter,
    drain: DrainNotice,
    /// The current process never ended this conversation's last turn, so the conversation waits for the next one.
    wedged: bool,
    expects_prompt: bool,
    presence: Presence,
}

#[derive(PartialEq)]
enum Presence {
    Kept,
    /// It has been deleted, and its running turn is being stopped.
    Leaving,
    Erased,
}

/// What anyone may read.
impl Conversation {
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// A turn by id, by default the latest.
    pub fn turn(&self, id: Option<&str>) -> Option<&Turn> {
        self.record.turn(id)
    }

    /// Whether `spec.prompt` is still to come, as during the workspace's setup.
    pub fn expects_prompt(&self) -> bool {
        self.expects_prompt
    }

    /// Whether a turn is over, but not yet shown as ended because the history lacks some of it.
    pub fn has_closing_turns(&self) -> bool {
        self.turns.has_closing()
    }

    /// Whether this turn's prompt waits in memory.
    pub fn holds_prompt(&self, turn: &str) -> bool {
        self.turns.holds_prompt(turn)
    }

    pub fn is_erased(&self) -> bool {
        self.presence == Presence::Erased
    }

    pub fn status(&self) -> ConversationState {
        status::status(&self.record, &self.turns, &self.permissions)
    }

    pub fn report(&self) -> ConversationReport {
        status::report(&self.id, &self.record, &self.turns, &self.permissions)
    }

    pub fn records(&self) -> ConversationRecords {
        status::records(&self.record, &self.turns, &self.permissions)
    }

    /// The first step of taking a prompt. The caller appends the entry, and calls [`crate::Bridge::prompt_recorded`].
    pub fn admit(&self, prompt: &Prompt) -> Result<Admission, Refusal> {
        match self.turns.admit(prompt, &self.record)? {
            Admission::New(_) if self.presence != Presence::Kept => Err(Refusal::Deleted),
            admission => Ok(admission),
        }
    }

    pub(crate) fn id(&self) -> &ConversationId {
        &self.id
    }

    pub(crate) fn session(&self) -> &Session {
        &self.session
    }

    pub(crate) fn permissions(&self) -> &Permissions {
        &self.permissions
    }

    pub(crate) fn tool_calls(&self) -> &ToolCalls {
        &self.tool_calls
    }

    pub(crate) fn terminals(&self) -> &Terminals {
        &self.terminals
    }

    /// The turn that the agent is working on, and has not been told to stop. Only that may start a command.
    pub(crate) fn working_turn(&self) -> Option<&str> {
        self.turns.running().filter(|turn| turn.stage() == Stage::Prompted).map(RunningTurn::id)
    }

    pub fn is_idle(&self) -> bool {
        self.turns.is_idle()
    }

    /// Whether ending the agent would interrupt its turn.
    pub(crate) fn occupies_agent(&self) -> bool {
        self.turns.running().is_some_and(RunningTurn::occupies_agent)
    }

    pub(crate) fn needs_agent(&self) -> bool {
        !self.wedged && (self.session.has_waiters() || self.stage() == Some(Stage::AwaitingSession))
    }

    /// Whether it is on its way to using the current process.
    pub(crate) fn is_being_prepared(&self) -> bool {
        self.needs_agent() && self.preflight.is_under_way()
    }

    pub(crate) fn has_ignored_cancel(&self) -> bool {
        self.stage() == Some(Stage::Unanswered)
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        let turn = self.turns.running().and_then(RunningTurn::deadline);
        turn.into_iter().chain(self.session.deadline()).min()
    }

    fn stage(&self) -> Option<Stage> {
        self.turns.running().map(RunningTurn::stage)
    }
}

/// Events from the operator, routes and clients.
impl Conversation {
    pub(crate) fn new(id: ConversationId, record: Record) -> Self {
        Self {
            cost: CostMeter::resumed(record.usage.cost),
            record,
            turns: Turns::new(id.clone()),
            preflight: Preflight::new(id.clone()),
            session: Session::new(id.clone()),
            permissions: Permissions::new(id.clone()),
            tool_calls: ToolCalls::default(),
            terminals: Terminals::new(id.clone()),
            drain: DrainNotice::default(),
            wedged: false,
            expects_prompt: false,
            presence: Presence::Kept,
            id,
        }
    }

    pub(crate) fn expect_prompt(&mut self, expected: bool, out: &mut Outbox) {
        self.expects_prompt = expected;
        out.announce(&self.id);
    }

    pub(crate) fn prompt_recorded(&mut self, prompt: Prompt, seq: u64, now: Time, out: &mut Outbox) -> Turn {
        // The agent was not stalled for the time that it had nothing to do.
        if self.turns.is_idle() {
            self.record.last_progress_ms = Some(now.unix_ms);
        }

        let turn = self.turns.enqueue(prompt, seq, &mut self.record, out);
        // It was deleted while the entry was being written.
        if self.presence != Presence::Kept {
            self.turns.cancel_queued(None, out);
        }
        turn
    }

    pub(crate) fn record_restored(&mut self, record: Record, now: Time, out: &mut Outbox) {
        let open_session = self.session.open_id().map(ToString::to_string);
        self.cost = CostMeter::resumed(record.usage.cost);
        self.record = Record { acp_session_id: open_session.or(record.acp_session_id), ..record };
        self.lose_turns(now, out);
        out.announce(&self.id);
    }

    pub(crate) fn first_prompt_refused(&mut self, turn: String, ending: Ending, out: &mut Outbox) {
        self.turns.first_prompt_refused(turn, ending, &mut self.record, out);
    }

    /// Cancels one turn, or all that have not ended. Returns the running turn, if it is among them.
    pub(crate) fn cancel(&mut self, id: Option<&str>, now: Time, out: &mut Outbox) -> Option<String> {
        self.turns.cancel_queued(id, out);

        let running = self.turns.running()?.id().to_owned();
        if id.is_some_and(|id| id != running) {
            return None;
        }
        self.abort(Ending::cancelled(), now, out);
        Some(running)
    }

    /// Makes the running turn stop, and end like this. The first reason counts.
    pub(crate) fn abort(&mut self, ending: Ending, now: Time, out: &mut Outbox) {
        self.drive_turn(out, |turn, out| turn.abort(ending, now, out));
    }

    pub(crate) fn lose_turns(&mut self, now: Time, out: &mut Outbox) {
        if self.stage() == Some(Stage::Prompted) {
            self.abort(Ending::lost(), now, out);
        }
        self.permissions.withdraw(out);
        self.turns.lose_all(&mut self.record, out);
    }

    pub(crate) fn decide(
        &mut self,
        id: &str,
        option: &str,
        by: &str,
        now: Time,
        out: &mut Outbox,
    ) -> Result<(), Refusal> {
        self.permissions.decided(id, option, by, out)?;
        // The agent was not stalled for the time that it waited.
        self.record.last_progress_ms = Some(now.unix_ms);
        Ok(())
    }

    pub(crate) fn add_waiter(&mut self, waiter: Waiter) {
        self.session.add_waiter(waiter);
    }

    pub(crate) fn remove_waiter(&mut self, ticket: Ticket) {
        self.session.remove_waiter(ticket);
    }

    pub(crate) fn deleted(&mut self, now: Time, out: &mut Outbox) {
        if self.presence == Presence::Kept {
            self.presence = Presence::Leaving;
            self.cancel(None, now, out);
        }
    }
}

/// The steps of `advance`, and the answers to their effects.
impl Conversation {
    /// Does what no other conversation has a say in.
    pub(crate) fn advance(&mut self, settings: &Settings, process: &Process, now: Time, out: &mut Outbox) {
        let edits_need_a_person = self.session.edits_need_a_person();
        for request in self.permissions.advance(&settings.agent, process.opencode_settings(), edits_need_a_person, out)
        {
            self.create_terminal(request, out);
        }

        if let Some(turn) = self.turns.running_mut() {
            if self.permissions.has_pending() {
                turn.pause_clock(now);
            } else {
                turn.resume_clock(now);
            }
        }
        self.turns.start_next(Duration::from_millis(settings.agent.turn_timeout_ms), &mut self.record, now, out);
        if let Some(notice) = self.drain.due(settings.drain, self.turns.running().is_some()) {
            out.append(&self.id, notice);
        }
        if !self.needs_agent() {
            self.preflight.finish();
        }

        if self.presence == Presence::Leaving && self.turns.is_idle() {
            self.presence = Presence::Erased;
            self.session.fail_waiters(&Failure::new(Refusal::Deleted.to_string()), out);
            self.session.close(process.ready(), out);
            out.push_for(&self.id, ConversationEffect::Erase);
        }
    }

    pub(crate) fn running_turn(&mut self) -> Option<&mut RunningTurn> {
        self.turns.running_mut()
    }

    pub(crate) fn take_restart(&mut self) -> Option<OwnConfig> {
        self.preflight.take_restart()
    }

    /// The conversation needs the agent, and the agent is ready. Takes the next step towards using it.
    pub(crate) fn agent_ready(&mut self, agent: &Handshake, now: Time, out: &mut Outbox) {
        if self.session.is_opening() {
            return;
        }
        if let Some(turn) = self.turns.running().filter(|turn| turn.stage() == Stage::AwaitingSession)
            && let Some(objection) = agent.objection_to(turn.params())
        {
            return self.end_turn(Ending::failed(objection.to_owned()).into(), out);
        }

        match (self.preflight.passed().map(String::from), self.session.open_id().cloned()) {
            (_, Some(session)) if !agent.is_opencode() => self.use_session(session, None, out),
            (Some(directory), Some(session)) => self.use_session(session, Some(&directory), out),
            (Some(directory), None) => {
                self.session.open(&directory, &self.record, agent, now, out);
            }
            (None, _) => {
                if let Err(failure) = self.preflight.begin(self.record.working_dir.as_deref(), out) {
                    self.fail_waiters(&failure, out);
                }
            }
        }
    }

    fn use_session(&mut self, session: SessionId, opencode_directory: Option<&str>, out: &mut Outbox) {
        self.preflight.finish();
        self.session.serve_waiters(out);

        if let Some(turn) = self.turns.running_mut()
            && turn.stage() == Stage::AwaitingSession
        {
            self.record.prompted = true;
            out.save(&self.id);
            turn.session_ready(session, opencode_directory, out);
        }
    }

    pub(crate) fn directory_resolved(&mut self, path: Result<String, String>, agent: &Handshake, out: &mut Outbox) {
        if let Err(failure) = self.preflight.directory_resolved(path, agent, out) {
            self.fail_waiters(&failure, out);
        }
    }

    pub(crate) fn checked(&mut self, token: Token, verdict: Result<Verdict, String>, out: &mut Outbox) {
        if let Err(failure) = self.preflight.checked(token, verdict) {
            self.fail_waiters(&failure, out);
        }
    }

    pub(crate) fn checkpointed(&mut self, token: Token, notice: Option<String>, out: &mut Outbox) {
        if let Some(text) = notice {
            out.append(&self.id, Event::Notice { text });
        }
        self.turns.checkpointed(token, out);
    }

    pub(crate) fn usage_counted(&mut self, token: Token, total: Option<Usage>, out: &mut Outbox) {
        self.drive_turn(out, |turn, out| turn.usage_counted(token, total, out));
    }

    pub(crate) fn history_failed(&mut self, cause: String, now: Time, out: &mut Outbox) {
        self.turns.history_failed(&cause);
        self.abort(Ending::failed(cause), now, out);
    }

    pub(crate) fn history_confirmed(&mut self, token: Token, now: Time, out: &mut Outbox) {
        self.permissions.history_confirmed(token);
        self.turns.history_confirmed(token, &mut self.record, now, out);
    }

    pub(crate) fn record_flushed(&mut self, token: Token, result: Result<(), String>, out: &mut Outbox) {
        self.drive_turn(out, |turn, out| turn.flushed(token, result, out));
    }

    pub(crate) fn time_passed(&mut self, now: Time, out: &mut Outbox) {
        if let Some(failure) = self.session.time_passed(now) {
            self.fail_waiters(&failure, out);
        }
        self.drive_turn(out, |turn, out| turn.time_passed(now, out));
    }

    /// The agent ignored a cancel, and is ended at once. The turn ends when it has gone.
    pub(crate) fn await_agents_end(&mut self, out: &mut Outbox) {
        self.wedge("now", out);
        if let Some(turn) = self.turns.running_mut() {
            turn.await_exit();
        }
    }

    /// The agent ignored a cancel, but other conversations still use it.
    pub(crate) fn give_up_turn(&mut self, out: &mut Outbox) {
        self.wedge("when its other conversations are idle", out);
        self.end_turn(Ending::cancelled().into(), out);
    }

    fn wedge(&mut self, when: &str, out: &mut Outbox) {
        self.wedged = true;
        let text = format!("The agent ignored the cancel, so its process is ended {when}.");
        out.append(&self.id, Event::Notice { text });
    }

    /// Fails the clients and the turn that wait for the session.
    pub(crate) fn fail_waiters(&mut self, failure: &Failure, out: &mut Outbox) {
        self.session.fail_waiters(failure, out);
        if self.stage() == Some(Stage::AwaitingSession) {
            self.end_turn(Ending::from(failure.clone()).into(), out);
        }
    }

    /// Gives the running turn an event, and acts on what that made of it.
    fn drive_turn(&mut self, out: &mut Outbox, event: impl FnOnce(&mut RunningTurn, &mut Outbox) -> Option<Finish>) {
        let Some(turn) = self.turns.running_mut() else { return };
        if let Some(finish) = event(turn, out) {
            self.end_turn(finish, out);
        } else if turn.aborted().is_some() {
            self.permissions.withdraw(out);
        }
    }

    fn end_turn(&mut self, finish: Finish, out: &mut Outbox) {
        self.permissions.withdraw(out);
        self.tool_calls = ToolCalls::default();
        self.turns.end_running(finish, &mut self.record, out);
    }
}
