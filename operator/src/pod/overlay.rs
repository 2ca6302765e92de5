//! The user's `podTemplate`. The API server does not check it, and decoding drops what it does not know in silence.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::spec::Resolved;

#[derive(Debug, thiserror::Error)]
pub enum OverlayError {
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error("{0} is not a field of a pod template")]
    UnknownField(String),
}

pub fn overlay(resolved: &Resolved) -> Result<PodTemplateSpec, OverlayError> {
    let mut given = Value::Object(resolved.fields.pod_template.clone().unwrap_or_default());
    // Of several mistakes, the same one is then always named.
    given.sort_all_objects();

    let overlay = PodTemplateSpec::deserialize(&given)?;
    match first_dropped(&given, &json!(overlay)) {
        Some(path) => Err(OverlayError::UnknownField(path.trim_start_matches('.').into())),
        None => Ok(overlay),
    }
}

/// The path of the first field that `given` has and `kept` has not.
fn first_dropped(given: &Value, kept: &Value) -> Option<String> {
    match given {
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                let Some(kept) = kept.get(key) else { return Some(format!(".{key}")) };
                if let Some(rest) = first_dropped(value, kept) {
                    return Some(format!(".{key}{rest}"));
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                if let Some(rest) = first_dropped(item, &kept[index]) {
                    return Some(format!("[{index}]{rest}"));
                }
            }
        }
        _ => {}
    }
    None
}
