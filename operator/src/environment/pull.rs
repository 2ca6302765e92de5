//! One copying of a workspace's records to the archive, which goes on in the background.

use std::sync::{Arc, OnceLock};

use ptyard_archive::CollectError;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

pub type PullResult = Result<(), CollectError>;

/// Dropping it ends the pull. What it has copied by then stays in the archive.
pub struct Pull {
    result: Arc<OnceLock<PullResult>>,
    _task: Option<AbortOnDropHandle<()>>,
}

impl Pull {
    /// `wake` is notified once there is a result.
    pub fn spawn(work: impl Future<Output = PullResult> + Send + 'static, wake: Arc<Notify>) -> Self {
        let result = Arc::new(OnceLock::new());
        let slot = result.clone();
        let task = tokio::spawn(async move {
            let result = work.await;
            slot.get_or_init(|| result);
            wake.notify_one();
        });
        Self { result, _task: Some(AbortOnDropHandle::new(task)) }
    }

    /// A pull whose result the caller sets.
    #[cfg(test)]
    pub fn simulated(result: Arc<OnceLock<PullResult>>) -> Self {
        Self { result, _task: None }
    }

    /// Nothing while it goes on.
    pub fn result(&self) -> Option<&PullResult> {
        self.result.get()
    }
}
