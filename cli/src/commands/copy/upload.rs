//! Copying from this machine to a workspace.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures::TryStreamExt;
use indicatif::ProgressBar;
use ptyard_client::{Files, WriteOptions};
use ptyard_protocol::files::Kind;
use tokio_util::io::ReaderStream;

use super::item::{BUFFER_SIZE, Item, MODE_MASK, base_name};

/// What is to be copied, and where to. It is followed if it is a link, and nothing under it is.
pub async fn root(files: &Files, source: &str, destination: &str) -> Result<Item> {
    let goes_inside = destination.ends_with('/') || is_directory(files, destination).await?;
    let remote_root = match base_name(source) {
        Some(name) if goes_inside => format!("{destination}/{name}"),
        _ => destination.to_owned(),
    };

    let metadata = fs::metadata(source).with_context(|| cannot_read(source.as_ref()))?;
    Ok(describe(source.into(), remote_root, &metadata))
}

/// A link to a directory counts as one.
async fn is_directory(files: &Files, path: &str) -> Result<bool> {
    match files.stat(path).await {
        Ok(entry) if entry.kind == Kind::Symlink => Ok(files.list(path, None).await.is_ok()),
        Ok(entry) => Ok(entry.kind == Kind::Directory),
        Err(error) if error.code() == Some(404) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Lists all that is to be copied.
pub fn walk(root: Item) -> Result<Vec<Item>> {
    let mut unvisited = vec![root];
    let mut items = Vec::new();

    while let Some(item) = unvisited.pop() {
        if item.kind == Kind::Directory {
            unvisited.extend(children(&item)?);
        }
        items.push(item);
    }
    Ok(items)
}

fn children(directory: &Item) -> Result<Vec<Item>> {
    let entries: io::Result<Vec<_>> = fs::read_dir(&directory.local).and_then(Iterator::collect);
    let entries = entries.with_context(|| cannot_read(&directory.local))?;

    let mut children = Vec::new();
    for entry in entries {
        let local = entry.path();
        let metadata = fs::symlink_metadata(&local).with_context(|| cannot_read(&local))?;

        let child = match entry.file_name().to_str() {
            Some(name) => describe(local, format!("{}/{name}", directory.remote), &metadata),
            // The files API takes only UTF-8 names.
            None => Item { kind: Kind::Other, ..describe(local, String::new(), &metadata) },
        };
        children.push(child);
    }
    Ok(children)
}

fn describe(local: PathBuf, remote: String, metadata: &Metadata) -> Item {
    let link_target = if metadata.is_symlink() { read_link(&local) } else { None };

    let kind = if metadata.is_file() {
        Kind::File
    } else if metadata.is_dir() {
        Kind::Directory
    } else if link_target.is_some() {
        Kind::Symlink
    } else {
        Kind::Other
    };

    Item {
        local,
        remote,
        kind,
        mode: metadata.permissions().mode() & MODE_MASK,
        size: metadata.len(),
        modified: metadata.modified().ok(),
        link_target,
    }
}

fn read_link(path: &Path) -> Option<String> {
    let target = fs::read_link(path).ok()?;
    target.into_os_string().into_string().ok()
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

pub async fn create(files: &Files, item: &Item, progress: &ProgressBar) -> Result<()> {
    match (item.kind, &item.link_target) {
        (Kind::Directory, _) => {
            files.mkdir(&item.remote, None).await?;
        }
        (Kind::Symlink, Some(target)) => {
            let overwrite = true;
            files.symlink(&item.remote, target, overwrite).await?;
        }
        _ => create_file(files, item, progress.clone()).await?,
    }
    Ok(())
}

async fn create_file(files: &Files, item: &Item, progress: ProgressBar) -> Result<()> {
    let file = tokio::fs::File::open(&item.local).await?;
    let pieces =
        ReaderStream::with_capacity(file, BUFFER_SIZE).inspect_ok(move |piece| progress.inc(piece.len() as u64));

    let options = WriteOptions { mode: Some(item.mode), if_match: None };
    match item.modified {
        Some(modified) => files.upload_dated(&item.remote, pieces, options, modified).await?,
        None => files.upload(&item.remote, pieces, options).await?,
    };
    Ok(())
}

/// `mkdir` also sets the mode of a directory that exists.
pub async fn set_directory_mode(files: &Files, directory: &Item) -> Result<()> {
    files.mkdir(&directory.remote, Some(directory.mode)).await?;
    Ok(())
}
