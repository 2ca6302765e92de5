//! The difference between two trees of the store: as paths, counts or a patch. It only reads, so it needs no lock.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use ptyard_protocol::checkpoint::{PATCH_BYTES, TIMEOUT};
use ptyard_protocol::task::Changes;
use ptyard_records::{ObjectId, TreePair};
use tokio::io::AsyncReadExt;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

use super::error::Error;
use super::git::{Git, Running};
use super::reversal::{self, Change};
use crate::host::Host;
use crate::numstat::count_changes;

/// How long counting may take. A turn waits for it.
const COUNT_TIMEOUT: Duration = Duration::from_secs(20);
const PIECE_BYTES: usize = 32 << 10;

fn diff(host: &Host, trees: &TreePair, format: &[&str]) -> Git {
    let git = Git::objects(host).args(["diff-tree", "-r", "--find-renames"]).args(format);
    git.args([trees.before.as_str(), trees.after.as_str()])
}

fn patch(host: &Host, trees: &TreePair) -> Result<Running, Error> {
    diff(host, trees, &["--patch", "--binary", "--full-index"]).start()
}

/// Absent if there is too much to count.
pub async fn changes(host: &Host, trees: &TreePair) -> Result<Option<Changes>, Error> {
    if trees.before == trees.after {
        return Ok(Some(Changes::default()));
    }

    let counted = timeout(COUNT_TIMEOUT, diff(host, trees, &["--numstat"]).run()).await;
    let Ok(output) = counted else { return Ok(None) };
    Ok(Some(count_changes(&String::from_utf8_lossy(&output?))))
}

/// Each path that differs, with no regard for renames.
pub async fn paths(host: &Host, old: &ObjectId, new: &ObjectId) -> Result<BTreeMap<Vec<u8>, Change>, Error> {
    reversal::parse(&Git::objects(host).args(["diff-tree", "-r", "-z", old.as_str(), new.as_str()]).run().await?)
}

/// A list of the new names of the files that were renamed.
pub async fn renamed(host: &Host, trees: &TreePair) -> Result<Vec<u8>, Error> {
    diff(host, trees, &["--diff-filter=R", "--name-only", "-z"]).run().await
}

/// Makes the patch without keeping it, since a refusal must come before the first byte.
pub async fn is_too_large(host: &Host, trees: &TreePair) -> Result<bool, Error> {
    let mut git = patch(host, trees)?;
    let mut start = (&mut git.stdout).take(PATCH_BYTES as u64 + 1);
    if tokio::io::copy(&mut start, &mut tokio::io::sink()).await? > PATCH_BYTES as u64 {
        return Ok(true);
    }

    git.finish().await?;
    Ok(false)
}

/// The patch, which ends in an error unless it is whole. A reader that stalls loses `permit` at the timeout.
pub fn stream(
    host: &Host,
    trees: &TreePair,
    permit: OwnedSemaphorePermit,
) -> Result<impl Stream<Item = io::Result<Bytes>> + use<>, Error> {
    let git = patch(host, trees)?;
    let (sender, receiver) = mpsc::channel(1);
    let copied = tokio::spawn(async move {
        let _permit = permit;
        timeout(TIMEOUT, copy(git, sender)).await.unwrap_or(Err(Error::TimedOut))
    });

    Ok(stream::try_unfold((receiver, copied), |(mut receiver, copied)| async move {
        match receiver.recv().await {
            Some(piece) => Ok(Some((piece, (receiver, copied)))),
            None => copied.await?.map(|()| None).map_err(io::Error::other),
        }
    }))
}

async fn copy(mut git: Running, sender: mpsc::Sender<Bytes>) -> Result<(), Error> {
    let mut pieces = ReaderStream::with_capacity(&mut git.stdout, PIECE_BYTES);
    while let Some(piece) = pieces.next().await {
        if sender.send(piece?).await.is_err() {
            return Ok(());
        }
    }
    git.finish().await
}
