//! The turn that a conversation is taking: how far it has got, how long it may go on, and what it has used.
//!
//! ```text
//! Held ◀─▶ AwaitingSession ─▶ Checkpointing ─▶ (CountingBefore) ─▶ Flushing ─▶ Prompted
//!
//! Prompted ─▶ (CountingAfter) ─▶ the end
//!    │           ▲      │
//!    └▶ Cancelling      └▶ Unanswered ─▶ AwaitingExit
//! ```
//!
//! Only opencode has the stages in brackets. An event that ends the turn returns a [`Finish`], which can happen at any
//! stage. The prompt is sent on entering `Prompted`, so it is sent at most once.

use std::time::Duration;

use agent_client_protocol_schema::v1::{AGENT_METHOD_NAMES, CancelNotification, SessionId};
use ptyard_protocol::agent::{Usage, stop_reason};
use serde_json::Value;

use crate::effect::{ConversationEffect, Moment};
use crate::ending::Ending;
use crate::failure::Failure;
use crate::ids::{ConversationId, Token};
use crate::outbox::{Caller, Outbox};
use crate::profile::opencode;
use crate::prompt::{Origin, Prompt};
use crate::rpc::{Message, Outcome};
use crate::time::Time;
use crate::{json, usage};

/// How long an agent gets to act on a cancel before its process is replaced.
pub const CANCEL_GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It waits for the workspace's setup, or for the turns that run under an earlier policy.
    Held,
    /// It waits for the agent process, and for the session in it.
    AwaitingSession,
    /// The workspace's files are being recorded as the agent will find them.
    Checkpointing(Token),
    /// opencode is asked what the session has used so far.
    CountingBefore(Token),
    /// Its id is being written to the volume, so that a retry after a crash sends nothing.
    Flushing(Token),
    Prompted,
    /// The agent has been told to stop.
    Cancelling {
        deadline: Duration,
    },
    CountingAfter(Token),
    /// The agent ignored the cancel.
    Unanswered,
    /// The agent is being ended for that.
    AwaitingExit,
}

/// How the turn ended, unless it had been aborted.
pub(crate) struct Finish {
    pub ending: Ending,
    /// The agent's response to the prompt, or null.
    pub response: Value,
}

impl From<Ending> for Finish {
    fn from(ending: Ending) -> Self {
        Self { ending, response: Value::Null }
    }
}

pub(crate) struct RunningTurn {
    conversation: ConversationId,
    prompt: Prompt,
    stage: Stage,
    timeout: Duration,
    clock: Clock,
    /// Known once it has left `AwaitingSession`.
    session: Option<SessionId>,
    /// Set where the agent is opencode, whose response counts only the turn's last model call.
    counter: Option<Counter>,
    /// The agent's response, kept during `CountingAfter`.
    outcome: Option<Outcome>,
    used: Usage,
    /// Set once the turn must stop. An agent may answer a cancel with `end_turn`, so our own reason wins.
    aborted: Option<Ending>,
}

/// Time spent waiting for a permission does not count towards the timeout.
enum Clock {
    Running { deadline: Duration },
    Paused { left: Duration },
}

struct Counter {
    directory: String,
    /// What the session had used before the turn, if opencode said.
    before: Option<Usage>,
}

impl RunningTurn {
    pub fn start(conversation: ConversationId, prompt: Prompt, timeout: Duration, now: Time) -> Self {
        Self {
            conversation,
            prompt,
            stage: Stage::Held,
            timeout,
            clock: Clock::Running { deadline: now.after(timeout) },
            session: None,
            counter: None,
            outcome: None,
            used: Usage::default(),
            aborted: None,
        }
    }

    pub fn id(&self) -> &str {
        &self.prompt.id
    }

    /// The parameters of its prompt, until that is sent.
    pub fn params(&self) -> &Value {
        &self.prompt.params
    }

