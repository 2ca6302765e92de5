//! What an ACP client puts in `_meta` to come back after a broken connection with nothing lost or done twice.
//!
//! A client that sends none of this is sent none of it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The member of `_meta` that holds one of the types below.
const KEY: &str = "ptyard.dev";

/// In a request that joins the conversation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Join {
    /// Where an earlier connection stopped. It counts only with the same sidecar.
    pub position: Option<Position>,
    /// The turns that it has prompted, and is about to ask for again.
    pub turns: Vec<String>,
}

/// In the response to that, and in the updates that follow: how much of the history the client has had.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The sidecar's boot id.
    pub boot: String,
    pub seq: u64,
}

/// In a prompt: its turn's id. A repeated one waits for the first turn, and sends nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PromptId {
    pub turn: String,
}

/// In a `session/cancel` that is sent again. It then spares the turns of others, which may have begun meanwhile.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repeated {
    pub repeated: bool,
}

/// Adds to a message's parameters or result, if that is an object.
pub fn put(object: &mut Value, value: &impl Serialize) {
    let Some(members) = object.as_object_mut() else { return };

    let meta = members.entry("_meta").or_insert(Value::Null);
    if !meta.is_object() {
        *meta = json!({});
    }
    meta[KEY] = json!(value);
}

/// Takes it out again, so that neither the agent nor the editor sees it.
pub fn take<T: for<'a> Deserialize<'a>>(object: &mut Value) -> Option<T> {
    let meta = object.get_mut("_meta")?.as_object_mut()?;
    let value = meta.remove(KEY)?;
    if meta.is_empty() {
        object.as_object_mut()?.remove("_meta");
    }
    serde_json::from_value(value).ok()
}
