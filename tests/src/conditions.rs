//! Reads the conditions in an object's status.

use serde_json::Value;

/// An object's condition of one type, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let Some(conditions) = object["status"]["conditions"].as_array() else { return &Value::Null };
    conditions.iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// Whether a condition is true of the current spec.
pub fn holds(object: &Value, kind: &str) -> bool {
    let condition = condition(object, kind);
    let is_current = condition.get("observedGeneration").is_none_or(|seen| *seen == object["metadata"]["generation"]);
    condition["status"] == "True" && is_current
}
