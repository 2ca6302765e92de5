//! When a record is asked for again, and when no more are.

use std::time::Duration;

use anyhow::{Result, bail};
use ptyard_client::Error;

/// How often a record is asked for again when the gateway says that this user calls too fast, and how soon.
const THROTTLED_RETRIES: u32 = 10;
const THROTTLED_PAUSE: Duration = Duration::from_secs(1);
/// After this many records in a row got no answer, the rest are not asked for. Each could take minutes to fail.
pub const UNANSWERED_LIMIT: u32 = 8;

/// Makes a call, unless too many in a row have got no answer.
pub async fn ask<T>(unanswered: &mut u32, call: impl AsyncFn() -> Result<T>) -> Result<T> {
    if *unanswered >= UNANSWERED_LIMIT {
        bail!("not asked for, since {UNANSWERED_LIMIT} records in a row got no answer");
    }

    let result = unthrottled(call).await;
    *unanswered = if is_unanswered(&result) { *unanswered + 1 } else { 0 };
    result
}

/// Tries again while the gateway says that this user calls too fast.
pub async fn unthrottled<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    for _ in 0..THROTTLED_RETRIES {
        let result = attempt().await;
        if client_error(&result).and_then(Error::code) != Some(429) {
            return result;
        }
        tokio::time::sleep(THROTTLED_PAUSE).await;
    }
    attempt().await
}

fn client_error<T>(result: &Result<T>) -> Option<&Error> {
    result.as_ref().err()?.downcast_ref()
}

/// A 500 is an answer, about one record that is damaged.
fn is_unanswered<T>(result: &Result<T>) -> bool {
    client_error(result).is_some_and(|error| error.is_transient() && error.code() != Some(500))
}
