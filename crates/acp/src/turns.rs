//! A conversation's turns: the queue of prompts, the one that runs, and the record of them all.
//!
//! The conversation owns this. One turn runs at a time, since opencode would merge a second prompt into the first. Every
//! turn that is queued ends exactly once, and a known id queues nothing, unless its prompt was lost before the agent had it.

use std::collections::VecDeque;
use std::time::Duration;

use ptyard_protocol::agent::{Event, Turn, TurnStatus};
use ptyard_protocol::limits;

use crate::closing_turn::ClosingTurn;
use crate::ending::Ending;
use crate::ids::{ConversationId, Token};
use crate::outbox::{Caller, Outbox};
use crate::prompt::{Admission, Origin, Prompt};
use crate::record::Record;
use crate::refusal::{PROMPT_BLOCKS, Refusal};
use crate::running_turn::{Finish, RunningTurn};
use crate::time::Time;
use crate::usage;

pub(crate) struct Turns {
    conversation: ConversationId,
    queue: VecDeque<Prompt>,
    running: Option<RunningTurn>,
    closing: Vec<ClosingTurn>,
}

impl Turns {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, queue: VecDeque::new(), running: None, closing: Vec::new() }
    }

    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.queue.is_empty() && !self.has_closing()
    }

    pub fn has_closing(&self) -> bool {
        !self.closing.is_empty()
    }

    /// Whether this turn's prompt is in memory.
    pub fn holds_prompt(&self, id: &str) -> bool {
        let is_about_to_run = self.running.as_ref().is_some_and(|turn| turn.id() == id && !turn.is_sent());
        is_about_to_run || self.queue.iter().any(|prompt| prompt.id == id)
    }

    pub fn running(&self) -> Option<&RunningTurn> {
        self.running.as_ref()
    }

    pub fn running_mut(&mut self) -> Option<&mut RunningTurn> {
        self.running.as_mut()
    }

    pub fn admit(&self, prompt: &Prompt, record: &Record) -> Result<Admission, Refusal> {
        // The operator repeats its order until it hears of the turn's end, which is no wish to run it again.
        let is_sent_again = prompt.origin != Origin::Spec && record.unsent.contains(&prompt.id);
        if let Some(known) = record.turn(Some(&prompt.id))
            && !is_sent_again
        {
            return Ok(Admission::Known(known.clone()));
        }
        if self.queue.len() >= limits::QUEUED_PROMPTS {
            return Err(Refusal::QueueFull);
        }
        let blocks = prompt.params["prompt"].as_array().ok_or(Refusal::PromptNotAList)?;
        if blocks.len() > PROMPT_BLOCKS {
            return Err(Refusal::TooManyBlocks);
        }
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
    pub fn first_prompt_refused(&self, id: String, ending: Ending, record: &mut Record, out: &mut Outbox) {
        if ending.is_unsent {
            record.unsent.push(id.clone());
        }
        record.first_turn = Some(Turn {
            id,
            status: TurnStatus::Completed,
            stop_reason: Some(ending.stop_reason),
            error: ending.error,
            ..Turn::default()
        });
        out.save(&self.conversation);
    }

    /// Starts the next turn, unless one is running or closing.
    pub fn start_next(&mut self, timeout: Duration, record: &mut Record, now: Time, out: &mut Outbox) {
        if self.running.is_some() || self.has_closing() {
            return;
        }
        let Some(prompt) = self.queue.pop_front() else { return };
        record.turn_started(&prompt.id, now);
        out.append(&self.conversation, Event::TurnStarted { turn: prompt.id.clone() });
        out.save(&self.conversation);

        self.running = Some(RunningTurn::start(self.conversation.clone(), prompt, timeout, now));
    }

    /// Cancels the queued turn with this id, or all of them.
    pub fn cancel_queued(&mut self, id: Option<&str>, out: &mut Outbox) {
        for prompt in std::mem::take(&mut self.queue) {
            if id.is_none_or(|id| id == prompt.id) {
                self.close(prompt.id, Some(prompt.origin), Ending::cancelled().into(), out);
            } else {
                self.queue.push_back(prompt);
            }
        }
    }

    pub fn end_running(&mut self, finish: Finish, record: &mut Record, out: &mut Outbox) {
        let Some(turn) = self.running.take() else { return };
        usage::add(&mut record.usage, turn.used());

        let finish = match turn.aborted() {
            Some(ending) => Finish { ending: ending.clone(), ..finish },
            None => finish,
        };
        self.closing.push(ClosingTurn::of_running(&turn, finish, &self.conversation, out));
    }

    /// Ends every open turn as lost, also those of an earlier sidecar. Only a caller sends one again, and only one
    /// that the agent cannot have acted on. A prompt leaves only once the volume says that its turn is running.
    pub fn lose_all(&mut self, record: &mut Record, out: &mut Outbox) {
        out.end_calls_of(&Caller::Turn(self.conversation.clone()));
        let running = self.running.take();
        let queue = std::mem::take(&mut self.queue);

        for id in record.open_turns() {
            if self.closing.iter().any(|turn| turn.id() == id) {
                continue;
            }
            let running = running.as_ref().filter(|turn| turn.id() == id);
            let queued = queue.iter().find(|prompt| prompt.id == id);

            let may_be_sent = match running {
                Some(turn) => turn.is_sent(),
                None => record.turn(Some(&id)).is_none_or(|turn| turn.status != TurnStatus::Queued),
            };
            record.usage.partial |= may_be_sent;
            let ending = if may_be_sent { Ending::lost() } else { Ending::unsent() };
            match running {
                Some(turn) => self.closing.push(ClosingTurn::of_running(turn, ending.into(), &self.conversation, out)),
                None => self.close(id, queued.map(|prompt| prompt.origin), ending.into(), out),
            }
        }
    }

    fn close(&mut self, id: String, origin: Option<Origin>, finish: Finish, out: &mut Outbox) {
        self.closing.push(ClosingTurn::new(id, origin, finish, out.confirm(&self.conversation)));
    }

    pub fn checkpointed(&mut self, token: Token, out: &mut Outbox) {
        if let Some(turn) = &mut self.running {
            turn.checkpointed(token, out);
        }
        for turn in &mut self.closing {
            turn.checkpointed(token, &self.conversation, out);
        }
    }

    pub fn history_failed(&mut self, cause: &str) {
        for turn in &mut self.closing {
            turn.history_failed(cause);
        }
    }

    pub fn history_confirmed(&mut self, token: Token, record: &mut Record, now: Time, out: &mut Outbox) {
        for mut turn in std::mem::take(&mut self.closing) {
            if turn.history_confirmed(token, &self.conversation, out) {
                record.turn_ended(turn.id(), turn.ending(), now);
                out.save(&self.conversation);
                turn.answer_client(out);
            } else {
                self.closing.push(turn);
            }
        }
    }
}
