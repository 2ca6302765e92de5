//! What a conversation does with the agent's responses, updates and requests, and with its end.

use ptyard_protocol::agent::Event;
use ptyard_protocol::link::Policy;
use serde_json::Value;

use super::Conversation;
use crate::effect::{ConversationEffect, Effect};
use crate::file_request::FileRequest;
use crate::ids::Ticket;
use crate::outbox::Outbox;
use crate::permission_request::PermissionRequest;
use crate::permissions::Asker;
use crate::process::{Loss, Process, Waiters};
use crate::rpc::Outcome;
use crate::session::Progress;
use crate::terminal_request::{self, TerminalRequest};
use crate::terminals::Terminals;
use crate::time::Time;
use crate::usage::{self, CostMeter};
use crate::{mode, updates};

/// `lastProgressAt` moves in steps of this, so that a stream of tokens is not a stream of reports.
const PROGRESS_STEP_MS: i64 = 1000;

impl Conversation {
    pub(crate) fn session_answered(&mut self, outcome: Outcome, now: Time, out: &mut Outbox) {
        match self.session.answered(outcome, now, out) {
            None | Some(Progress::Resumed | Progress::StartingOver) => {}
            Some(Progress::Failed(failure)) => self.fail_waiters(&failure, out),
            Some(Progress::ModeLost { mode, cause }) => {
                let text =
                    format!("The agent could not take the mode {mode:?} ({cause}), and goes on in its default one.");
                out.append(&self.id, Event::Notice { text });
                self.record.mode = None;
                out.save(&self.id);
            }
            Some(Progress::Created { id, obstacle }) => {
                if self.record.prompted {
                    let text = format!(
                        "The agent could not resume this conversation ({obstacle}). It starts afresh and does not \
                         remember the earlier turns."
                    );
                    out.append(&self.id, Event::Notice { text });
                }
                self.record.acp_session_id = Some(id.to_string());
                self.record.prompted = false;
                self.record.mode = mode::for_new_session(self.record.mode.take());
                self.cost = CostMeter::default();
                out.save(&self.id);
            }
        }
    }

    /// The agent answered a request of some client's, perhaps of another conversation.
    pub(crate) fn client_answered(&mut self, ticket: Ticket, is_success: bool, out: &mut Outbox) {
        if let Some(mode) = self.session.client_answered(ticket, is_success) {
            self.keep_mode(mode, out);
        }
    }

    fn keep_mode(&mut self, mode: String, out: &mut Outbox) {
        if self.record.mode.as_ref() != Some(&mode) {
            self.record.mode = Some(mode);
            out.save(&self.id);
        }
    }

    pub(crate) fn prompt_answered(&mut self, outcome: Outcome, out: &mut Outbox) {
        self.drive_turn(out, |turn, out| turn.answered(outcome, out));
    }

    /// The parameters of a `session/update`. It may come after its turn has ended.
    pub(crate) fn updated(&mut self, mut params: Value, process: &Process, now: Time, out: &mut Outbox) {
        if self.session.is_replaying(&params["update"]) {
            return;
        }
        if let Some(mode) = self.session.updated(&params["update"]) {
            self.keep_mode(mode, out);
        }
        if let Some(tokens) = self.session.profile().usage_in(&params["update"]) {
            usage::add(&mut self.record.usage, tokens);
            out.save(&self.id);
        }
        if self.record.last_progress_ms.is_none_or(|last| now.unix_ms.saturating_sub(last) >= PROGRESS_STEP_MS) {
            self.record.last_progress_ms = Some(now.unix_ms);
            out.push(Effect::Report);
        }
        // opencode's cost is read with its tokens, so that its subagents' is included.
        if process.opencode_settings().is_none()
            && let Some(cost) = self.cost.read(&params["update"])
        {
            usage::add(&mut self.record.usage, cost);
            out.save(&self.id);
        }

        if let Some(update) = params.get_mut("update") {
            self.terminals.show_in(update);
        }
        if self.tool_calls.updated(&params["update"]) {
            out.append(&self.id, updates::to_entry(params));
        } else {
            out.push_for(&self.id, ConversationEffect::Snapshot(params));
        }
    }

    pub(crate) fn permission_requested(&mut self, asker: Asker, mut params: Value, now: Time, out: &mut Outbox) {
        if let Some(tool_call) = params.get_mut("toolCall") {
            self.terminals.show_in(tool_call);
        }
        let request = PermissionRequest::parse(out.new_name(), params, &self.tool_calls, now);
        self.permissions.requested(request, asker, out);

        // opencode blocks every later request behind one that is left open, so none outlives its turn.
        if self.turns.running().is_none_or(|turn| turn.aborted().is_some()) {
            self.permissions.withdraw(out);
        }
    }

    /// The policy for this request is `Ask`.
    pub(crate) fn file_requested(&mut self, request: FileRequest, now: Time, out: &mut Outbox) {
        if self.permissions.is_approved(request.tool_kind()) {
            out.push(Effect::ServeFile(request));
        } else {
            let params = request.as_permission_request(&out.new_name());
            self.permission_requested(Asker::File(request), params, now, out);
        }
    }

    /// A `terminal/create`, under this policy for commands.
    pub(crate) fn terminal_requested(
        &mut self,
        id: Value,
        params: &Value,
        policy: Policy,
        now: Time,
        out: &mut Outbox,
    ) {
        let request = match TerminalRequest::parse(id.clone(), params, self.record.working_dir.as_deref()) {
            Ok(request) => request,
            Err(cause) => return out.send(terminal_request::refusal(id, cause)),
        };

        let is_approved = self.permissions.take_command_approval(&request.command);
        match policy {
            Policy::Deny => out.send(request.denied()),
            Policy::Ask if !is_approved => {
                let params = request.as_permission_request(&out.new_name());
                self.permission_requested(Asker::Terminal(Box::new(request)), params, now, out);
            }
            Policy::Ask | Policy::Allow => self.create_terminal(request, out),
        }
    }

    pub(super) fn create_terminal(&mut self, request: TerminalRequest, out: &mut Outbox) {
        match self.working_turn().map(String::from) {
            Some(turn) => self.terminals.create(request, &turn, out),
            None => out.send(terminal_request::refusal(request.id, "a command can start only during a turn".into())),
        }
    }

    pub(crate) fn command_claimed(&mut self, line: &str) {
        self.tool_calls.claim(line);
    }

    pub(crate) fn terminals_mut(&mut self) -> &mut Terminals {
        &mut self.terminals
    }

    pub(crate) fn agent_gone(&mut self, loss: &Loss, out: &mut Outbox) {
        let waiters_fail = match loss.waiters {
            Waiters::AllFail => true,
            Waiters::PreparingFail => self.session.is_opening() || self.preflight.is_checking(),
            Waiters::AllRetry => false,
        };
        if waiters_fail {
            self.fail_waiters(&loss.failure, out);
        }
        self.drive_turn(out, |turn, _| turn.agent_gone(&loss.failure));

        self.permissions.withdraw(out);
        self.preflight.agent_gone();
        self.terminals.agent_gone();
        self.session.reset(out);
        self.wedged = false;
    }
}
