//! A turn that is over, until the history has all of it. Only then does anyone see it as ended.
//!
//! It waits for its checkpoint, if it has one. Then it waits for its entries, since one that fails changes how it ends,
//! and last for the entry of its end.

use ptyard_protocol::agent::Event;
use serde_json::json;

use crate::effect::Moment;
use crate::ending::Ending;
use crate::failure::Failure;
use crate::ids::{ConversationId, Token};
use crate::json;
use crate::outbox::Outbox;
use crate::prompt::Origin;
use crate::running_turn::{Finish, RunningTurn};

pub(crate) struct ClosingTurn {
    id: String,
    /// Nothing for a turn of an earlier sidecar.
    origin: Option<Origin>,
    finish: Finish,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Checkpointing(Token),
    WritingEntries(Token),
    WritingEnd(Token),
}

impl ClosingTurn {
    pub fn new(id: String, origin: Option<Origin>, finish: Finish, entries_written: Token) -> Self {
        Self { id, origin, finish, stage: Stage::WritingEntries(entries_written) }
    }

    /// For the turn that was running.
    pub fn of_running(turn: &RunningTurn, finish: Finish, conversation: &ConversationId, out: &mut Outbox) -> Self {
        let stage = if turn.has_checkpoint() {
            Stage::Checkpointing(out.checkpoint(conversation, turn.id(), Moment::After))
        } else {
            Stage::WritingEntries(out.confirm(conversation))
        };
        Self { id: turn.id().into(), origin: Some(turn.origin()), finish, stage }
    }

    pub fn checkpointed(&mut self, token: Token, conversation: &ConversationId, out: &mut Outbox) {
        if self.stage == Stage::Checkpointing(token) {
            self.stage = Stage::WritingEntries(out.confirm(conversation));
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn ending(&self) -> &Ending {
        &self.finish.ending
    }

    /// The agent's own verdict does not stand for a turn that is not recorded whole.
    pub fn history_failed(&mut self, cause: &str) {
        let is_agents_verdict = self.finish.response["stopReason"] == self.finish.ending.stop_reason;
        if !matches!(self.stage, Stage::WritingEnd(_)) && is_agents_verdict {
            self.finish = Ending::failed(cause.into()).into();
        }
    }

    /// Returns whether the turn has now ended.
    pub fn history_confirmed(&mut self, token: Token, conversation: &ConversationId, out: &mut Outbox) -> bool {
        if self.stage == Stage::WritingEntries(token) {
            let Ending { stop_reason, error, stderr, .. } = self.finish.ending.clone();
            out.append(conversation, Event::TurnEnded { turn: self.id.clone(), stop_reason, error, stderr });
            self.stage = Stage::WritingEnd(out.confirm(conversation));
        }
        self.stage == Stage::WritingEnd(token)
    }

    /// An ACP client gets the agent's own response to its prompt, with the stop reason that was recorded.
    pub fn answer_client(self, out: &mut Outbox) {
        let Some(Origin::Client(ticket)) = self.origin else { return };
        let Finish { ending, mut response } = self.finish;
        if let Some(message) = ending.error {
            out.answer(ticket, Err(Failure { message, stderr: ending.stderr, error: None }));
            return;
        }

        if !response.is_object() {
            response = json!({});
        }
        json::set(&mut response, "stopReason", ending.stop_reason);
        out.answer(ticket, Ok(response));
    }
}
