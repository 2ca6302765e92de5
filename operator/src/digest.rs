//! Short fingerprints of values.

use ring::digest::SHA256;
use serde::Serialize;
use serde_json::json;

/// Sixteen hex digits, from the value's JSON with its keys sorted.
///
/// Pods, volumes and statuses hold these, so neither this function nor the JSON of such a value may ever change.
pub fn digest(value: &impl Serialize) -> String {
    let mut value = json!(value);
    value.sort_all_objects();

    let hash = ring::digest::digest(&SHA256, value.to_string().as_bytes());
    hash.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
