//! Finds the files that a turn only brought into view or took out of it, as by changing what git ignores.
//!
//! In the turn's diff they look made or deleted. An undo must not take them so, and gets trees of its own that hold
//! them at both ends.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use ptyard_records::TreePair;

use super::error::Error;
use super::reversal::Steps;
use super::store::Store;
use super::survey::{Found, Inspector, LeftOut};
use super::{diff, git};
use crate::disk;

#[derive(Default)]
pub struct Visibility {
    /// New in the diff, but older than the turn.
    pub revealed: Vec<Vec<u8>>,
    /// Deleted in the diff, but still there.
    pub hidden: Vec<Vec<u8>>,
    /// Absent if the turn's own trees will do.
    pub undo_trees: Option<TreePair>,
}

/// It must follow the closing checkpoint at once. `left_out` is what the opening one could not hold.
pub async fn examine(
    store: &mut Store,
    trees: &TreePair,
    began_ms: i64,
    left_out: &[LeftOut],
) -> Result<Visibility, Error> {
    if trees.before == trees.after {
        return Ok(Visibility::default());
    }
    let changes = diff::paths(&store.host, &trees.before, &trees.after).await?;
    let added = changes.iter().filter(|(_, change)| change.old.is_none()).map(|(path, _)| path.clone()).collect();
    let deleted = changes.iter().filter(|(_, change)| change.new.is_none()).map(|(path, _)| path.clone()).collect();

    let workspace = store.host.paths.workspace.clone();
    let mut revealed = disk::run(move || born_before(&workspace, added, began_ms)).await;
    let workspace = store.host.paths.workspace.clone();
    let (hidden, hidden_bytes) = disk::run(move || still_there(&workspace, deleted)).await;

    // A file that was moved is as old as ever, and yet its place is the turn's doing.
    if !revealed.is_empty() {
        let renamed = diff::renamed(&store.host, trees).await?;
        let renamed: BTreeSet<&[u8]> = git::items(&renamed).collect();
        let displaced: BTreeSet<_> = changes.values().filter_map(|change| Some(&change.old.as_ref()?.id)).collect();
        let is_displaced = |path: &Vec<u8>| changes[path].new.as_ref().is_some_and(|blob| displaced.contains(&blob.id));
        revealed.retain(|path| !renamed.contains(path.as_slice()) && !is_displaced(path));
    }
    let is_added = |path: &&Vec<u8>| changes.get(*path).is_some_and(|change| change.old.is_none());
    revealed.extend(left_out.iter().map(|file| &file.path).filter(is_added).cloned());
    revealed.sort();
    revealed.dedup();

    let mut undo_trees = trees.clone();
    if !revealed.is_empty() {
        let steps: Steps = revealed.iter().map(|path| (path.clone(), changes[path].new.clone())).collect();
        undo_trees.before = store.tree_with_steps(&trees.before, &steps).await?;
    }
    // With no room for them, an undo takes their changes for later ones, and refuses.
    if !hidden.is_empty() && store.has_room(hidden_bytes).await? {
        store.reserve(hidden_bytes).await?;
        undo_trees.after = store.tree_with_files(&trees.after, &hidden).await?;
    }
    Ok(Visibility { revealed, hidden, undo_trees: (undo_trees != *trees).then_some(undo_trees) })
}

/// Where the file system keeps no birth times, the time of the last change stands in.
fn born_before(workspace: &Path, mut paths: Vec<Vec<u8>>, time_ms: i64) -> Vec<Vec<u8>> {
    let time = UNIX_EPOCH + Duration::from_millis(time_ms.try_into().unwrap_or_default());
    paths.retain(|path| {
        let metadata = fs::symlink_metadata(workspace.join(OsStr::from_bytes(path)));
        metadata.and_then(|metadata| metadata.created().or_else(|_| metadata.modified())).is_ok_and(|born| born < time)
    });
    paths
}

/// Those that a checkpoint could hold, and the room that they would need.
fn still_there(workspace: &Path, paths: Vec<Vec<u8>>) -> (Vec<Vec<u8>>, u64) {
    let mut inspector = Inspector::new(workspace);
    let mut present = Vec::new();
    let mut total = 0;
    for path in paths {
        if let Found::File { bytes } = inspector.inspect(&path) {
            present.push(path);
            total += bytes;
        }
    }
    (present, total)
}
