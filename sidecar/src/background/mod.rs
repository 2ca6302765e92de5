//! Counts as use the work of processes that nobody waits for, such as `nohup make &` or a job in a detached tmux.
//!
//! ```text
//! Background (when to look) ─▶ Sample (what /proc says) ─▶ activity (what of that is use) ─▶ the host's last use
//! ```
//!
//! The kernel only counts up, and a short build vanishes in the average over a long `idleTimeout`. So there are regular
//! looks, but only while the workspace stops when idle and has a background process. Only use can start the first of
//! those, so with none there is no timer. Use is dated at the look that finds it, which is never too early.

mod activity;
mod sample;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::getpid;
use sample::{Sample, Scope};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use crate::host::Host;
use crate::setup::Setup;

/// How long after typing or a call the processes are looked at, to find what it has left running.
const SETTLE: Duration = Duration::from_secs(1);

pub struct Background {
    host: Arc<Host>,
    setup: Arc<Setup>,
    /// What the next sample is compared with. Before the first, all that a process has ever done counts.
    baseline: Mutex<Sample>,
    /// Tells the task of background processes that it may not know of, as `kubectl exec` can leave behind.
    discovered: Notify,
}

/// What one look found.
struct Look {
    /// Absent if `/proc` could not be read.
    sample: Option<Sample>,
    is_working: bool,
}

impl Look {
    fn may_have_background(&self) -> bool {
        self.sample.as_ref().is_none_or(Sample::has_background)
    }
}

impl Background {
    pub fn start(host: Arc<Host>, setup: Arc<Setup>) -> Arc<Self> {
        let baseline = Mutex::new(Sample::empty(Instant::now()));
        let background = Arc::new(Self { host, setup, baseline, discovered: Notify::new() });

        tokio::spawn(background.clone().watch());
        background
    }

    /// Brings the host's last use up to date, for a question about sleep.
    pub async fn look(&self) {
        let look = self.compare().await;
        if look.may_have_background() {
            self.discovered.notify_one();
        }

        // Slow work shows only over some time, which questions must not cut into pieces.
        if look.is_working {
            self.rebase(look);
        }
    }

    async fn watch(self: Arc<Self>) {
        let mut may_have_background = false;
        loop {
            tokio::select! {
                () = self.used_and_settled() => {}
                () = self.discovered.notified(), if !may_have_background => {}
                () = sleep(activity::WINDOW), if may_have_background => {}
            }
            self.host.until(|| self.is_wanted().then_some(())).await;

            let look = self.compare().await;
            may_have_background = look.may_have_background();
            self.rebase(look);
        }
    }

    fn is_wanted(&self) -> bool {
        self.host.settings().stops_when_idle && !self.host.is_asleep()
    }

    async fn used_and_settled(&self) {
        self.host.touched().await;
        while self.is_wanted() && self.host.last_used().elapsed() < SETTLE {
            sleep_until(self.host.last_used() + SETTLE).await;
        }
    }

    /// Takes a sample, and tells the host of the use that it shows.
    async fn compare(&self) -> Look {
        let scope = Scope { root: getpid(), spawned: self.host.reaper.spawned(), ignored: self.setup.running_pid() };
        let sample = match Sample::take(&scope).await {
            Ok(sample) => sample,
            Err(error) => {
                eprintln!("cannot look at the processes, so the workspace counts as in use: {error}");
                self.host.used_at(Instant::now());
                return Look { sample: None, is_working: true };
            }
        };

        let is_working = activity::is_working(&self.baseline.lock(), &sample);
        if is_working {
            self.host.used_at(sample.taken);
        } else if let Some(printed) = sample.last_printed {
            self.host.used_at(printed);
        }
        Look { sample: Some(sample), is_working }
    }

    fn rebase(&self, look: Look) {
        if let Some(sample) = look.sample {
            *self.baseline.lock() = sample;
        }
    }
}
