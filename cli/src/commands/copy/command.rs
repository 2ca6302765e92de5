//! Reads the two paths, chooses how to copy, and reports what was copied and what was left out.

use std::path::Path;

use anyhow::{Context, Result, bail};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use ptyard_client::{Client, Error, Files, Target};
use ptyard_protocol::error::reason;
use ptyard_protocol::files::{Kind, Unpacked};
use ptyard_protocol::limits;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::transfer::{Direction, Transfer};
use super::{archive, download, upload};
use crate::args::CopyArgs;
use crate::exit::Exit;
use crate::output::{Format, note};
use crate::signals::Signals;

pub async fn run(client: &Client, format: Format, args: CopyArgs) -> Result<Exit> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}")?;
    let progress = ProgressBar::no_length().with_style(style);

    let mut signals = Signals::catch()?;
    let stop = CancellationToken::new();
    let mut copying = std::pin::pin!(copy(client, &args, &progress, &stop));
    let result = tokio::select! {
        result = &mut copying => result,
        caught = signals.next() => {
            // It removes the file that it was writing.
            stop.cancel();
            let _ = copying.await;
            progress.finish_and_clear();
            return Ok(caught.exit);
        }
    };

    progress.finish_and_clear();
    report(format, &result?)
}

async fn copy(client: &Client, args: &CopyArgs, progress: &ProgressBar, stop: &CancellationToken) -> Result<Unpacked> {
    let CopyArgs { source, destination, .. } = args;
    let is_local = |path: &str| Path::new(path).symlink_metadata().is_ok();

    match (RemotePath::parse(source), RemotePath::parse(destination)) {
        (Some(remote), None) => {
            let files = client.files(&remote.workspace).anywhere();
            copy_from(files, remote.path, destination, progress, stop).await
        }
        (found, Some(remote)) if found.is_none() || is_local(source) => {
            let files = client.files(&remote.workspace).anywhere();
            stop.run_until_cancelled(copy_to(files, source, remote.path, progress)).await.context("it was stopped")?
        }
        (None, None) => bail!("one of the two paths must be WORKSPACE:PATH, and the other local"),
        _ => bail!("both paths read as WORKSPACE:PATH, and one must be local; start that with ./, as in ./a:b"),
    }
}

async fn copy_to(files: Files, source: &str, destination: &str, progress: &ProgressBar) -> Result<Unpacked> {
    let (root, has_archives) = tokio::try_join!(upload::root(&files, source, destination), has_archives(&files))?;

    if root.kind == Kind::Directory && has_archives {
        return archive::upload(&files, &root, progress).await.with_context(|| format!("cannot copy {source}"));
    }

    let mut items = upload::walk(root)?;
    if !has_archives {
        for item in &mut items {
            item.modified = None;
        }
    }
    Transfer { files, direction: Direction::Upload, items }.run(progress).await
}

async fn copy_from(
    files: Files,
    source: &str,
    destination: &str,
    progress: &ProgressBar,
    stop: &CancellationToken,
) -> Result<Unpacked> {
    let look = async { tokio::try_join!(download::root(&files, source, destination), has_archives(&files)) };
    let (root, has_archives) = stop.run_until_cancelled(look).await.context("it was stopped")??;

    if root.kind == Kind::Directory && has_archives {
        return archive::download(&files, &root, progress, stop).await.with_context(|| format!("cannot copy {source}"));
    }

    let one_by_one = async {
        if download::is_stream(&root) {
            return download::write_to_stream(&files, &root, progress).await;
        }
        let items = download::walk(&files, root).await?;
        Transfer { files, direction: Direction::Download, items }.run(progress).await
    };
    stop.run_until_cancelled(one_by_one).await.context("it was stopped")?
}

/// A pod of the first release has none. Nor can it set a file's time.
async fn has_archives(files: &Files) -> Result<bool> {
    match files.require_trees().await {
        Ok(()) => Ok(true),
        Err(Error::Api(error)) if error.reason == reason::RESTART_NEEDED => Ok(false),
        Err(error) => Err(error.into()),
    }
}

fn report(format: Format, copied: &Unpacked) -> Result<Exit> {
    let Unpacked { files, bytes, skipped } = copied;
    for left_out in skipped {
        note(format!("skipped {}: {}", left_out.name, left_out.cause));
    }
    if skipped.len() >= limits::SKIPPED {
        note("more may have been skipped");
    }

    let noun = if *files == 1 { "file" } else { "files" };
    let answer = json!({"files": files, "bytes": bytes, "skipped": skipped.len()});
    format.confirm(&answer, format!("copied {files} {noun}, {}", HumanBytes(*bytes)))?;
    Ok(if skipped.is_empty() { Exit::SUCCESS } else { Exit::FAILURE })
}

/// An argument of the form `WORKSPACE:PATH`.
struct RemotePath<'a> {
    workspace: String,
    path: &'a str,
}

impl<'a> RemotePath<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (workspace, path) = text.split_once(':')?;

        // `./a:b` is a local file.
        if workspace.contains(['/', '.']) {
            return None;
        }

        let target: Target = workspace.parse().ok()?;
        Some(Self { workspace: target.workspace, path: if path.is_empty() { "." } else { path } })
    }
}
