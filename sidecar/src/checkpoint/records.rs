//! Reads and writes each conversation's [`CheckpointRecord`]. Only the holder of the store may write.

use std::fs;
use std::path::PathBuf;

use ptyard_protocol::checkpoint::TURNS;
use ptyard_records::{CheckpointRecord, Document, Total, layout};

use super::diff;
use super::error::Error;
use crate::disk::{self, blocking};
use crate::host::Host;

fn folder(host: &Host, uid: &str) -> PathBuf {
    layout::checkpoints(&host.paths.state).join(uid)
}

/// A damaged record is reported and counts as empty, so that later turns get checkpoints again.
pub async fn load(host: &Host, uid: &str) -> Result<CheckpointRecord, Error> {
    let folder = folder(host, uid);
    let path = CheckpointRecord::path(&folder);

    match blocking(move || CheckpointRecord::load(&folder)).await {
        Err(error) if error.is_not_found() => Ok(CheckpointRecord::default()),
        Err(ptyard_records::Error::Json(error)) => {
            host.record_damaged(&path, error);
            Ok(CheckpointRecord::default())
        }
        loaded => Ok(loaded?),
    }
}

/// The conversations that have a record.
pub async fn uids(host: &Host) -> Vec<String> {
    let parent = layout::checkpoints(&host.paths.state);
    disk::run(move || layout::uids(&parent)).await
}

pub async fn load_all(host: &Host) -> Result<Vec<(String, CheckpointRecord)>, Error> {
    let mut all = Vec::new();
    for uid in uids(host).await {
        let record = load(host, &uid).await?;
        all.push((uid, record));
    }
    Ok(all)
}

/// It first drops the turns beyond the limit, and brings the total up to date.
pub async fn save(host: &Host, uid: &str, record: &mut CheckpointRecord) -> Result<(), Error> {
    while record.turns.len() > TURNS {
        record.drop_oldest();
    }
    record.total = total(host, record).await;

    let folder = folder(host, uid);
    let path = CheckpointRecord::path(&folder);
    let saved = record.clone();
    blocking(move || saved.save(&folder)).await?;
    host.record_mended(&path);
    Ok(())
}

/// Absent if git cannot say, which is no reason to lose the turn. Nothing is counted while a turn waits to begin.
async fn total(host: &Host, record: &CheckpointRecord) -> Option<Total> {
    let trees = record.trees()?;
    if let Some(total) = &record.total
        && total.trees == trees
    {
        return Some(total.clone());
    }

    if record.turns.last().is_some_and(|turn| turn.open) {
        return None;
    }

    let same_turn = record.turns.iter().find(|turn| turn.trees().as_ref() == Some(&trees));
    let changes = match same_turn {
        Some(turn) => turn.changes?,
        None => diff::changes(host, &trees).await.ok()??,
    };
    Some(Total { trees, changes })
}

/// Returns whether there was one.
pub async fn remove(host: &Host, uid: &str) -> Result<bool, Error> {
    let folder = folder(host, uid);
    host.record_mended(&folder);
    blocking(move || {
        let exists = folder.try_exists()?;
        if exists {
            fs::remove_dir_all(folder)?;
        }
        Ok(exists)
    })
    .await
}
