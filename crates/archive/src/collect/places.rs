//! A number of places, of which one namespace may hold only some. `memory` and `slots` are made of these.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::shared::Shared;

pub struct Places {
    all: Arc<Semaphore>,
    by_namespace: Shared<String, Semaphore>,
    per_namespace: usize,
}

/// Dropping it frees the place.
pub struct Place {
    _namespace: Option<OwnedSemaphorePermit>,
    _all: Option<OwnedSemaphorePermit>,
}

impl Places {
    pub fn new(all: usize, per_namespace: usize) -> Self {
        Self { all: Arc::new(Semaphore::new(all)), by_namespace: Shared::default(), per_namespace }
    }

    /// A namespace that has its share waits in a queue of its own, so it is not ahead of others in the common one.
    pub async fn take(&self, namespace: &str) -> Place {
        let share = self.by_namespace.get(namespace.into(), || Semaphore::new(self.per_namespace));

        // Nothing closes these.
        let namespace = share.acquire_owned().await.ok();
        let all = self.all.clone().acquire_owned().await.ok();
        Place { _namespace: namespace, _all: all }
    }
}
