//! What all of a broker's workspaces have used in the present period of its budget.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::usage::Usage;

/// Times are in seconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Window {
    pub since: u64,
    pub usage: Usage,
}

impl Window {
    /// The window that applies at `now`. Periods count from the epoch, and with no period there is only one.
    ///
    /// A count that began within the present period is kept, so lengthening the period forgets nothing.
    pub fn at(self, now: u64, period: Option<u64>) -> Self {
        let start = period.and_then(|period| now.checked_rem(period)).map_or(0, |elapsed| now - elapsed);
        if self.since >= start { self } else { Self { since: start, usage: Usage::default() } }
    }

    /// The later of two readings.
    pub fn latest(self, other: Self) -> Self {
        match self.since.cmp(&other.since) {
            Ordering::Greater => self,
            Ordering::Less => other,
            Ordering::Equal => Self { since: self.since, usage: self.usage.latest(other.usage) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(since: u64, input: u64) -> Window {
        Window { since, usage: Usage { input, ..Usage::default() } }
    }

    #[test]
    fn the_count_starts_again_with_each_period() {
        let cases = [
            (199, Some(100), window(100, 7)),
            (200, Some(100), window(200, 0)),
            (150, Some(50), window(150, 0)),
            (250, Some(1000), window(100, 7)),
            (9999, None, window(100, 7)),
            (50, Some(100), window(100, 7)),
        ];

        for (now, period, expected) in cases {
            assert_eq!(window(100, 7).at(now, period), expected, "at {now}, per {period:?}");
        }
    }

    #[test]
    fn a_reading_of_an_earlier_period_counts_for_nothing() {
        assert_eq!(window(100, 7).latest(window(200, 1)), window(200, 1));
        assert_eq!(window(200, 1).latest(window(100, 7)), window(200, 1));
        assert_eq!(window(100, 1).latest(window(100, 7)), window(100, 7));
    }
}
