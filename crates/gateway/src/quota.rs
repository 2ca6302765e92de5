//! Limits per user. Session routes bypass the API server's fairness, so the gateway has its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;
use ptyard_cluster::rate_limit::RateLimit;
use ptyard_protocol::ApiError;

/// How many seconds' worth of calls a user may make at once.
const BURST_SECONDS: u32 = 4;
/// Users whose recent calls are remembered. Beyond it, the one who has been quiet the longest gets a new burst.
const RATED_USERS: u64 = 4096;

/// How many calls each user has open. A user with none has no entry.
type OpenCalls = Arc<Mutex<HashMap<String, usize>>>;

pub struct Quota {
    max_open: usize,
    per_second: u32,
    open: OpenCalls,
    rates: Cache<String, Arc<RateLimit>>,
}

impl Quota {
    pub fn new(max_open: usize, per_second: u32) -> Self {
        // After that long, a user has earned a whole burst again, and there is nothing to remember.
        let rates = Cache::builder()
            .time_to_idle(Duration::from_secs(BURST_SECONDS.into()))
            .max_capacity(RATED_USERS)
            .eviction_policy(EvictionPolicy::lru())
            .build();

        Self { max_open, per_second, open: OpenCalls::default(), rates }
    }

    /// Counts a new call, unless the user has too many open or starts them too fast.
    pub fn admit(&self, user: &str) -> Result<Slot, ApiError> {
        let Some(slot) = self.take_slot(user) else {
            let message = format!("user {user:?} has {} calls and streams open, which is the limit", self.max_open);
            return Err(ApiError::too_many(message));
        };

        let burst = self.per_second.saturating_mul(BURST_SECONDS);
        let rate = self.rates.get_with_by_ref(user, || Arc::new(RateLimit::new(self.per_second, burst)));
        if !rate.try_take() {
            let message = format!("user {user:?} makes more than {} calls a second", self.per_second);
            return Err(ApiError::too_many(message));
        }

        Ok(slot)
    }

    fn take_slot(&self, user: &str) -> Option<Slot> {
        let mut open = self.open.lock();
        let count = open.get(user).copied().unwrap_or(0);
        if count >= self.max_open {
            return None;
        }

        open.insert(user.into(), count + 1);
        Some(Slot { user: user.into(), open: self.open.clone() })
    }
}

/// Counts as one open call until it is dropped.
pub struct Slot {
    user: String,
    open: OpenCalls,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut open = self.open.lock();

        match open.get_mut(&self.user) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(open.remove(&self.user)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_users_excess_is_refused_and_does_not_touch_another() {
        let quota = Quota::new(2, 1);

        let held = [quota.admit("a").unwrap(), quota.admit("a").unwrap()];
        assert!(quota.admit("a").is_err_and(|error| error.message.contains("2 calls and streams open")));
        assert!(quota.admit("b").is_ok());
        drop(held);

        // Two of the burst of four are left.
        assert!(quota.admit("a").is_ok());
        assert!(quota.admit("a").is_ok());
        assert!(quota.admit("a").is_err_and(|error| error.message.contains("more than 1 calls a second")));

        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(quota.admit("a").is_ok());
        assert!(quota.open.lock().is_empty());
    }
}
