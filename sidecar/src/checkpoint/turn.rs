//! Opens and closes a turn or an undo in its conversation's record, with a checkpoint at each end.

use std::collections::BTreeSet;

use ptyard_protocol::checkpoint::TIMEOUT;
use ptyard_records::{CheckpointRecord, TreePair, TurnRecord};
use tokio::time::Instant;

use super::error::Error;
use super::notice::{self, Other};
use super::snapshot::{self, Snapshot};
use super::store::Store;
use super::survey::LeftOut;
use super::{diff, records, visibility};
use crate::clock::now_ms;
use crate::host::Host;
use crate::outside_work::WorkMark;

/// What only memory knows of an open turn. A turn that has none is closed late.
#[derive(Clone)]
pub struct Progress {
    pub id: String,
    pub work: WorkMark,
    /// The turns and undos of other conversations since it began.
    pub others: BTreeSet<Other>,
    /// As of its first checkpoint.
    pub left_out: Vec<LeftOut>,
}

impl Progress {
    pub fn new(host: &Host, id: &str) -> Self {
        Self { id: id.into(), work: host.outside_work.mark(), others: BTreeSet::new(), left_out: Vec::new() }
    }
}

/// The record's next entry. Without a checkpoint to begin from, it is closed already.
pub fn next(record: &CheckpointRecord, id: &str, before: Result<&Snapshot, &Error>) -> TurnRecord {
    let turn = TurnRecord { number: record.next_number(), id: id.into(), ..TurnRecord::default() };
    match before {
        Ok(before) => TurnRecord { began_ms: before.began_ms, open: true, before: Some(before.tree.clone()), ..turn },
        Err(error) => TurnRecord { began_ms: now_ms(), notices: vec![notice::no_checkpoint(error)], ..turn },
    }
}

/// Takes a checkpoint and closes the conversation's open turn with it, if there is such a turn.
pub async fn close(
    store: &mut Store,
    uid: &str,
    progress: Option<&Progress>,
    deadline: Instant,
) -> Result<Option<TurnRecord>, Error> {
    if records::load(&store.host, uid).await?.open_turn().is_none() {
        return Ok(None);
    }
    let after = snapshot::take(store, deadline).await;
    close_with(store, uid, progress, after.as_ref()).await
}

/// Returns the turn that was open. With no checkpoint it stays so, since its changes may be wanted back all the more.
pub async fn close_with(
    store: &mut Store,
    uid: &str,
    progress: Option<&Progress>,
    after: Result<&Snapshot, &Error>,
) -> Result<Option<TurnRecord>, Error> {
    let mut record = records::load(&store.host, uid).await?;
    let Some(turn) = record.turns.iter_mut().find(|turn| turn.open) else { return Ok(None) };
    let progress = progress.filter(|progress| progress.id == turn.id);
    if turn.undoes.is_some() && progress.is_none() && turn.delay.is_none() {
        turn.failure.get_or_insert_with(|| "it was interrupted".into());
    }

    turn.open = after.is_err();
    turn.delay = after.err().map(Error::to_string);
    if let Ok(after) = after
        && let Err(error) = complete(store, turn, after, progress).await
    {
        store.may_have_gaps = true;
        turn.notices.push(format!("its checkpoints could not be compared: {error}"));
    }

    let turn = turn.clone();
    records::save(&store.host, uid, &mut record).await?;
    Ok(Some(turn))
}

async fn complete(
    store: &mut Store,
    turn: &mut TurnRecord,
    after: &Snapshot,
    progress: Option<&Progress>,
) -> Result<(), Error> {
    let Some(before) = turn.before.clone() else { return Ok(()) };
    let trees = TreePair { before, after: after.tree.clone() };
    turn.after = Some(after.tree.clone());
    turn.checkpoint_micros = Some(after.took.as_micros() as u64);

    if trees.before != trees.after {
        turn.notices.extend(match progress {
            Some(progress) => overlap(&store.host, progress),
            None => Some(notice::LATE.into()),
        });
    }
    let left_out = progress.map_or(&[][..], |progress| &progress.left_out);
    let unrecorded = changed_paths(left_out, &after.left_out);
    if !unrecorded.is_empty() {
        turn.notices.push(notice::left_out(&unrecorded));
    }

    let examined = visibility::examine(store, &trees, turn.began_ms, left_out);
    let visibility = snapshot::within(Instant::now() + TIMEOUT, examined).await?;
    if !visibility.revealed.is_empty() {
        turn.notices.push(notice::revealed(&visibility.revealed));
    }
    if !visibility.hidden.is_empty() {
        turn.notices.push(notice::hidden(&visibility.hidden));
    }
    turn.undo_trees = visibility.undo_trees;

    turn.changes = diff::changes(&store.host, &trees).await?;
    Ok(())
}

fn overlap(host: &Host, progress: &Progress) -> Option<String> {
    let outside = host.outside_work.since(progress.work).into_iter().map(Other::from);
    notice::overlap(progress.others.iter().copied().chain(outside))
}

/// The files that are not in both lists, or not the same in both.
fn changed_paths<'a>(before: &'a [LeftOut], after: &'a [LeftOut]) -> Vec<&'a [u8]> {
    let gone = before.iter().filter(|file| !after.contains(file));
    let new = after.iter().filter(|file| !before.contains(file));
    let paths: BTreeSet<&[u8]> = gone.chain(new).map(|file| file.path.as_slice()).collect();
    paths.into_iter().collect()
}
