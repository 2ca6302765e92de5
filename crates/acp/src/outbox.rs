//! Where the state machines put their effects, and the requests to the agent that wait for a response.

use std::collections::{BTreeMap, VecDeque};

use ptyard_protocol::agent::Event;
use serde_json::Value;

use crate::effect::{ConversationEffect, Effect, Moment};
use crate::failure::Failure;
use crate::ids::{CallId, ConversationId, Ticket, Token};
use crate::rpc::Message;

/// Who gets the response to a request.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Caller {
    Process,
    Session(ConversationId),
    Turn(ConversationId),
    Client(Ticket),
    Nobody,
}

pub(crate) struct Outbox {
    effects: VecDeque<Effect>,
    /// Bounded by those who call: each has one request open, or for a client a limited number.
    calls: BTreeMap<CallId, Caller>,
    last_call: u64,
    last_token: u64,
    last_name: u32,
}

impl Outbox {
    pub fn new(seed: u32) -> Self {
        Self { effects: VecDeque::new(), calls: BTreeMap::new(), last_call: 0, last_token: 0, last_name: seed }
    }

    pub fn is_empty(&self) -> bool {
        self.effects.is_empty()
    }

    pub fn pop(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    pub fn push(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    pub fn push_for(&mut self, conversation: &ConversationId, effect: ConversationEffect) {
        self.push(Effect::Conversation(conversation.clone(), effect));
    }

    pub fn append(&mut self, conversation: &ConversationId, event: Event) {
        self.push_for(conversation, ConversationEffect::Append(event));
    }

    /// The token comes back once the conversation's entries so far have been written.
    pub fn confirm(&mut self, conversation: &ConversationId) -> Token {
        let token = self.new_token();
        self.push_for(conversation, ConversationEffect::Confirm(token));
        token
    }

    /// The token comes back once the workspace's files have been recorded, or could not be.
    pub fn checkpoint(&mut self, conversation: &ConversationId, turn: &str, moment: Moment) -> Token {
        let token = self.new_token();
        self.push_for(conversation, ConversationEffect::Checkpoint { token, turn: turn.into(), moment });
        token
    }

    /// Tells the operator, and all who wait on the conversation.
    pub fn announce(&mut self, conversation: &ConversationId) {
        self.push_for(conversation, ConversationEffect::Changed);
        self.push(Effect::Report);
    }

    pub fn save(&mut self, conversation: &ConversationId) {
        self.push_for(conversation, ConversationEffect::Save);
        self.announce(conversation);
    }

    pub fn answer(&mut self, ticket: Ticket, answer: Result<Value, Failure>) {
        self.push(Effect::Answer(ticket, answer));
    }

    pub fn send(&mut self, message: Message) {
        self.push(Effect::Send(message));
    }

    /// Sends the agent a request.
    pub fn call(&mut self, caller: Caller, method: &str, params: Value) {
        self.last_call += 1;
        let id = CallId(self.last_call);
        if caller != Caller::Nobody {
            self.calls.insert(id, caller);
        }
        self.send(Message::request(id.0, method, params));
    }

    /// Closes a request. Nothing where it is not open.
    pub fn end_call(&mut self, id: CallId) -> Option<Caller> {
        self.calls.remove(&id)
    }

    pub fn end_calls_of(&mut self, caller: &Caller) {
        self.calls.retain(|_, open| open != caller);
    }

    /// Closes every request, since the agent has gone. Turns and sessions are told by the bridge.
    pub fn fail_calls(&mut self, failure: &Failure) {
        for caller in std::mem::take(&mut self.calls).into_values() {
            if let Caller::Client(ticket) = caller {
                self.answer(ticket, Err(failure.clone()));
            }
        }
    }

    pub fn new_token(&mut self) -> Token {
        self.last_token += 1;
        Token(self.last_token)
    }

    /// Eight hex digits that were not given out before, and look unlike the last ones, so that a typo matches nothing.
    pub fn new_name(&mut self) -> String {
        // An odd step visits every value once.
        self.last_name = self.last_name.wrapping_add(0x9e37_79b9);
        format!("{:08x}", self.last_name)
    }
}
