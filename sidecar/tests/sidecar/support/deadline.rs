//! Turns a test that would hang into one that fails and says what it was waiting for.

use std::time::Duration;

/// No test that passes comes near this, however busy the machine is.
const DEADLINE: Duration = Duration::from_secs(60);

pub async fn within<T>(what: &str, event: impl Future<Output = T>) -> T {
    match tokio::time::timeout(DEADLINE, event).await {
        Ok(value) => value,
        Err(_) => panic!("gave up waiting for {what}"),
    }
}
