//! Disk I/O that may block. The sidecar's one thread also echoes keystrokes, so it must never wait for a volume.
//!
//! Each piece of work gets a thread that ends with it, so an idle sidecar has no other. tokio's `spawn_blocking` and
//! `tokio::fs` must not be used instead: they panic when the workspace's programs have used up the pod's processes.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};

/// The most threads at a time. More work waits its turn.
static THREADS: Semaphore = Semaphore::const_new(8);
/// Whether the last thread was refused, so that the log says so only once.
static IS_SHORT_OF_THREADS: AtomicBool = AtomicBool::new(false);

/// Runs `work` on another thread. Once begun, it goes on to its end even if the future is dropped.
///
/// Where no thread can be made it runs on this one, since a late echo is better than a lost record.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    run_on(thread::Builder::new(), work).await
}

async fn run_on<T: Send + 'static>(thread: thread::Builder, work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = oneshot::channel();
    start(thread, Box::new(move || drop(sender.send(work())))).await;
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

async fn start(thread: thread::Builder, work: Box<dyn FnOnce() + Send>) {
    let permit = THREADS.acquire().await;

    // The work is handed over afterwards, because a spawn that fails drops its closure.
    let (handover, received) = mpsc::sync_channel::<Box<dyn FnOnce() + Send>>(1);
    let spawned = thread.name("disk".into()).spawn(move || {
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

/// A value whose drop touches the disk, such as an open file, and so must not happen on the terminal's thread.
pub struct DroppedOffThread<T: Send + 'static>(Option<T>);

impl<T: Send> DroppedOffThread<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send> Deref for DroppedOffThread<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only the drop takes it")
    }
}

impl<T: Send> DerefMut for DroppedOffThread<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("only the drop takes it")
    }
}

impl<T: Send> Drop for DroppedOffThread<T> {
    fn drop(&mut self) {
        // A disk thread has no runtime, and drops it at once.
        let value = self.0.take();
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(run(move || drop(value)));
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

    #[tokio::test]
    async fn work_gets_done_while_no_thread_can_be_made_and_leaves_this_thread_again_afterwards() {
        let this_thread = thread::current().id();
        for _ in 0..20 {
            let impossible = thread::Builder::new().stack_size(1 << 60);
            assert_eq!(run_on(impossible, || thread::current().id()).await, this_thread);
        }

        assert_ne!(run(|| thread::current().id()).await, this_thread);
    }
}
