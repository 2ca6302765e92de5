//! The parts around a broker.

mod authority;
mod forge;
mod server;
mod site;

use std::time::Duration;

pub use forge::{FORK, Pull, ScriptedForge};
pub use server::{Incoming, Server};
pub use site::{Answer, KEY, PASSWORD, Site};

/// How long anything may take before a test fails. No test that passes waits for it.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn within<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("it took too long")
}
