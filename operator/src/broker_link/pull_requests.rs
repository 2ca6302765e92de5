//! The pull requests that tasks are waiting for. Each holds what an agent said, so it cannot go by way of status.

use std::collections::HashMap;

use parking_lot::Mutex;
use ptyard_protocol::broker::PullRequestOrder;

/// By the task's namespace and name. A new leader has none until the tasks' reconcilers have asked again.
#[derive(Default)]
pub struct PullRequests(Mutex<HashMap<(String, String), PullRequestOrder>>);

impl PullRequests {
    /// Says whether that is a change.
    pub fn set(&self, namespace: &str, name: &str, order: Option<PullRequestOrder>) -> bool {
        let key = (namespace.into(), name.into());
        let before = match order.clone() {
            Some(order) => self.0.lock().insert(key, order),
            None => self.0.lock().remove(&key),
        };
        before != order
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<PullRequestOrder> {
        self.0.lock().get(&(namespace.into(), name.into())).cloned()
    }
}
