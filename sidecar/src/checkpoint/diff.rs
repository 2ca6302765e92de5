//! The difference between two trees of the store: as counts, and as a patch. It only reads, so it needs no lock.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use ptyard_protocol::checkpoint::{PATCH_BYTES, TIMEOUT};
use ptyard_protocol::task::Changes;
use ptyard_records::TreePair;
use tokio::io::AsyncReadExt;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

use super::error::Error;
use super::git::{Git, Running};
use crate::host::Host;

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

    let counted = timeout(COUNT_TIMEOUT, diff(host, trees, &["--shortstat"]).run()).await;
    let Ok(output) = counted else { return Ok(None) };
    parse_shortstat(&String::from_utf8_lossy(&output?)).map(Some).ok_or(Error::UnexpectedOutput)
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

fn parse_shortstat(line: &str) -> Option<Changes> {
    let mut changes = Changes::default();
    for part in line.split(',') {
        let (count, subject) = part.trim().split_once(' ')?;
        let field = match subject {
            _ if subject.starts_with("file") => &mut changes.files,
            _ if subject.starts_with("insertion") => &mut changes.insertions,
            _ if subject.starts_with("deletion") => &mut changes.deletions,
            _ => return None,
        };
        *field = count.parse().ok()?;
    }
    Some(changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_whichever_of_them_git_prints() {
        let changes = |files, insertions, deletions| Some(Changes { files, insertions, deletions });
        let cases = [
            (" 3 files changed, 12 insertions(+), 4 deletions(-)\n", changes(3, 12, 4)),
            (" 1 file changed, 1 deletion(-)\n", changes(1, 0, 1)),
            (" 1 file changed, 1 insertion(+)\n", changes(1, 1, 0)),
            ("", None),
            ("3 Dateien", None),
        ];

        for (line, expected) in cases {
            assert_eq!(parse_shortstat(line), expected, "{line:?}");
        }
    }
}
