//! The limit on every wait, so that a broken test fails and says what it waited for.

use std::time::Duration;

/// How long anything may take before a test fails. No test that passes waits for it.
pub const PATIENCE: Duration = Duration::from_secs(150);

const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Asks again until there is an answer, for the few things that offer no event.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            if let Some(answer) = ask().await {
                return answer;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    within(what, poll).await
}

/// Asks again until the answer is yes.
pub async fn eventually_true(what: &str, mut ask: impl AsyncFnMut() -> bool) {
    eventually(what, async || ask().await.then_some(())).await;
}
