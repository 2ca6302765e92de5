//! Lengths of time, for requests and for people.

use std::time::Duration;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// An optional flag as the API takes it.
pub fn millis(duration: Option<Duration>) -> Option<u64> {
    duration.map(|duration| duration.as_millis() as u64)
}

/// A length of time in a few characters, such as `1.5s` or `3h05m`.
pub fn short(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;

    if seconds < MINUTE {
        format!("{:.1}s", milliseconds as f64 / 1000.0)
    } else if seconds < HOUR {
        format!("{}m{:02}s", seconds / MINUTE, seconds % MINUTE)
    } else if seconds < 2 * DAY {
        format!("{}h{:02}m", seconds / HOUR, seconds % HOUR / MINUTE)
    } else {
        format!("{}d", seconds / DAY)
    }
}

/// The time since a moment, which is given in milliseconds since the Unix epoch.
pub fn since(moment_ms: i64) -> String {
    let elapsed = jiff::Timestamp::now().as_millisecond().saturating_sub(moment_ms);
    short(elapsed.max(0) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_grows_with_the_length() {
        assert_eq!(short(1_500), "1.5s");
        assert_eq!(short(65_000), "1m05s");
        assert_eq!(short(169_500_000), "47h05m");
        assert_eq!(short(172_800_000), "2d");
    }
}
