//! Reads and changes opencode's configuration, as JSON.

use serde_json::{Map, Value, json};

/// The object under a key. Whatever else is there would not have been valid, and is replaced.
pub fn object_at<'a>(parent: &'a mut Map<String, Value>, key: &str) -> &'a mut Map<String, Value> {
    let value = parent.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = json!({});
    }
    value.as_object_mut().expect("it was just made an object")
}

/// Every model that it names, as `PROVIDER/MODEL`.
pub fn named_models(config: &Value) -> impl Iterator<Item = &str> {
    let mut models = vec![&config["model"], &config["small_model"]];
    for section in ["agent", "mode", "command"] {
        let entries = config[section].as_object().into_iter().flat_map(Map::values);
        models.extend(entries.map(|entry| &entry["model"]));
    }
    models.into_iter().filter_map(Value::as_str)
}
