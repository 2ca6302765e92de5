//! The one [`Checkpoints`] of a sidecar: which turns are running, and the order in which calls get the store.
//!
//! Whatever writes does so in a task of its own, so a caller that gives up leaves nothing half done.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ptyard_protocol::ApiError;
use ptyard_protocol::checkpoint::{CheckpointList, TIMEOUT, TurnChanges, Undo};
use ptyard_records::{CheckpointRecord, TreePair, TurnRecord};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::error::Error;
use super::notice::{self, Other};
use super::reversal::Steps;
use super::store::Store;
use super::turn::{self, Progress};
use super::{records, retention, snapshot, summary, undo};
use crate::host::Host;
use crate::ids::new_id;

/// The part of [`TIMEOUT`] that is left for writing the record.
const SAVE_TIME: Duration = Duration::from_secs(2);
/// How many patches are sent at a time. More wait.
const PATCHES: usize = 4;

/// Whether a read tries again a closing checkpoint that has failed. The list does not: the archive asks for it often.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    Nothing,
    FailedEnd,
}

pub struct Checkpoints {
    pub(super) host: Arc<Host>,
    pub(super) patches: Arc<Semaphore>,
    store: tokio::sync::Mutex<Store>,
    /// By the conversation's UID. It changes only while the store is held.
    running: Mutex<HashMap<String, Progress>>,
}

impl Checkpoints {
    /// Once the workspace's settings have come, it closes the turns that the last boot left open.
    pub fn new(host: Arc<Host>) -> Arc<Self> {
        let checkpoints = Arc::new(Self {
            patches: Arc::new(Semaphore::new(PATCHES)),
            store: Store::new(host.clone()).into(),
            running: Mutex::default(),
            host,
        });
        tokio::spawn(checkpoints.clone().recover());
        checkpoints
    }

    /// Takes the checkpoint before a turn, and returns a notice for the history if there is any.
    pub async fn begin_turn(self: &Arc<Self>, uid: &str, turn_id: &str) -> Option<String> {
        let work = self.clone().begin(uid.into(), turn_id.into(), deadline());
        for_history(in_task(work).await)
    }

    /// The same after it. It does nothing for a turn that has not begun.
    pub async fn end_turn(self: &Arc<Self>, uid: &str, turn_id: &str) -> Option<String> {
        let work = self.clone().end(uid.into(), turn_id.into(), deadline());
        for_history(in_task(work).await)
    }

    /// Removes a deleted conversation's checkpoints.
    pub async fn forget(&self, uid: &str) {
        let mut store = self.store.lock().await;
        self.running.lock().remove(uid);

        if let Err(error) = snapshot::within(deadline(), retention::forget(&mut store, uid)).await {
            eprintln!("cannot remove a deleted conversation's checkpoints: {error}");
        }
    }

    /// The conversation's record, and what callers see of it.
    pub(super) async fn read(
        self: &Arc<Self>,
        uid: &str,
        retry: Retry,
    ) -> Result<(CheckpointRecord, CheckpointList), Error> {
        let mut record = records::load(&self.host, uid).await?;
        let is_due = |turn: &TurnRecord| turn.delay.is_none() || retry == Retry::FailedEnd;
        if record.open_turn().is_some_and(is_due) && !self.is_running(uid) {
            // The list says so if the turn stays open.
            let _ = in_task(self.clone().close_lost(uid.into())).await;
            record = records::load(&self.host, uid).await?;
        }

        let list = summary::list(&record, self.is_running(uid));
        Ok((record, list))
    }

    pub(super) async fn undo(self: Arc<Self>, uid: String, request: Undo) -> Result<TurnChanges, ApiError> {
        let task = tokio::spawn(async move {
            let _awake = self.host.hold();
            let mut store = timeout(TIMEOUT, self.store.lock()).await.map_err(|_| Error::TimedOut)?;
            let undone = self.undo_with(&mut store, &uid, request).await;

            // This counts what the undo has added, and clears what a failed one has left.
            store.close();
            self.host.announce();
            undone
        });
        let turn = task.await.map_err(|error| ApiError::internal(error.to_string()))??;
        Ok(summary::turn(&turn, false))
    }

    /// After the wind-down no turn runs, even if its end was never reported.
    fn is_running(&self, uid: &str) -> bool {
        self.running.lock().contains_key(uid) && !self.host.usage().wound_down
    }

    async fn recover(self: Arc<Self>) {
        self.host.until(|| self.host.is_configured().then_some(())).await;
        for uid in records::uids(&self.host).await {
            if let Err(error) = self.clone().close_lost(uid).await {
                eprintln!("cannot record the end of a lost turn: {error}");
            }
        }
    }

    async fn close_lost(self: Arc<Self>, uid: String) -> Result<(), Error> {
        let mut store = self.store.lock().await;
        if !self.is_running(&uid) {
            turn::close(&mut store, &uid, None, deadline()).await?;
        }
        Ok(())
    }

