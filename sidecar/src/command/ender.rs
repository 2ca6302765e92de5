//! Ends commands' process trees in batches.
//!
//! Ending a tree reads all of `/proc` again and again, on the thread that also echoes keystrokes. A gateway that goes can
//! cancel every command at once, and a batch takes one look for all.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::process::{DEFAULT_GRACE, Tree};

/// The least time between the starts of two batches.
const BATCH_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct Ender(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The batch that has not started yet.
    trees: Vec<Tree>,
    ended: CancellationToken,
    last_start: Option<Instant>,
}

impl Ender {
    /// Returns once the tree's whole batch has ended.
    pub async fn end(&self, tree: Tree) {
        let ended = {
            let mut state = self.0.lock();
            if state.trees.is_empty() {
                let start = state.last_start.map(|last| last + BATCH_INTERVAL);
                tokio::spawn(self.clone().end_batch(start));
            }
            state.trees.push(tree);
            state.ended.clone()
        };
        ended.cancelled().await;
    }

    async fn end_batch(self, start: Option<Instant>) {
        if let Some(start) = start {
            sleep_until(start).await;
        }

        let next = State { last_start: Some(Instant::now()), ..State::default() };
        let batch = std::mem::replace(&mut *self.0.lock(), next);
        Tree::from_iter(batch.trees).end(DEFAULT_GRACE).await;
        batch.ended.cancel();
    }
}
