//! A conversation's turns: the queue of prompts, the one that runs, and the record of them all.
//!
//! The conversation owns this. One turn runs at a time, since opencode would merge a second prompt into the first. Every
//! turn that is queued ends exactly once, and a known id queues nothing.

use std::collections::VecDeque;
use std::time::Duration;

use ptyard_protocol::agent::{Event, Turn, TurnStatus, stop_reason};
use ptyard_protocol::limits;
use serde_json::{Value, json};

use crate::ending::Ending;
use crate::failure::Failure;
use crate::ids::ConversationId;
use crate::outbox::{Caller, Outbox};
use crate::prompt::{Admission, Origin, Prompt};
use crate::record::Record;
use crate::refusal::Refusal;
use crate::running_turn::{Finish, RunningTurn};
use crate::time::Time;
use crate::{json, usage};

pub(crate) struct Turns {
    conversation: ConversationId,
    queue: VecDeque<Prompt>,
    running: Option<RunningTurn>,
}

impl Turns {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, queue: VecDeque::new(), running: None }
    }

    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.queue.is_empty()
    }

    pub fn running(&self) -> Option<&RunningTurn> {
        self.running.as_ref()
    }

    pub fn running_mut(&mut self) -> Option<&mut RunningTurn> {
        self.running.as_mut()
    }

    pub fn admit(&self, prompt: &Prompt, record: &Record) -> Result<Admission, Refusal> {
        if let Some(known) = record.turn(Some(&prompt.id)) {
            return Ok(Admission::Known(known.clone()));
        }
        if self.queue.len() >= limits::QUEUED_PROMPTS {
            return Err(Refusal::QueueFull);
        }
        let blocks = prompt.params["prompt"].as_array().ok_or(Refusal::PromptNotAList)?;
        Ok(Admission::New(Event::Prompt { turn: prompt.id.clone(), by: prompt.by.clone(), prompt: blocks.clone() }))
    }

    /// Queues a prompt that the history has at `seq`.
    pub fn enqueue(&mut self, prompt: Prompt, seq: u64, record: &mut Record, out: &mut Outbox) -> Turn {
        let turn = Turn { id: prompt.id.clone(), seq, ..Turn::default() };
        if prompt.origin == Origin::Spec {
            record.first_turn = Some(turn.clone());
        }
        record.turn_queued(turn.clone());
        self.queue.push_back(prompt);

        out.save(&self.conversation);
        turn
    }

    /// `spec.prompt` has no caller to refuse, so its turn carries the cause.
    pub fn first_prompt_refused(&self, id: String, cause: String, record: &mut Record, out: &mut Outbox) {
        record.first_turn = Some(Turn {
            id,
            status: TurnStatus::Completed,
            stop_reason: Some(stop_reason::ERROR.into()),
            error: Some(cause),
            ..Turn::default()
        });
        out.save(&self.conversation);
    }

    /// Starts the next turn, unless one is running.
    pub fn start_next(&mut self, timeout: Duration, record: &mut Record, now: Time, out: &mut Outbox) {
        if self.running.is_some() {
            return;
        }
        let Some(prompt) = self.queue.pop_front() else { return };
        record.turn_started(&prompt.id, now);
        out.append(&self.conversation, Event::TurnStarted { turn: prompt.id.clone() });
        out.save(&self.conversation);

        self.running = Some(RunningTurn::start(self.conversation.clone(), prompt, timeout, now));
    }

    /// Cancels the queued turn with this id, or all of them.
    pub fn cancel_queued(&mut self, id: Option<&str>, record: &mut Record, now: Time, out: &mut Outbox) {
        for prompt in std::mem::take(&mut self.queue) {
            if id.is_none_or(|id| id == prompt.id) {
                self.record_end(&prompt.id, Ending::cancelled(), record, now, out);
                answer_client(prompt.origin, &Ending::cancelled(), Value::Null, out);
            } else {
                self.queue.push_back(prompt);
            }
        }
    }

    pub fn end_running(&mut self, finish: Finish, record: &mut Record, now: Time, out: &mut Outbox) {
        let Some(turn) = self.running.take() else { return };
        let ending = turn.aborted().cloned().unwrap_or(finish.ending);
        usage::add(&mut record.usage, turn.used());

        self.record_end(turn.id(), ending.clone(), record, now, out);
        answer_client(turn.origin(), &ending, finish.response, out);
    }

    /// Ends every open turn as lost, also those of an earlier sidecar. None is sent again: the agent may have acted on it.
    pub fn lose_all(&mut self, record: &mut Record, now: Time, out: &mut Outbox) {
        if record.turns.iter().any(|turn| turn.status == TurnStatus::Running) {
            record.usage.partial = true;
        }
        for id in record.open_turns() {
            self.record_end(&id, Ending::lost(), record, now, out);
        }

        out.end_calls_of(&Caller::Turn(self.conversation.clone()));
        if let Some(turn) = self.running.take() {
            answer_client(turn.origin(), &Ending::lost(), Value::Null, out);
        }
        for prompt in self.queue.drain(..) {
            answer_client(prompt.origin, &Ending::lost(), Value::Null, out);
        }
    }

    fn record_end(&self, id: &str, ending: Ending, record: &mut Record, now: Time, out: &mut Outbox) {
        record.turn_ended(id, &ending, now);

        let Ending { stop_reason, error, stderr } = ending;
        out.append(&self.conversation, Event::TurnEnded { turn: id.into(), stop_reason, error, stderr });
        out.save(&self.conversation);
    }
}

/// An ACP client gets the agent's own response to its prompt, with the stop reason that was recorded.
fn answer_client(origin: Origin, ending: &Ending, mut response: Value, out: &mut Outbox) {
    let Origin::Client(ticket) = origin else { return };
    if let Some(error) = &ending.error {
        out.answer(ticket, Err(Failure { message: error.clone(), stderr: ending.stderr.clone(), error: None }));
        return;
    }

    if !response.is_object() {
        response = json!({});
    }
    json::set(&mut response, "stopReason", ending.stop_reason.as_str());
    out.answer(ticket, Ok(response));
}
