//! The commands that have an id, while they run and for a while after, so that a repeated call can join one.
//!
//! An id that is not here may still be in the ledger on the volume.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_protocol::{ApiError, limits};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::capture::Finished;

/// How long an answer is kept.
const KEPT_FOR: Duration = Duration::from_secs(300);
/// What the kept answers may hold together, beside the latest.
const KEPT_BYTES: usize = 8 * 1024 * 1024;

pub type Outcome = Result<Arc<Finished>, ApiError>;

#[derive(Default)]
pub struct Ids(Mutex<State>);

#[derive(Default)]
struct State {
    commands: HashMap<String, Handle>,
    /// Those that have ended, oldest first.
    kept: VecDeque<Kept>,
    is_expiring: bool,
}

struct Kept {
    id: String,
    bytes: usize,
    until: Instant,
}

/// One command, for each call that waits for it.
#[derive(Clone)]
pub struct Handle {
    /// Stands for what the command runs.
    digest: u64,
    pub cancel: CancellationToken,
    outcome: watch::Sender<Option<Outcome>>,
}

pub enum Claim {
    /// The caller must run it, and then call [`Ids::finish`].
    New(Handle),
    Joined(Handle),
}

impl Handle {
    pub async fn outcome(&self) -> Outcome {
        let mut receiver = self.outcome.subscribe();
        let outcome = receiver.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(ApiError::internal("the command has no outcome")))
    }
}

impl Ids {
    pub fn claim(&self, id: &str, digest: u64) -> Result<Claim, ApiError> {
        let mut state = self.0.lock();
        match state.commands.get(id) {
            Some(first) if first.digest == digest => Ok(Claim::Joined(first.clone())),
            Some(_) => Err(ApiError::conflict(format!("the id {id:?} belongs to another command; nothing was run"))),
            None => {
                let handle = Handle { digest, cancel: CancellationToken::new(), outcome: watch::Sender::new(None) };
                state.commands.insert(id.into(), handle.clone());
                Ok(Claim::New(handle))
            }
        }
    }

    pub fn get(&self, id: &str) -> Option<Handle> {
        self.0.lock().commands.get(id).cloned()
    }

    /// Tells all who wait. An error frees the id.
    pub fn finish(self: &Arc<Self>, id: String, outcome: Outcome) {
        let mut state = self.0.lock();
        if let Some(handle) = state.commands.get(&id) {
            handle.outcome.send_replace(Some(outcome.clone()));
        }
        let Ok(finished) = outcome else {
            state.commands.remove(&id);
            return;
        };

        let mut bytes: usize = state.kept.iter().map(|kept| kept.bytes).sum();
        while bytes > KEPT_BYTES || state.kept.len() >= limits::RUN_IDS {
            bytes -= state.drop_oldest();
        }
        state.kept.push_back(Kept { id, bytes: finished.capture.size(), until: Instant::now() + KEPT_FOR });

        if !std::mem::replace(&mut state.is_expiring, true) {
            tokio::spawn(self.clone().expire());
        }
    }

    /// Gives up the kept answers, for a command that needs their memory.
    pub fn make_room(&self) {
        let mut state = self.0.lock();
        while !state.kept.is_empty() {
            state.drop_oldest();
        }
    }

    /// Runs only while something is kept, so that an idle sidecar has no timer.
    async fn expire(self: Arc<Self>) {
        while let Some(next) = self.drop_expired() {
            sleep_until(next).await;
        }
    }

    /// Returns when the next one expires.
    fn drop_expired(&self) -> Option<Instant> {
        let mut state = self.0.lock();
        while state.kept.front().is_some_and(|oldest| oldest.until <= Instant::now()) {
            state.drop_oldest();
        }
        state.is_expiring = !state.kept.is_empty();
        state.kept.front().map(|oldest| oldest.until)
    }
}

impl State {
    /// Returns its size.
    fn drop_oldest(&mut self) -> usize {
        let Some(oldest) = self.kept.pop_front() else { return 0 };
        self.commands.remove(&oldest.id);
        oldest.bytes
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::command::STDOUT;

    use super::*;
    use crate::budget::Budget;
    use crate::command::capture::{Capture, Memory};

    fn run(ids: &Arc<Ids>, id: &str, bytes: usize) {
        let mut capture = Capture::new(&Memory::new(Budget::default()), bytes);
        capture.push(STDOUT, &vec![0; bytes], || {});

        assert!(matches!(ids.claim(id, 1), Ok(Claim::New(_))));
        ids.finish(
            id.into(),
            Ok(Arc::new(Finished { exit: Default::default(), capture, encoding: Default::default() })),
        );
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_is_kept_until_its_time_or_its_room_is_up() {
        let ids = Arc::<Ids>::default();
        run(&ids, "large", KEPT_BYTES + 1);
        assert!(matches!(ids.claim("large", 1), Ok(Claim::Joined(_))));
        assert!(ids.claim("large", 2).is_err_and(|error| error.code == 409));

        run(&ids, "small", 1);
        assert!(ids.get("large").is_none());

        tokio::time::sleep(KEPT_FOR - Duration::from_secs(1)).await;
        assert!(ids.get("small").is_some());
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert!(ids.get("small").is_none());
    }
}