    async fn begin(self: Arc<Self>, uid: String, id: String, deadline: Instant) -> Result<Vec<String>, Error> {
        let mut store = self.store.lock().await;
        self.running.lock().remove(&uid);

        // It counts as running even with no checkpoint, since it changes files all the same.
        let mut progress = Progress::new(&self.host, &id);
        if self.tell_running(Other::Turn) {
            progress.others.insert(Other::Turn);
        }
        self.running.lock().insert(uid.clone(), progress);

        let before = snapshot::take(&mut store, deadline).await;
        turn::close_with(&mut store, &uid, None, before.as_ref()).await?;
        let mut record = records::load(&self.host, &uid).await?;
        let turn = turn::next(&record, &id, before.as_ref());
        if let Ok(before) = before
            && let Some(progress) = self.running.lock().get_mut(&uid)
        {
            progress.left_out = before.left_out;
        }

        // A cause that lasts, such as an image with no git, is in the history once.
        let is_repeated = record.turns.last().is_some_and(|last| last.notices == turn.notices);
        let notices = if is_repeated { Vec::new() } else { turn.notices.clone() };
        record.turns.push(turn);
        records::save(&self.host, &uid, &mut record).await?;
        Ok(notices)
    }

    async fn end(self: Arc<Self>, uid: String, id: String, deadline: Instant) -> Result<Vec<String>, Error> {
        let mut store = self.store.lock().await;
        let progress = self.running.lock().get(&uid).filter(|progress| progress.id == id).cloned();
        let Some(progress) = progress else { return Ok(Vec::new()) };

        let closed = turn::close(&mut store, &uid, Some(&progress), deadline).await;
        self.running.lock().remove(&uid);
        let own = closed?.filter(|turn| turn.id == id);
        Ok(own.map(|turn| summary::turn(&turn, false).notices).unwrap_or_default())
    }

    /// Returns whether any turn is running.
    fn tell_running(&self, other: Other) -> bool {
        let mut running = self.running.lock();
        for progress in running.values_mut() {
            progress.others.insert(other);
        }
        !running.is_empty()
    }

    async fn undo_with(&self, store: &mut Store, uid: &str, request: Undo) -> Result<TurnRecord, ApiError> {
        let id = request.id.unwrap_or_else(new_id);
        let is_running = self.is_running(uid);
        if !is_running {
            turn::close(store, uid, None, deadline()).await?;
        }

        let record = records::load(&self.host, uid).await?;
        if let Some(earlier) = record.turns.iter().find(|turn| turn.undoes.is_some() && turn.id == id) {
            return outcome(earlier.clone());
        }
        if is_running {
            return Err(ApiError::conflict("a turn of this conversation is running; wait for it, or cancel it"));
        }
        let number = summary::to_undo(&record, request.turn)?;

        let mut progress = Progress::new(&self.host, &id);
        let before = snapshot::take(store, deadline()).await?;
        turn::close_with(store, uid, None, Ok(&before)).await?;
        // Read again, since the checkpoint may have dropped old turns.
        let mut record = records::load(&self.host, uid).await?;
        let trees = summary::trees(&record, &summary::list(&record, false), Some(number))?;
        let undo_trees = record.turn(number).and_then(|turn| turn.undo_trees.as_ref());
        let steps = plan(store, number, undo_trees.unwrap_or(&trees)).await?;

        let entry = TurnRecord { undoes: Some(number), ..turn::next(&record, &id, Ok(&before)) };
        record.turns.push(entry);
        records::save(&self.host, uid, &mut record).await?;
        progress.left_out = before.left_out;
        if self.tell_running(Other::Undo) {
            progress.others.insert(Other::Turn);
        }

        if let Err(error) = snapshot::within(deadline(), undo::apply(store, steps)).await {
            store.close();
            if let Some(entry) = record.turns.last_mut() {
                entry.failure = Some(error.to_string());
            }
            records::save(&self.host, uid, &mut record).await.map_err(|_| error)?;
        }
        let closed = turn::close(store, uid, Some(&progress), deadline()).await?;
        outcome(closed.ok_or_else(|| ApiError::internal("the undo's record has gone"))?)
    }
}

async fn plan(store: &mut Store, number: u32, trees: &TreePair) -> Result<Steps, ApiError> {
    let plan = snapshot::within(deadline(), undo::plan(store, trees)).await?;
    if !plan.conflicts.is_empty() {
        let names = notice::names(&plan.conflicts);
        return Err(ApiError::conflict(format!(
            "later changes conflict with turn {number} in {names}; nothing was undone"
        )));
    }
    if plan.steps.is_empty() {
        return Err(ApiError::conflict(format!(
            "the files hold no change of turn {number}, so there is nothing to undo"
        )));
    }
    Ok(plan.steps)
}

fn outcome(undo: TurnRecord) -> Result<TurnRecord, ApiError> {
    match &undo.failure {
        None => Ok(undo),
        Some(cause) => {
            Err(ApiError::internal(format!("the undo failed: {cause}; turn {} shows what it changed", undo.number)))
        }
    }
}

fn deadline() -> Instant {
    Instant::now() + TIMEOUT - SAVE_TIME
}

async fn in_task<T: Send + 'static>(work: impl Future<Output = Result<T, Error>> + Send + 'static) -> Result<T, Error> {
    match timeout(TIMEOUT, tokio::spawn(work)).await {
        Ok(joined) => joined.map_err(std::io::Error::from)?,
        Err(_) => Err(Error::TimedOut),
    }
}

fn for_history(notices: Result<Vec<String>, Error>) -> Option<String> {
    let notices = notices.unwrap_or_else(|error| vec![format!("a checkpoint was not completed: {error}")]);
    (!notices.is_empty()).then(|| format!("For diff and undo of this turn: {}.", notices.join("; ")))
}
