//! Reads and changes opencode's configuration, as JSON.

use serde_json::{Map, Value};

pub(super) use crate::json::object_at;

/// Every model that it names, as `PROVIDER/MODEL`.
pub fn named_models(config: &Value) -> impl Iterator<Item = &str> {
    let mut models = vec![&config["model"], &config["small_model"]];
    for section in ["agent", "mode", "command"] {
        let entries = config[section].as_object().into_iter().flat_map(Map::values);
        models.extend(entries.map(|entry| &entry["model"]));
    }
    models.into_iter().filter_map(Value::as_str)
}
