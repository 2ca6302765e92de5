//! Takes one checkpoint: brings the store's index up to date with the workspace, and writes it as a tree.

use std::time::Duration;

use ptyard_records::ObjectId;
use tokio::time::{Instant, timeout_at};

use super::error::Error;
use super::listing::{self, Directories};
use super::retention;
use super::store::Store;
use super::survey::{LeftOut, Survey, Update};
use crate::clock::now_ms;
use crate::{disk, sys};

pub struct Snapshot {
    pub tree: ObjectId,
    pub left_out: Vec<LeftOut>,
    /// From before it looked at any file.
    pub began_ms: i64,
    pub took: Duration,
}

pub async fn take(store: &mut Store, deadline: Instant) -> Result<Snapshot, Error> {
    let taken = within(deadline, take_with_retries(store)).await;
    if matches!(taken, Err(Error::TimedOut | Error::Git { .. } | Error::Io(_))) {
        store.close();
    }
    sys::release_memory();
    taken
}

/// Work that ends after the deadline fails too, since a turn may have gone on without it.
pub async fn within<T>(deadline: Instant, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    match timeout_at(deadline, work).await {
        Ok(result) if Instant::now() <= deadline => result,
        _ => Err(Error::TimedOut),
    }
}

/// git fails if a file changes its kind or shrinks while it is read, which a second try gets past. The third is for a
/// damaged index.
async fn take_with_retries(store: &mut Store) -> Result<Snapshot, Error> {
    for is_index_suspect in [false, true] {
        match take_once(store).await {
            Err(Error::Git { .. } | Error::Io(_)) => store.close(),
            result => return result,
        }
        if is_index_suspect {
            store.discard_index().await?;
        }
    }
    take_once(store).await
}

async fn take_once(store: &mut Store) -> Result<Snapshot, Error> {
    let began = Instant::now();
    let began_ms = now_ms();
    let limit = store.limit()?;
    store.open().await?;

    let mut update = survey(store).await?;
    // After a `chmod -R`, as Kubernetes does for a new pod, every file looks changed and none needs room.
    if update.bytes > 0 && !store.has_room(update.bytes).await? {
        store.refresh().await?;
        update = survey(store).await?;
    }
    store.remove(&update.removed).await?;
    if update.bytes > 0 {
        retention::make_room(store, update.bytes, limit).await?;
    }
    store.add(&update.added).await?;
    let tree = store.write_tree().await?;

    // Only now, since this checkpoint may have brought back what earlier ones lacked.
    if store.may_have_gaps {
        retention::load_whole(store).await?;
    }

    Ok(Snapshot { tree, left_out: update.left_out, began_ms, took: began.elapsed() })
}

/// Finds what has changed since the last checkpoint, and writes nothing.
pub async fn survey(store: &Store) -> Result<Update, Error> {
    let (mut listings, stale, index) = tokio::try_join!(
        listing::list(&store.host, vec![Vec::new()]),
        store.git().args(["diff-files", "--name-only", "-z"]).run(),
        store.git().args(["ls-files", "-z"]).run(),
    )?;

    let mut survey = Survey::new(&store.host.paths.workspace, index, &stale);
    while !listings.is_empty() {
        let found: Vec<Directories>;
        (survey, found) = disk::run(move || {
            let found = listings.iter().map(|listing| survey.take(listing)).collect();
            (survey, found)
        })
        .await;

        let mut roots = Vec::new();
        for directories in found {
            roots.extend(listing::submodules(&store.host, directories).await?);
        }
        listings = listing::list(&store.host, roots).await?;
    }
    disk::run(move || survey.finish()).await
}