    pub fn origin(&self) -> Origin {
        self.prompt.origin
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn used(&self) -> Usage {
        self.used
    }

    /// How it will be recorded, whatever the agent answers.
    pub fn aborted(&self) -> Option<&Ending> {
        self.aborted.as_ref()
    }

    /// Whether a checkpoint has been asked for, so that its end needs one too.
    pub fn has_checkpoint(&self) -> bool {
        self.session.is_some()
    }

    /// Whether the agent has been sent its prompt.
    pub fn is_sent(&self) -> bool {
        !matches!(
            self.stage,
            Stage::Held
                | Stage::AwaitingSession
                | Stage::Checkpointing(_)
                | Stage::CountingBefore(_)
                | Stage::Flushing(_)
        )
    }

    /// Whether ending the agent would interrupt it.
    pub fn occupies_agent(&self) -> bool {
        !matches!(self.stage, Stage::Held | Stage::AwaitingSession | Stage::Unanswered | Stage::AwaitingExit)
    }

    pub fn deadline(&self) -> Option<Duration> {
        match (self.stage, &self.clock) {
            (Stage::Cancelling { deadline }, _) => Some(deadline),
            (Stage::CountingAfter(_) | Stage::Unanswered | Stage::AwaitingExit, _) | (_, Clock::Paused { .. }) => None,
            (_, Clock::Running { deadline }) => Some(*deadline),
        }
    }

    pub fn pause_clock(&mut self, now: Time) {
        if let Clock::Running { deadline } = self.clock {
            self.clock = Clock::Paused { left: deadline.saturating_sub(now.uptime) };
        }
    }

    pub fn resume_clock(&mut self, now: Time) {
        if let Clock::Paused { left } = self.clock {
            self.clock = Clock::Running { deadline: now.after(left) };
        }
    }

    pub fn hold(&mut self) {
        if self.stage == Stage::AwaitingSession {
            self.stage = Stage::Held;
        }
    }

    pub fn release(&mut self) {
        if self.stage == Stage::Held {
            self.stage = Stage::AwaitingSession;
        }
    }

    pub fn await_exit(&mut self) {
        self.stage = Stage::AwaitingExit;
    }

    /// `opencode_directory` is the session's directory, where the agent is opencode.
    pub fn session_ready(&mut self, session: SessionId, opencode_directory: Option<&str>, out: &mut Outbox) {
        self.session = Some(session);
        self.counter = opencode_directory.map(|directory| Counter { directory: directory.into(), before: None });
        self.stage = Stage::Checkpointing(out.checkpoint(&self.conversation, self.id(), Moment::Before));
    }

    pub fn checkpointed(&mut self, token: Token, out: &mut Outbox) {
        if self.stage != Stage::Checkpointing(token) {
            return;
        }
        match self.ask_for_count(out) {
            Some(token) => self.stage = Stage::CountingBefore(token),
            None => self.flush(out),
        }
    }

    /// `total` is what the session has used since it began.
    pub fn usage_counted(&mut self, token: Token, total: Option<Usage>, out: &mut Outbox) -> Option<Finish> {
        if self.stage == Stage::CountingAfter(token) {
            return self.settle(total);
        }
        if self.stage == Stage::CountingBefore(token) {
            self.counter.as_mut()?.before = total;
            self.flush(out);
        }
        None
    }

    pub fn flushed(&mut self, token: Token, result: Result<(), String>, out: &mut Outbox) -> Option<Finish> {
        if self.stage != Stage::Flushing(token) {
            return None;
        }
        if let Err(cause) = result {
            return Some(Ending::failed(format!("cannot record the turn on the volume: {cause}")).into());
        }

        let params = json::with_session_id(self.prompt.params.take(), &self.session.as_ref()?.0);
        out.call(Caller::Turn(self.conversation.clone()), AGENT_METHOD_NAMES.session_prompt, params);
        self.stage = Stage::Prompted;
        None
    }

    /// The agent responded to the prompt.
    pub fn answered(&mut self, outcome: Outcome, out: &mut Outbox) -> Option<Finish> {
        self.outcome = Some(outcome);
        self.count_and_settle(out)
    }

    /// Makes the turn stop, and end like this. The first reason counts.
    pub fn abort(&mut self, ending: Ending, now: Time, out: &mut Outbox) -> Option<Finish> {
        match self.stage {
            Stage::Held
            | Stage::AwaitingSession
            | Stage::Checkpointing(_)
            | Stage::CountingBefore(_)
            | Stage::Flushing(_) => {
                return Some(ending.into());
            }
            Stage::Prompted => {
                let params = json::write(&CancelNotification::new(self.session.clone()?));
                out.send(Message::notification(AGENT_METHOD_NAMES.session_cancel, params));
                out.push_for(&self.conversation, ConversationEffect::EndCommandsOf { turn: self.id().into() });
                self.stage = Stage::Cancelling { deadline: now.after(CANCEL_GRACE) };
                // A provider reports usage at the end of its answer, which a cancel cuts off.
                self.used.partial = true;
            }
            Stage::Cancelling { .. } | Stage::CountingAfter(_) | Stage::Unanswered | Stage::AwaitingExit => {}
        }
        self.aborted.get_or_insert(ending);
        None
    }

    pub fn time_passed(&mut self, now: Time, out: &mut Outbox) -> Option<Finish> {
        if !now.has_reached(self.deadline()) {
            return None;
        }
        if matches!(self.stage, Stage::Cancelling { .. }) {
            out.end_calls_of(&Caller::Turn(self.conversation.clone()));
            return self.count_and_settle(out);
        }
        let error = format!("the turn took longer than turnTimeout ({:?})", self.timeout);
        self.abort(Ending::with_error(stop_reason::TIMEOUT, error), now, out)
    }

    pub fn agent_gone(&mut self, failure: &Failure) -> Option<Finish> {
        let finish = match self.stage {
            Stage::Held | Stage::AwaitingSession => return None,
            Stage::Prompted | Stage::Cancelling { .. } | Stage::CountingAfter(_) => self.settle(None),
            Stage::Checkpointing(_)
            | Stage::CountingBefore(_)
            | Stage::Flushing(_)
            | Stage::Unanswered
            | Stage::AwaitingExit => None,
        };
        finish.or_else(|| Some(Ending::from(failure.clone()).into()))
    }

    fn flush(&mut self, out: &mut Outbox) {
        let token = out.new_token();
        out.push_for(&self.conversation, ConversationEffect::Flush(token));
        self.stage = Stage::Flushing(token);
    }

    /// Nothing where the agent cannot be asked.
    fn ask_for_count(&self, out: &mut Outbox) -> Option<Token> {
        let directory = self.counter.as_ref()?.directory.clone();
        let session = self.session.as_ref()?.to_string();
        let token = out.new_token();
        out.push_for(&self.conversation, ConversationEffect::CountUsage { token, directory, session });
        Some(token)
    }

    fn count_and_settle(&mut self, out: &mut Outbox) -> Option<Finish> {
        let Some(token) = self.ask_for_count(out) else { return self.settle(None) };
        self.stage = Stage::CountingAfter(token);
        None
    }

    /// Works out what the turn used, and ends it if the agent has responded.
    fn settle(&mut self, after: Option<Usage>) -> Option<Finish> {
        let before = self.counter.as_ref().and_then(|counter| counter.before);
        let used = match (before, after, &self.outcome) {
            (Some(before), Some(after), _) => usage::between(before, after),
            (_, _, Some(Ok(response))) if self.counter.is_none() => usage::of_response(response),
            (_, _, Some(Ok(response))) => Usage { partial: true, ..usage::of_response(response) },
            _ => usage::UNKNOWN,
        };
        usage::add(&mut self.used, used);

        match self.outcome.take() {
            Some(Ok(response)) => Some(Finish { ending: Ending::answered(&response), response }),
            Some(Err(error)) => {
                let missing_key = opencode::explain_missing_key(&error).filter(|_| self.counter.is_some());
                let mut failure = Failure::from_rpc(error);
                if let Some(message) = missing_key {
                    failure.message = message;
                }
                Some(Ending::from(failure).into())
            }
            None => {
                self.stage = Stage::Unanswered;
                None
            }
        }
    }
}
