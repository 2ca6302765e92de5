//! The memory of the agent's requests that have no answer yet. One may wait long for a person, so it is refused where
//! there is no memory to keep it in. The driver shows this every message that goes in, and every effect that comes out.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use ptyard_acp::{ConversationEffect, Effect, Message, size};

use super::memory::{Kept, Memory};

pub struct OpenRequests {
    memory: Memory,
    /// By their serialized id, which an agent may use twice.
    kept: BTreeMap<String, Vec<Kept>>,
}

impl OpenRequests {
    pub fn new(memory: Memory) -> Self {
        Self { memory, kept: BTreeMap::new() }
    }

    /// Returns the response to a request that is refused.
    pub fn admit(&mut self, message: &Message) -> Option<Message> {
        let Message::Request { id, .. } = message else { return None };
        match self.memory.try_keep(size::of_message(message)) {
            Ok(kept) => {
                self.kept.entry(id.to_string()).or_default().push(kept);
                None
            }
            Err(shortage) => Some(Message::internal_error(id.clone(), format!("ptyard refused it: {shortage}"))),
        }
    }

    /// Each request leaves the state machine through exactly one effect.
    pub fn release(&mut self, effect: &Effect) {
        let id = match effect {
            Effect::Send(Message::Response { id, .. }) => id,
            Effect::Conversation(_, ConversationEffect::Request { id, .. }) => id,
            Effect::ServeFile(request) => request.id(),
            _ => return,
        };
        if let Entry::Occupied(mut namesakes) = self.kept.entry(id.to_string()) {
            namesakes.get_mut().pop();
            if namesakes.get().is_empty() {
                namesakes.remove();
            }
        }
    }

    /// The agent has gone.
    pub fn clear(&mut self) {
        self.kept.clear();
    }
}
