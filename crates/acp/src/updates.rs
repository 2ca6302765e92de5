//! Between the agent's `session/update`s and history: what is recorded, and what clients are replayed.

use ptyard_protocol::agent::Event;
use serde_json::{Map, Value, json};

use crate::json;

/// The other parameters share one JSON object with the entry's own fields, so these cannot be kept.
const RESERVED: [&str; 5] = ["update", "sessionId", "type", "seq", "atMs"];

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
