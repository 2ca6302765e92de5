//! Copying from a workspace to this machine.
//!
//! Code in the workspace can forge its listings, so nothing in them may lead to a write outside the destination.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, ensure};
use futures::TryStreamExt;
use indicatif::ProgressBar;
use ptyard_client::Files;
use ptyard_protocol::files::{Entry, Kind, Unpacked};
use tokio::fs::File;
use tokio::io::{AsyncWriteExt, BufWriter};

use super::item::{BUFFER_SIZE, Item, MODE_MASK, base_name};

/// The workspace could describe a tree without end.
const MAX_DEPTH: usize = 256;

/// What is to be copied, and where to.
pub async fn root(files: &Files, source: &str, destination: &str) -> Result<Item> {
    let mut local_root = PathBuf::from(destination);

    if destination.ends_with('/') || local_root.is_dir() {
        fs::create_dir_all(&local_root).with_context(|| format!("cannot make {destination}"))?;
        local_root.push(base_name(source).unwrap_or("."));
    }

    describe(files.stat(source).await?, source.to_owned(), local_root)
}

struct Unvisited {
    item: Item,
    depth: usize,
}

/// Lists all that is to be copied.
pub async fn walk(files: &Files, root: Item) -> Result<Vec<Item>> {
    let mut unvisited = vec![Unvisited { item: root, depth: 0 }];
    let mut items = Vec::new();

    while let Some(Unvisited { item, depth }) = unvisited.pop() {
        ensure!(depth < MAX_DEPTH, "{} is more than {MAX_DEPTH} directories deep", item.remote);

        if item.kind == Kind::Directory {
            for entry in list(files, &item.remote).await? {
                let remote = format!("{}/{}", item.remote, entry.name);
                let local = item.local.join(&entry.name);
                unvisited.push(Unvisited { item: describe(entry, remote, local)?, depth: depth + 1 });
            }
        }
        items.push(item);
    }
    Ok(items)
}

fn describe(entry: Entry, remote: String, local: PathBuf) -> Result<Item> {
    let mode = u32::from_str_radix(&entry.mode, 8)? & MODE_MASK;
    let since_epoch = u64::try_from(entry.modified_ms).ok().map(Duration::from_millis);
    let modified = since_epoch.and_then(|since_epoch| UNIX_EPOCH.checked_add(since_epoch));
    Ok(Item { local, remote, kind: entry.kind, mode, size: entry.size, modified, link_target: entry.target })
}

/// Every page of a directory, with each name checked.
async fn list(files: &Files, directory: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut greatest_name: Option<String> = None;

    loop {
        let page = files.list(directory, greatest_name.clone()).await?;
        let is_last_page = !page.more || page.entries.is_empty();

        for entry in page.entries {
            check_name(&entry, greatest_name.as_deref())?;
            greatest_name = greatest_name.max(Some(entry.name.clone()));
            entries.push(entry);
        }
        if is_last_page {
            return Ok(entries);
        }
    }
}

/// A name must not lead out of its directory, nor repeat so as to turn a link into a parent. Entries of the kind `Other`
/// may be out of order, since they are never written.
fn check_name(entry: &Entry, greatest_so_far: Option<&str>) -> Result<()> {
    let name = entry.name.as_str();
    let is_one_component = base_name(&format!("./{name}")) == Some(name);
    let is_in_order = entry.kind == Kind::Other || greatest_so_far.is_none_or(|greatest| greatest < name);

    ensure!(is_one_component && is_in_order, "the workspace listed an invalid name: {name:?}");
    Ok(())
}

pub async fn create(files: &Files, item: &Item, progress: &ProgressBar) -> Result<()> {
    match (item.kind, &item.link_target) {
        (Kind::Directory, _) => {
            refuse_link(&item.local)?;
            fs::create_dir_all(&item.local)?;
        }
        (Kind::Symlink, Some(target)) => {
            let _ = fs::remove_file(&item.local);
            std::os::unix::fs::symlink(target, &item.local)?;
        }
        _ => create_file(files, item, progress).await?,
    }
    Ok(())
}

/// Writes beside the file and then renames, so that a download that fails leaves the file as it was.
async fn create_file(files: &Files, item: &Item, progress: &ProgressBar) -> Result<()> {
    let directory = item.local.parent().unwrap_or(&item.local);
    let temporary = tempfile::Builder::new().prefix(".ptyard-").tempfile_in(directory);
    let cannot_write = |error: io::Error| anyhow!("cannot write {}: {}", item.local.display(), error.kind());
    let (file, temporary_path) = temporary.map_err(cannot_write)?.into_parts();

    let file = receive(files, item, file.into(), progress).await?;
    if let Some(modified) = item.modified {
        file.into_std().await.set_modified(modified)?;
    }

    fs::set_permissions(&temporary_path, Permissions::from_mode(item.mode))?;
    temporary_path.persist(&item.local)?;
    Ok(())
}

/// Whether the user has named a device or a pipe, such as `/dev/stdout`, which is written to and must not be replaced.
pub fn is_stream(root: &Item) -> bool {
    root.kind != Kind::Directory && fs::metadata(&root.local).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub async fn write_to_stream(files: &Files, root: &Item, progress: &ProgressBar) -> Result<Unpacked> {
    let stream = File::options().write(true).open(&root.local).await;
    receive(files, root, stream.with_context(|| format!("cannot write {}", root.local.display()))?, progress).await?;
    Ok(Unpacked { files: 1, bytes: progress.position(), skipped: Vec::new() })
}

async fn receive(files: &Files, item: &Item, file: File, progress: &ProgressBar) -> Result<File> {
    let mut body = files.read(&item.remote, None).await?.body;
    let mut writer = BufWriter::with_capacity(BUFFER_SIZE, file);
    while let Some(piece) = body.try_next().await? {
        writer.write_all(&piece).await?;
        progress.inc(piece.len() as u64);
    }

    writer.flush().await?;
    Ok(writer.into_inner())
}

pub fn set_directory_mode(directory: &Item) -> Result<()> {
    refuse_link(&directory.local)?;
    fs::set_permissions(&directory.local, Permissions::from_mode(directory.mode))?;
    Ok(())
}

/// An earlier copy from the workspace may have left a link where a directory now goes, pointing anywhere.
pub fn refuse_link(directory: &Path) -> Result<()> {
    ensure!(!directory.is_symlink(), "{} is a symbolic link, and nothing is copied through one", directory.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str) -> Entry {
        Entry { name: name.into(), ..Entry::default() }
    }

    #[test]
    fn a_listed_name_stays_in_its_directory() {
        assert!(check_name(&file("a.txt"), None).is_ok());

        for name in ["", ".", "..", "a/b", "/a", "a/"] {
            assert!(check_name(&file(name), None).is_err(), "{name:?}");
        }
    }

    #[test]
    fn a_listed_name_does_not_repeat() {
        assert!(check_name(&file("b"), Some("a")).is_ok());
        assert!(check_name(&file("b"), Some("b")).is_err());
        assert!(check_name(&file("a"), Some("b")).is_err());
    }
}
