//! Kubernetes objects that are easier to read as JSON than as nested structs.

use serde::de::DeserializeOwned;
use serde_json::Value;

pub fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).expect("built from values of these same types")
}
