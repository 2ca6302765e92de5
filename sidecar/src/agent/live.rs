//! The agent's messages that are for attached clients only, and that history leaves out.

use bytes::Bytes;
use parking_lot::Mutex;
use ptyard_acp::{Message, Outcome, SHORT_LINE, size};
use serde_json::{Map, Value};

use super::input::Input;
use super::memory::{Memory, Permit};
use super::pieces::Pieces;

const SESSION_ID: &str = "sessionId";
/// The member that stands for the others, by its name and as it is serialized.
const PLACEHOLDER: &str = "@members";
const SERIALIZED_PLACEHOLDER: &str = "\"@members\":null";

pub enum Live {
    /// A tool call's output so far. It is out of date once history has gone past `after`.
    Snapshot {
        after: u64,
        params: Params,
    },
    Notification {
        method: String,
        params: Params,
    },
    /// The first client to take it answers it.
    Request {
        method: String,
        params: Params,
        request: Mutex<Option<AgentRequest>>,
    },
}

/// A message's parameters. Long ones are serialized once, and each client's message is made around those bytes.
pub struct Params {
    /// What to make a client's message from.
    pub value: Value,
    long: Option<Long>,
}

struct Long {
    /// All but the session id, which each client has its own of.
    members: Bytes,
    _permit: Permit,
}

impl Params {
    /// Nothing where they are long, and slow clients have yet to take as much as there is memory for.
    pub fn new(mut value: Value, memory: &Memory) -> Option<Self> {
        let size = size::of_value(&value);
        let Some(members) = value.as_object_mut().filter(|_| size > SHORT_LINE) else {
            return Some(Self { value, long: None });
        };
        let permit = memory.try_live(size)?;

        let mut stand_in = Map::from_iter(members.shift_remove_entry(SESSION_ID));
        stand_in.insert(PLACEHOLDER.into(), Value::Null);
        let object = Bytes::from(serde_json::to_vec(members).ok()?);
        let long = Long { members: object.slice(1..object.len() - 1), _permit: permit };
        Some(Self { value: stand_in.into(), long: Some(long) })
    }

    /// A message that was made from [`Self::value`], as it is to be sent.
    pub fn pieces(&self, json: String) -> Pieces {
        match (&self.long, json.rsplit_once(SERIALIZED_PLACEHOLDER)) {
            (Some(long), Some((before, after))) => {
                Pieces::of([before.to_owned().into(), long.members.clone(), after.to_owned().into()])
            }
            _ => Pieces::of([json.into()]),
        }
    }
}

/// The agent's request, until a client answers it. Dropping it answers too, so that the agent never waits in vain.
pub struct AgentRequest {
    input: Input,
    id: Option<Value>,
    method: String,
}

impl AgentRequest {
    pub fn new(input: Input, id: Value, method: String) -> Self {
        Self { input, id: Some(id), method }
    }

    pub fn answer(mut self, outcome: Outcome) {
        if let Some(id) = self.id.take() {
            self.input.send(Message::Response { id, outcome });
        }
    }
}

impl Drop for AgentRequest {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            self.input.send(Message::method_not_found(id, &self.method));
        }
    }
}
