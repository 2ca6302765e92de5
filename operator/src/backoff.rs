//! Delays that grow with each failure in a row.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// By this many doublings, every delay here has reached its limit.
const MOST_DOUBLINGS: usize = 16;

/// A delay that doubles. It has no state and no jitter, so that a plan can work it out again from what it observes.
pub struct Backoff(ExponentialBuilder);

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self(ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest).without_max_times())
    }

    /// The delay after a failure that this many others came directly before.
    pub fn delay(&self, earlier_failures: usize) -> Duration {
        self.0.build().nth(earlier_failures.min(MOST_DOUBLINGS)).unwrap_or_default()
    }
}
