//! Keeps the store within its limit, by dropping the oldest turns of all conversations, and the records true to it.

use std::collections::BTreeSet;

use ptyard_records::{CheckpointRecord, ObjectId, TurnRecord};

use super::error::Error;
use super::store::Store;
use super::{notice, records};

/// Each round of pruning drops one in so many of the turns, since a round reads the whole store.
const SHARE: usize = 4;

/// Makes sure that `bytes` more fit, and counts them. A full volume drops nothing: that is when undo is wanted.
pub async fn make_room(store: &mut Store, bytes: u64, limit: u64) -> Result<(), Error> {
    let full = Error::StoreFull { mib: limit >> 20 };
    let Some(allowed) = limit.checked_sub(bytes) else { return Err(full) };
    if store.size() > allowed {
        store.measure().await?;
    }

    if store.size() > allowed {
        // Dropping turns would not help.
        if store.indexed_size().await? > allowed {
            return Err(full);
        }

        let mut all = load_whole(store).await?;
        store.prune(&trees(&all)).await?;
        while store.size() > allowed {
            let changed = drop_oldest(&mut all);
            if changed.is_empty() {
                return Err(full);
            }
            for position in changed {
                let (uid, record) = &mut all[position];
                records::save(&store.host, uid, record).await?;
            }
            store.prune(&trees(&all)).await?;
        }
    }
    store.reserve(bytes).await
}

/// Removes a conversation's record, and the files that only its checkpoints held.
pub async fn forget(store: &mut Store, uid: &str) -> Result<(), Error> {
    if !records::remove(&store.host, uid).await? {
        return Ok(());
    }

    if records::uids(&store.host).await.is_empty() {
        return store.delete().await;
    }
    store.open().await?;
    let all = load_whole(store).await?;
    store.prune(&trees(&all)).await
}

/// Every record, after the turns whose objects the store has lost have been marked so. git prunes nothing while a tree
/// that it is to keep has gaps.
pub async fn load_whole(store: &mut Store) -> Result<Vec<(String, CheckpointRecord)>, Error> {
    let mut all = records::load_all(&store.host).await?;
    let kept = trees(&all);

    if !kept.is_empty() && !store.has_all(&kept).await? {
        for (uid, record) in &mut all {
            for turn in record.turns.iter_mut().filter(|turn| turn.before.is_some()) {
                if !store.has_all(turn.kept_trees()).await? {
                    turn.before = None;
                    turn.after = None;
                    turn.undo_trees = None;
                    turn.notices.push(notice::DAMAGED.into());
                }
            }
            records::save(&store.host, uid, record).await?;
        }
    }
    store.may_have_gaps = false;
    Ok(all)
}

fn trees(all: &[(String, CheckpointRecord)]) -> BTreeSet<ObjectId> {
    let turns = all.iter().flat_map(|(_, record)| &record.turns);
    turns.flat_map(TurnRecord::kept_trees).cloned().collect()
}

/// Drops the oldest share of the turns that have ended, and returns the positions of the records that lost some.
fn drop_oldest(all: &mut [(String, CheckpointRecord)]) -> BTreeSet<usize> {
    let count: usize = all.iter().map(|(_, record)| record.turns.len()).sum();

    let mut changed = BTreeSet::new();
    for _ in 0..count.div_ceil(SHARE) {
        let firsts =
            all.iter().enumerate().filter_map(|(position, (_, record))| Some((position, record.turns.first()?)));
        let oldest = firsts.filter(|(_, turn)| !turn.open).min_by_key(|(_, turn)| turn.began_ms);
        let Some((position, _)) = oldest else { break };
        all[position].1.drop_oldest();
        changed.insert(position);
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conversation(times: &[i64], is_running: bool) -> (String, CheckpointRecord) {
        let turn = |&began_ms| TurnRecord { began_ms, ..TurnRecord::default() };
        let mut turns: Vec<TurnRecord> = times.iter().map(turn).collect();
        turns.last_mut().unwrap().open = is_running;
        (String::new(), CheckpointRecord { turns, ..CheckpointRecord::default() })
    }

    #[test]
    fn the_oldest_turns_of_any_conversation_go_first_and_a_running_one_never() {
        let mut all = [conversation(&[1], true), conversation(&[2, 5], false), conversation(&[3, 4], false)];

        assert_eq!(drop_oldest(&mut all), [1, 2].into());
        assert_eq!(drop_oldest(&mut all), [2].into());
        assert_eq!(drop_oldest(&mut all), [1].into());
        assert_eq!(drop_oldest(&mut all), [].into());
        assert_eq!(all[0].1.turns.len(), 1);
    }
}
