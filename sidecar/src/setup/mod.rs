//! Prepares the volume: clones the sources, then runs the setup script, each until it has succeeded once.
//!
//! ```text
//! Setup (what is wanted, and when to try) ─▶ steps ─▶ credentials, git ─▶ Runner (one program at a time, and the log)
//! ```
//!
//! The operator's settings arrive at [`Setup::configure`], and the outcome goes back as the host's setup report. A
//! failed setup is tried again, ever more slowly. A crash at any point is harmless, and no user's file is replaced.

mod credentials;
mod error;
mod git;
mod pool;
mod runner;
mod steps;

use std::sync::Arc;
use std::time::Duration;

pub use credentials::answer_git;
use parking_lot::Mutex;
use ptyard_protocol::link::{Failure, Provision, SetupPhase, SetupReport};
use runner::Runner;
use tokio::time::sleep;

use crate::host::Host;
use crate::tail::Tail;

const FIRST_RETRY: Duration = Duration::from_secs(5);
const SLOWEST_RETRY: Duration = Duration::from_secs(300);

/// Keeps the volume prepared as the operator's latest settings ask.
pub struct Setup {
    host: Arc<Host>,
    /// What git and the script printed, with our own notes.
    pub log: Arc<Tail>,
    runner: Runner,
    wanted: Mutex<Option<Provision>>,
}

/// How one try ended.
enum Outcome {
    Succeeded,
    Failed(Failure),
    /// Something else is wanted now, and the try was stopped.
    Replaced,
}

impl Setup {
    pub fn start(host: Arc<Host>) -> Arc<Self> {
        let log = Arc::new(Tail::default());
        let runner = Runner::new(host.clone(), log.clone());
        let setup = Arc::new(Self { host, log, runner, wanted: Mutex::default() });

        tokio::spawn(setup.clone().supervise());
        setup
    }

    /// An edit of a template keeps the revision, and applies only to a setup that has failed.
    pub fn configure(&self, provision: &Provision) {
        let applies = match self.wanted() {
            None => true,
            Some(current) if current == *provision => false,
            Some(current) => current.revision != provision.revision || self.host.setup().failure.is_some(),
        };
        if !applies {
            return;
        }

        if !provision.pool {
            pool::leave(&self.host.paths, &self.runner, &provision.sources_digest);
        }
        *self.wanted.lock() = Some(provision.clone());
        self.report(provision, SetupPhase::Running, None);
    }

    /// Whether git or the script is running.
    pub fn is_working(&self) -> bool {
        self.runner.is_running()
    }

    fn wanted(&self) -> Option<Provision> {
        self.wanted.lock().clone()
    }

    fn is_wanted(&self, provision: &Provision) -> bool {
        self.wanted.lock().as_ref() == Some(provision)
    }

    /// Waits until something else is wanted.
    async fn replaced(&self, provision: &Provision) {
        self.host.until(|| (!self.is_wanted(provision)).then_some(())).await;
    }

    async fn supervise(self: Arc<Self>) {
        loop {
            let provision = self.host.until(|| self.wanted()).await;
            self.pursue(&provision).await;
        }
    }

    /// Tries until it succeeds, and returns once something else has been wanted.
    async fn pursue(&self, provision: &Provision) {
        let mut retry = None;
        loop {
            if !self.host.is_asleep() {
                // A retry is not use, or a broken setup would keep the pod awake for ever.
                let _awake = retry.is_none().then(|| self.host.hold());
                match self.attempt(provision).await {
                    Outcome::Replaced => return,
                    Outcome::Succeeded => {
                        retry = None;
                        self.report(provision, SetupPhase::Done, None);
                    }
                    Outcome::Failed(failure) => {
                        let delay = next_delay(retry);
                        retry = Some(delay);
                        self.runner.note(&format!("{}; trying again in {} s", failure.message, delay.as_secs()));
                        self.report(provision, SetupPhase::Failed, Some(failure));
                    }
                }
            }

            tokio::select! {
                () = self.replaced(provision) => return,
                () = sleep(retry.unwrap_or_default()), if retry.is_some() => {}
            }
        }
    }

    async fn attempt(&self, provision: &Provision) -> Outcome {
        let result = tokio::select! {
            result = steps::run(&self.host.paths, &self.runner, provision) => Some(result),
            () = self.replaced(provision) => None,
        };
        match result {
            Some(Ok(())) => Outcome::Succeeded,
            Some(Err(error)) => Outcome::Failed(error.into()),
            None => {
                self.runner.stop("stopping, because the sources or the setup have changed").await;
                Outcome::Replaced
            }
        }
    }

    /// Tells the operator, unless the report is about something that is no longer wanted.
    fn report(&self, provision: &Provision, phase: SetupPhase, failure: Option<Failure>) {
        if self.is_wanted(provision) {
            self.host.report_setup(SetupReport { revision: provision.revision.clone(), phase, failure });
        }
    }
}

fn next_delay(last: Option<Duration>) -> Duration {
    match last {
        Some(last) => (last * 2).min(SLOWEST_RETRY),
        None => FIRST_RETRY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_slow_down_to_a_limit() {
        let delays = std::iter::successors(Some(next_delay(None)), |last| Some(next_delay(Some(*last))));

        let seconds: Vec<u64> = delays.take(8).map(|delay| delay.as_secs()).collect();
        assert_eq!(seconds, [5, 10, 20, 40, 80, 160, 300, 300]);
    }
}
