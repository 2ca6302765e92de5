//! The ids that the sidecar makes, and the check on those that it is given.

/// A random id for a boot, a run, a turn or a temporary file. It is unique, but no secret.
pub fn new_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// Whether an object's UID is safe to use as a folder's name.
pub fn is_uid(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
