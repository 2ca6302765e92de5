//! Between raw JSON and ACP's schema types.
//!
//! Only the members that we act on are read, each into its own schema type. The schema's types for whole messages would
//! refuse a message for one odd member, drop what they do not know, and copy the rest.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const SESSION_ID: &str = "sessionId";

/// Nothing where the value is absent, or is not a `T`.
pub(crate) fn read<'a, T: Deserialize<'a>>(value: &'a Value) -> Option<T> {
    T::deserialize(value).ok()
}

/// A schema type as raw JSON. None that we write can fail to serialize.
pub(crate) fn write(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// Sets a member, where the value is an object.
pub(crate) fn set(object: &mut Value, key: &str, value: impl Into<Value>) {
    if let Some(fields) = object.as_object_mut() {
        fields.insert(key.into(), value.into());
    }
}

/// The object under a key. Whatever else is there would not have been valid, and is replaced.
pub(crate) fn object_at<'a>(parent: &'a mut Map<String, Value>, key: &str) -> &'a mut Map<String, Value> {
    let value = parent.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = json!({});
    }
    value.as_object_mut().expect("it was just made an object")
}

/// Moves a member out. Null where there is none.
pub(crate) fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}

pub(crate) fn session_id(params: &Value) -> Option<&str> {
    params[SESSION_ID].as_str()
}

pub(crate) fn names_a_session(params: &Value) -> bool {
    params.get(SESSION_ID).is_some()
}

pub(crate) fn with_session_id(mut params: Value, id: &str) -> Value {
    set(&mut params, SESSION_ID, id);
    params
}

/// Replaces the session id, where there is one. Clients and the agent each know the conversation by their own.
pub(crate) fn rename_session(params: Value, id: &str) -> Value {
    if names_a_session(&params) { with_session_id(params, id) } else { params }
}
