//! Opens and closes a turn or an undo in its conversation's record, with a checkpoint at each end.

use std::collections::BTreeSet;

use ptyard_records::{CheckpointRecord, TreePair, TurnRecord};
use tokio::time::Instant;

use super::error::Error;
use super::notice::{self, Other};
use super::snapshot::{self, Snapshot};
use super::store::Store;
use super::survey::LeftOut;
use super::{diff, records};
use crate::clock::now_ms;
use crate::host::Host;
use crate::outside_work::WorkMark;

/// What only memory knows of an open turn. A turn that has none was lost.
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
    let turn = TurnRecord { number: record.next_number(), id: id.into(), began_ms: now_ms(), ..TurnRecord::default() };
    match before {
        Ok(snapshot) => TurnRecord { open: true, before: Some(snapshot.tree.clone()), ..turn },
        Err(error) => TurnRecord { notices: vec![notice::no_checkpoint(error)], ..turn },
    }
}

/// Closes the conversation's open turn, if it has one, and returns it.
pub async fn close(
    store: &mut Store,
    uid: &str,
    progress: Option<&Progress>,
    deadline: Instant,
) -> Result<Option<TurnRecord>, Error> {
    let host = store.host.clone();
    if !records::load(&host, uid).await?.has_open_turn() {
        return Ok(None);
    }
    let after = snapshot::take(store, deadline).await;

    // Read again, since the checkpoint may have dropped old turns.
    let mut record = records::load(&host, uid).await?;
    let Some(turn) = record.turns.last_mut().filter(|turn| turn.open) else { return Ok(None) };
    turn.open = false;
    if turn.undoes.is_some() && progress.is_none() {
        turn.failure.get_or_insert_with(|| "it was interrupted".into());
    }
    let completed = match after {
        Ok(after) => complete(&host, turn, after, progress).await,
        Err(error) => Err(error),
    };
    if let Err(error) = completed {
        turn.before = None;
        turn.notices.push(notice::no_checkpoint(&error));
    }

    let turn = turn.clone();
    records::save(&host, uid, &mut record).await?;
    Ok(Some(turn))
}

async fn complete(
    host: &Host,
    turn: &mut TurnRecord,
    after: Snapshot,
    progress: Option<&Progress>,
) -> Result<(), Error> {
    let Some(before) = turn.before.clone() else { return Ok(()) };
    let changes = diff::changes(host, &TreePair { before, after: after.tree.clone() }).await?;

    if changes.is_none_or(|changes| changes.files > 0) {
        turn.notices.extend(match progress {
            Some(progress) => overlap(host, progress),
            None => Some(notice::LOST.into()),
        });
        if !after.newly_ignored.is_empty() {
            turn.notices.push(notice::newly_ignored(&after.newly_ignored));
        }
    }
    let unrecorded = changed_paths(progress.map_or(&[], |progress| &progress.left_out), &after.left_out);
    if !unrecorded.is_empty() {
        turn.notices.push(notice::left_out(&unrecorded));
    }

    turn.changes = changes;
    turn.checkpoint_micros = Some(after.took.as_micros() as u64);
    turn.after = Some(after.tree);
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
