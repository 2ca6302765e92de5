//! Limits per user. Session routes bypass the API server's fairness, so the gateway has its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
pub use ptyard_cluster::rate_limit::Bucket;
use ptyard_protocol::ApiError;

/// How many seconds' worth of calls a user may make at once.
const BURST_SECONDS: f64 = 4.0;
/// Users without calls are forgotten when there are this many.
const USERS: usize = 4096;

pub(crate) struct Quota {
    open: usize,
    per_second: f64,
    users: Mutex<HashMap<String, (Bucket, Arc<()>)>>,
}

/// Counts as one open call until it is dropped.
pub(crate) struct Slot(#[expect(dead_code, reason = "its reference count is the number of open calls")] Arc<()>);

impl Quota {
    pub fn new(open: usize, per_second: u32) -> Self {
        Self { open, per_second: per_second.into(), users: Mutex::default() }
    }

    pub fn admit(&self, user: &str, now: Instant) -> Result<Slot, ApiError> {
        let mut users = self.users.lock();
        if users.len() >= USERS {
            users.retain(|_, (_, open)| Arc::strong_count(open) > 1);
        }
        let new = || (Bucket::new(self.per_second, self.per_second * BURST_SECONDS), Arc::default());
        let (bucket, open) = users.entry(user.into()).or_insert_with(new);
        if Arc::strong_count(open) > self.open {
            return Err(ApiError::too_many(format!(
                "user {user:?} has {} calls and streams open, which is the limit",
                self.open
            )));
        }
        if !bucket.try_take(now) {
            return Err(ApiError::too_many(format!(
                "user {user:?} makes more than {} calls a second",
                self.per_second
            )));
        }
        Ok(Slot(open.clone()))
    }
}

#[test]
fn one_users_excess_is_refused_and_does_not_touch_another() {
    let (quota, now) = (Quota::new(2, 1), Instant::now());
    let held = [quota.admit("a", now).unwrap(), quota.admit("a", now).unwrap()];
    assert!(quota.admit("a", now).is_err_and(|error| error.message.contains("2 calls and streams open")));
    assert!(quota.admit("b", now).is_ok());
    drop(held);
    assert_eq!([(); 3].map(|()| quota.admit("a", now).is_ok()), [true, true, false]);
    assert!(quota.admit("a", now + std::time::Duration::from_secs(1)).is_ok());
}
