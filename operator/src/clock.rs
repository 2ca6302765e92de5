//! Time as plans see it. They are handed a [`Now`], and ask for their next reconcile with a [`Timer`].

use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

/// Stored times are cut to a whole second, so a delay that counts from one may have begun up to this much later.
pub const STORED_PRECISION: Duration = Duration::from_secs(1);

/// One reading of both clocks.
#[derive(Debug, Clone, Copy)]
pub struct Now {
    /// For times that are stored in objects.
    pub wall: Timestamp,
    /// For delays that only this process knows of.
    pub instant: Instant,
}

impl Now {
    /// As the API server would store it.
    pub fn stored(self) -> Time {
        stored(self.wall)
    }

    /// How long until `deadline`. Nothing once it has come.
    pub fn until(self, deadline: Instant) -> Option<Duration> {
        non_zero(deadline.saturating_duration_since(self.instant))
    }

    /// How long until `delay` after a stored time. Nothing once that has come.
    pub fn remaining(self, since: &Time, delay: Duration) -> Option<Duration> {
        let elapsed = self.wall.duration_since(since.0).try_into().unwrap_or(Duration::ZERO);
        non_zero(delay.saturating_sub(elapsed))
    }
}

fn non_zero(duration: Duration) -> Option<Duration> {
    (!duration.is_zero()).then_some(duration)
}

/// The earliest of the times at which to reconcile again, even if nothing changes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Timer(Option<Duration>);

impl Timer {
    pub fn after(delay: impl Into<Option<Duration>>) -> Self {
        Self(delay.into())
    }

    /// Brings the timer forward to `delay` from now, if there is one and it is sooner.
    pub fn within(&mut self, delay: impl Into<Option<Duration>>) {
        self.0 = self.0.into_iter().chain(delay.into()).min();
    }

    pub fn delay(self) -> Option<Duration> {
        self.0
    }
}

/// A time as the API server stores it, in whole seconds.
pub fn stored(at: Timestamp) -> Time {
    Time(Timestamp::from_second(at.as_second()).unwrap_or(at))
}

/// A sidecar's time, which could be anything.
pub fn reported(milliseconds: i64) -> Time {
    const YEAR_9000_MS: i64 = 221_845_392_000_000;
    stored(Timestamp::from_millisecond(milliseconds.clamp(0, YEAR_9000_MS)).unwrap_or_default())
}
