//! Bounds the reads under way. A read keeps its place until its answer has been sent.
//!
//! An ordinary read holds about 4 MiB at most. People who read slowly can fill only their own namespace's share.

use std::sync::Arc;
use std::time::Duration;

use ptyard_cluster::archive::Error;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::shared::Shared;

const READS: usize = 24;
const READS_PER_NAMESPACE: usize = 8;
/// How long a read waits for each of its places.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Admission {
    all: Arc<Semaphore>,
    by_namespace: Shared<String, Semaphore>,
    large: Arc<Semaphore>,
}

pub struct Place {
    _namespace: OwnedSemaphorePermit,
    _all: OwnedSemaphorePermit,
    large: Arc<Semaphore>,
    large_permit: Option<OwnedSemaphorePermit>,
}

impl Default for Admission {
    fn default() -> Self {
        Self {
            all: Arc::new(Semaphore::new(READS)),
            by_namespace: Shared::default(),
            large: Arc::new(Semaphore::new(1)),
        }
    }
}

impl Admission {
    pub async fn enter(&self, namespace: &str) -> Result<Place, Error> {
        let share = self.by_namespace.get(namespace.into(), || Semaphore::new(READS_PER_NAMESPACE));

        let namespace = acquire(share).await?;
        let all = acquire(self.all.clone()).await?;
        Ok(Place { _namespace: namespace, _all: all, large: self.large.clone(), large_permit: None })
    }
}

impl Place {
    /// Makes this the one read that may hold tens of megabytes, as a `wait` with a large answer does.
    pub async fn enlarge(&mut self) -> Result<(), Error> {
        if self.large_permit.is_none() {
            self.large_permit = Some(acquire(self.large.clone()).await?);
        }
        Ok(())
    }
}

async fn acquire(places: Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Error> {
    match timeout(PATIENCE, places.acquire_owned()).await {
        Ok(Ok(permit)) => Ok(permit),
        _ => Err(Error::Unavailable("too many reads are under way".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_namespace_cannot_take_every_place() {
        let admission = Admission::default();
        let mut places = Vec::new();
        for _ in 0..READS_PER_NAMESPACE {
            places.push(admission.enter("busy").await.unwrap());
        }

        assert!(admission.enter("busy").await.is_err());
        assert!(admission.enter("other").await.is_ok());

        places.pop();
        assert!(admission.enter("busy").await.is_ok());
    }
}
