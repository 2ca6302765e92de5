//! A limit on how fast something may happen: a user's calls, a workspace's writes, a sidecar's reports.

use std::num::NonZeroU32;
use std::time::Instant;

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};

/// A token bucket. It starts full, and earns tokens at a steady rate up to its burst.
pub struct RateLimit {
    limiter: RateLimiter<NotKeyed, InMemoryState, TokioClock, NoOpMiddleware<Instant>>,
    burst: u32,
}

impl RateLimit {
    /// A rate or a burst of 0 counts as 1.
    pub fn new(per_second: u32, burst: u32) -> Self {
        let per_second = NonZeroU32::new(per_second).unwrap_or(NonZeroU32::MIN);
        let burst = NonZeroU32::new(burst).unwrap_or(NonZeroU32::MIN);
        let quota = Quota::per_second(per_second).allow_burst(burst);

        Self { limiter: RateLimiter::direct_with_clock(quota, TokioClock), burst: burst.get() }
    }

    /// Takes a token if there is one.
    pub fn try_take(&self) -> bool {
        self.limiter.check().is_ok()
    }

    /// Takes tokens, and waits for any that have yet to be earned.
    pub async fn spend(&self, tokens: u32) {
        let mut left = tokens;

        // The limiter never grants more than one burst at a time.
        while let Some(batch) = NonZeroU32::new(left.min(self.burst)) {
            match self.limiter.check_n(batch) {
                Ok(Err(too_soon)) => tokio::time::sleep_until(too_soon.earliest_possible().into()).await,
                _ => left -= batch.get(),
            }
        }
    }
}

/// The runtime's clock, so that the limit and its sleeps agree in a test that pauses time.
struct TokioClock;

impl Clock for TokioClock {
    type Instant = Instant;

    fn now(&self) -> Instant {
        tokio::time::Instant::now().into_std()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::{Instant, advance};

    use super::RateLimit;

    fn take_all(limit: &RateLimit) -> usize {
        (0..100).take_while(|_| limit.try_take()).count()
    }

    #[tokio::test(start_paused = true)]
    async fn tokens_are_earned_at_the_rate_and_saved_up_to_the_burst() {
        let limit = RateLimit::new(2, 5);
        assert_eq!(take_all(&limit), 5);

        advance(Duration::from_secs(1)).await;
        assert_eq!(take_all(&limit), 2);

        advance(Duration::from_secs(60)).await;
        assert_eq!(take_all(&limit), 5);
    }

    #[tokio::test(start_paused = true)]
    async fn spending_waits_only_for_the_tokens_that_are_lacking() {
        let limit = RateLimit::new(1, 4);
        let start = Instant::now();

        limit.spend(3).await;
        assert_eq!(start.elapsed().as_secs(), 0);

        limit.spend(10).await;
        assert_eq!(start.elapsed().as_secs(), 9);
    }
}
