//! Disk I/O that may block. The sidecar's one thread also echoes keystrokes, so it must never wait for a volume.
//!
//! Each piece of work gets a thread that ends with it, so an idle sidecar has no other. tokio's `spawn_blocking` and
//! `tokio::fs` must not be used instead: they panic when the workspace's programs have used up the pod's processes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use tokio::sync::{Semaphore, oneshot};

/// The most threads at a time. More work waits its turn.
static THREADS: Semaphore = Semaphore::const_new(8);
/// Whether the last thread was refused, so that the log says so only once.
static IS_SHORT_OF_THREADS: AtomicBool = AtomicBool::new(false);

/// Runs `work` on another thread. Once begun, it goes on to its end even if the future is dropped.
///
/// Where no thread can be made it runs on this one, since a late echo is better than a lost record.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = oneshot::channel();
    start(Box::new(move || drop(sender.send(work())))).await;
    result.await.expect("disk work has panicked")
}

/// [`run`] for work that can fail, whose error type the compiler then takes from the caller.
pub async fn blocking<T, E>(work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, E>
where
    T: Send + 'static,
    E: Send + 'static,
{
    run(work).await
}

async fn start(work: Box<dyn FnOnce() + Send>) {
    let permit = THREADS.acquire().await;

    // The work is handed over afterwards, because a spawn that fails drops its closure.
    let (handover, received) = mpsc::sync_channel::<Box<dyn FnOnce() + Send>>(1);
    let spawned = thread::Builder::new().name("disk".into()).spawn(move || {
        let _permit = permit;
        if let Ok(work) = received.recv() {
            work();
        }
    });

    let was_short = IS_SHORT_OF_THREADS.swap(spawned.is_err(), Ordering::Relaxed);
    match spawned {
        Ok(_) => drop(handover.send(work)),
        Err(error) => {
            if !was_short {
                eprintln!("cannot start a thread, so disk I/O may delay terminals until one can be: {error}");
            }
            work();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn more_work_than_threads_is_all_done_off_this_thread() {
        let threads = join_all((0..50).map(|_| run(|| thread::current().id()))).await;

        assert_eq!(threads.len(), 50);
        assert!(!threads.contains(&thread::current().id()));
    }
}
