//! Rate limiting.

use std::time::{Duration, Instant};

/// A token bucket.
pub struct Bucket {
    rate: f64,
    capacity: f64,
    tokens: f64,
    at: Instant,
}

impl Bucket {
    pub fn new(per_second: f64, capacity: f64) -> Self {
        Self { rate: per_second, capacity, tokens: capacity, at: Instant::now() }
    }

    fn refill(&mut self, now: Instant) {
        self.tokens =
            (self.tokens + now.saturating_duration_since(self.at).as_secs_f64() * self.rate).min(self.capacity);
        self.at = now;
    }

    pub fn try_take(&mut self, now: Instant) -> bool {
        self.refill(now);
        let available = self.tokens >= 1.0;
        self.tokens -= f64::from(u8::from(available));
        available
    }

    /// Takes tokens, and waits until any that were lacking have been earned.
    pub async fn spend(&mut self, tokens: f64) {
        self.refill(Instant::now());
        self.tokens -= tokens;
        if self.tokens < 0.0 {
            tokio::time::sleep(Duration::from_secs_f64(-self.tokens / self.rate)).await;
        }
    }
}
