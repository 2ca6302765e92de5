//! The turns that sessions take at writing their output, and whether the volume is fast enough to wait for.
//!
//! A program waits for the volume only while its ring is squeezed and the volume keeps up. One that stalls holds
//! programs back for [`PATIENCE`] at most, and not again until it has proved itself.

use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::disk;

/// Each turn holds a copy of a ring and a thread for disk I/O.
const TURNS: usize = 2;
/// A volume keeps up if each write takes this long, and as long as its bytes take at [`HEALTHY_RATE`].
const HEALTHY_LATENCY: Duration = Duration::from_millis(5);
/// In bytes a second.
const HEALTHY_RATE: f64 = 2_000_000.0;
const PATIENCE: Duration = Duration::from_secs(5);
/// The credit with which a slow volume counts as fast again.
const RECOVERED: Duration = Duration::from_secs(1);

pub struct WriteQueue {
    turns: Semaphore,
    /// How much longer than is healthy the volume may take before it counts as slow.
    credit: Mutex<Duration>,
    is_slow: AtomicBool,
}

impl Default for WriteQueue {
    fn default() -> Self {
        Self { turns: Semaphore::new(TURNS), credit: Mutex::new(PATIENCE), is_slow: false.into() }
    }
}

impl WriteQueue {
    pub fn is_slow(&self) -> bool {
        self.is_slow.load(Relaxed)
    }

    pub async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("it is never closed")
    }

    /// Runs `work`, which writes this many bytes, off the terminal's thread. The caller has a turn.
    pub async fn write<T: Send + 'static>(&self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        // It is timed on its own thread, so that a busy sidecar is not taken for a slow volume.
        let mut written = pin!(disk::run(move || {
            let began = Instant::now();
            let result = work();
            (result, began.elapsed())
        }));

        let allowed = *self.credit.lock() + healthy_time(bytes);
        let (result, took) = match timeout(allowed, &mut written).await {
            Ok(written) => written,
            Err(_elapsed) => {
                self.stalled();
                written.await
            }
        };
        self.wrote(bytes, took);
        result
    }

    fn stalled(&self) {
        *self.credit.lock() = Duration::ZERO;
        self.is_slow.store(true, Relaxed);
    }

    fn wrote(&self, bytes: usize, took: Duration) {
        let mut credit = self.credit.lock();
        *credit = (*credit + healthy_time(bytes)).saturating_sub(took).min(PATIENCE);

        if credit.is_zero() {
            self.is_slow.store(true, Relaxed);
        } else if *credit >= RECOVERED {
            self.is_slow.store(false, Relaxed);
        }
    }
}

fn healthy_time(bytes: usize) -> Duration {
    HEALTHY_LATENCY + Duration::from_secs_f64(bytes as f64 / HEALTHY_RATE)
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, mpsc};

    use super::*;

    #[test]
    fn a_volume_is_waited_for_only_while_it_keeps_up() {
        let queue = WriteQueue::default();

        for (writes, millis_each, expected) in
            [(1000, 15, false), (1, 4000, false), (20, 100, true), (10, 1, true), (99, 1, false)]
        {
            for _ in 0..writes {
                queue.wrote(32_000, Duration::from_millis(millis_each));
            }
            assert_eq!(queue.is_slow(), expected, "after {writes} writes of {millis_each} ms");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_that_hangs_makes_the_volume_slow_before_it_returns() {
        let queue = Arc::new(WriteQueue::default());
        let (release, released) = mpsc::channel::<()>();
        let writing = queue.clone();
        let write = tokio::spawn(async move { writing.write(0, move || released.recv()).await });

        tokio::time::sleep(2 * PATIENCE).await;
        assert!(queue.is_slow());

        release.send(()).unwrap();
        write.await.unwrap().unwrap();
    }
}
