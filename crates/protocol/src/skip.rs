//! For serde's `skip_serializing_if`.

pub fn is_false(value: &bool) -> bool {
    !value
}
