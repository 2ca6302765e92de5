//! The time, which callers pass in because this crate has no clock.

use std::time::Duration;

/// One moment on both of the caller's clocks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Time {
    /// Since any fixed start, on a clock that is never set. Deadlines use it.
    pub uptime: Duration,
    /// Milliseconds since the Unix epoch. Records use it.
    pub unix_ms: i64,
}

impl Time {
    /// The uptime at which `delay` will have passed.
    pub(crate) fn after(self, delay: Duration) -> Duration {
        self.uptime.saturating_add(delay)
    }

    pub(crate) fn has_reached(self, deadline: Option<Duration>) -> bool {
        deadline.is_some_and(|deadline| deadline <= self.uptime)
    }
}
