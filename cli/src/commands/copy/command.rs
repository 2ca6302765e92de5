//! Reads the two paths, copies with a progress bar, and reports what was copied and what was skipped.

use anyhow::{Result, bail};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use ptyard_client::{Client, Target};
use ptyard_protocol::files::Kind;
use serde_json::json;

use super::item::Item;
use super::transfer::{Direction, Transfer};
use super::{download, upload};
use crate::args::CopyArgs;
use crate::exit::Exit;
use crate::output::{Format, note};

pub async fn run(client: &Client, format: Format, args: CopyArgs) -> Result<Exit> {
    let transfer = plan(client, &args).await?;

    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}")?;
    let progress = ProgressBar::new(transfer.total_bytes()).with_style(style);
    let result = transfer.run(&progress).await;
    progress.finish_and_clear();
    result?;

    report(format, &transfer)
}

async fn plan(client: &Client, args: &CopyArgs) -> Result<Transfer> {
    match (RemotePath::parse(&args.source), RemotePath::parse(&args.destination)) {
        (None, Some(destination)) => {
            let files = client.files(&destination.workspace);
            let items = upload::plan(&files, &args.source, destination.path).await?;
            Ok(Transfer { files, direction: Direction::Upload, items })
        }
        (Some(source), None) => {
            let files = client.files(&source.workspace);
            let items = download::plan(&files, source.path, &args.destination).await?;
            Ok(Transfer { files, direction: Direction::Download, items })
        }
        _ => bail!("one of the two paths must be WORKSPACE:PATH, and the other local"),
    }
}

fn report(format: Format, transfer: &Transfer) -> Result<Exit> {
    let skipped: Vec<&Item> = transfer.items_of(Kind::Other).collect();
    for item in &skipped {
        note(format!("skipped {}: not a file, directory or link with a UTF-8 name", item.local.display()));
    }

    let count = transfer.items_of(Kind::File).count();
    let bytes = transfer.total_bytes();
    let noun = if count == 1 { "file" } else { "files" };

    let answer = json!({"files": count, "bytes": bytes, "skipped": skipped.len()});
    format.confirm(&answer, format!("copied {count} {noun}, {}", HumanBytes(bytes)))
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
