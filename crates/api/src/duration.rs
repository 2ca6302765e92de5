//! Durations in specs and flags.

use std::time::Duration;

/// A duration as Go writes them, such as `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match text.parse::<kube::core::Duration>() {
        Ok(duration) if !duration.is_negative() && !text.is_empty() => Ok(duration.into()),
        _ => Err(format!("{text:?} is not a duration such as 500ms, 90s or 1h30m")),
    }
}
