//! Between the agent's `session/update`s and history: what is recorded, what clients are replayed, and what a turn
//! finally said.

use ptyard_protocol::agent::Event;
use ptyard_protocol::limits;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::json;

/// The other parameters share one JSON object with the entry's own fields, so these cannot be kept.
const RESERVED: [&str; 5] = ["update", "sessionId", "type", "seq", "atMs"];

/// The kinds of update that we act on. The schema's enum holds every kind with its content, and refuses a new one.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    AgentMessageChunk,
    ToolCall,
}

/// The history entry for the parameters of a `session/update`.
pub(crate) fn to_entry(mut params: Value) -> Event {
    let update = json::take(&mut params, "update");
    let mut extra = match params {
        Value::Object(extra) => extra,
        _ => Map::new(),
    };
    extra.retain(|key, _| !RESERVED.contains(&key.as_str()));
    Event::Update { update, extra }
}

/// The parameters of the `session/update`s that show an entry to a client, but for the session id.
pub(crate) fn from_entry(event: Event) -> Vec<Value> {
    match event {
        Event::Update { update, mut extra } => {
            extra.insert("update".into(), update);
            vec![extra.into()]
        }
        Event::Prompt { prompt, .. } => prompt.into_iter().map(|block| chunk("user_message_chunk", block)).collect(),
        Event::TurnEnded { error: Some(text), .. } | Event::Notice { text } => {
            let block = json!({"type": "text", "text": format!("\n[ptyard] {text}\n")});
            vec![chunk("agent_message_chunk", block)]
        }
        _ => Vec::new(),
    }
}

fn chunk(kind: &str, content: Value) -> Value {
    let mut params = json!({"update": {"sessionUpdate": kind}});
    json::set(&mut params["update"], "content", content);
    params
}

/// Collects from history what the agent said after a turn's last tool call, late chunks included.
pub struct FinalMessage {
    turn: String,
    position: Position,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Before,
    Inside,
    After,
}

impl FinalMessage {
    pub fn of(turn: &str) -> Self {
        Self { turn: turn.into(), position: Position::Before, text: String::new() }
    }

    /// Takes the next entry. Start after the turn's prompt.
    pub fn read(&mut self, event: &Event) {
        match (self.position, event) {
            (Position::Before, Event::TurnStarted { turn }) if *turn == self.turn => self.position = Position::Inside,
            (Position::Inside, Event::TurnStarted { .. }) => self.position = Position::After,
            (Position::Inside, Event::Update { update, .. }) => match json::read(&update["sessionUpdate"]) {
                Some(Kind::ToolCall) => self.text.clear(),
                Some(Kind::AgentMessageChunk) if self.text.len() < limits::ACP_MESSAGE => {
                    self.text.push_str(update["content"]["text"].as_str().unwrap_or_default());
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Whether no later entry can add to it.
    pub fn is_complete(&self) -> bool {
        self.position == Position::After
    }

    pub fn into_text(self) -> String {
        self.text
    }
}
