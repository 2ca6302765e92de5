//! The private git directory: making and mending it, writing files into it, and knowing its size.
//!
//! It has no commits, refs or packs. Its index mirrors the latest checkpoint, and is only a cache.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptyard_protocol::checkpoint::{STORE_MIB, STORE_VARIABLE};
use ptyard_records::{ObjectId, atomic, layout};

use super::error::Error;
use super::git::{self, FATAL, Git, INDEX};
use super::reversal::{Blob, Steps};
use crate::disk::blocking;
use crate::host::Host;
use crate::process::Environment;

/// How many files one git process writes. What is written stays, so a first checkpoint that runs out of time is
/// continued by the next.
const BATCH_FILES: usize = 5000;
const SCRATCH: &str = "scratch";
const ADD: [&str; 6] = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];

const FIXED_FILES: [(&str, &str); 3] = [
    ("HEAD", "ref: refs/heads/none\n"),
    ("config", "[core]\n\trepositoryformatversion = 0\n"),
    // This file outranks every `.gitattributes`, so bytes are stored, compared and restored as they are.
    ("info/attributes", "* -text -filter -ident !eol !working-tree-encoding !diff\n"),
];

/// There is one, and only one call at a time may have it.
pub struct Store {
    pub host: Arc<Host>,
    /// No less than the bytes that it takes on the volume. Absent until it has been opened.
    size: Option<u64>,
    /// Whether it may lack objects that records name: it is new, or has been found damaged.
    pub may_have_gaps: bool,
}

struct Measurement {
    bytes: u64,
    was_damaged: bool,
}

impl Store {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, size: None, may_have_gaps: false }
    }

    fn folder(&self) -> PathBuf {
        layout::checkpoint_store(&self.host.paths.state)
    }

    /// The most bytes that it may take.
    pub fn limit(&self) -> Result<u64, Error> {
        let value = Environment::new(self.host.environment()).get(STORE_VARIABLE);
        let mib = match value.to_string_lossy().as_ref() {
            "" => STORE_MIB,
            text => text.parse().map_err(|_| Error::InvalidLimit)?,
        };
        if mib == 0 { Err(Error::Disabled) } else { Ok(mib.saturating_mul(1 << 20)) }
    }

    pub fn size(&self) -> u64 {
        self.size.unwrap_or_default()
    }

    /// Makes it ready for a checkpoint. It is cheap unless this is the first, or the last one failed.
    pub async fn open(&mut self) -> Result<(), Error> {
        if self.size.is_none() {
            let folder = self.folder();
            self.may_have_gaps |= blocking(move || prepare(&folder)).await?;
            self.measure().await?;
        }
        Ok(())
    }

    /// Has the next [`Self::open`] look for what a failed or killed git has left.
    pub fn close(&mut self) {
        self.size = None;
    }

    pub async fn measure(&mut self) -> Result<(), Error> {
        let folder = self.folder();
        let measurement = blocking(move || measure(&folder)).await?;
        self.size = Some(measurement.bytes);
        self.may_have_gaps |= measurement.was_damaged;
        Ok(())
    }

    /// The bytes that the index's files take in the store, which no pruning frees.
    pub async fn indexed_size(&self) -> Result<u64, Error> {
        // Each item is `MODE ID STAGE\tPATH`.
        let entries = self.git().args(["ls-files", "--stage", "-z"]).run().await?;
        let ids: BTreeSet<&[u8]> =
            git::items(&entries).filter_map(|entry| entry.split(|&byte| byte == b' ').nth(1)).collect();
        let lines = Vec::from_iter(ids).join(&b'\n');

        let query = Git::objects(&self.host).args(["cat-file", "--buffer", "--batch-check=%(objectsize:disk)"]);
        let sizes = query.run_with(&lines).await?;
        Ok(String::from_utf8_lossy(&sizes).lines().filter_map(|size| size.parse::<u64>().ok()).sum())
    }

    /// Whether so much more fits, with nothing dropped.
    pub async fn has_room(&self, bytes: u64) -> Result<bool, Error> {
        Ok(self.size() + bytes <= self.limit()? && bytes <= self.share_of_volume().await?)
    }

    /// Counts what is about to be written.
    pub async fn reserve(&mut self, bytes: u64) -> Result<(), Error> {
        if bytes > self.share_of_volume().await? {
            return Err(Error::VolumeFull);
        }

        self.size = self.size.map(|size| size + bytes);
        Ok(())
    }

    /// Half of the volume's free space is always left to the user.
    async fn share_of_volume(&self) -> io::Result<u64> {
        let folder = self.folder();
        let volume = blocking(move || rustix::fs::statvfs(folder)).await?;
        Ok(volume.f_bavail.saturating_mul(volume.f_frsize) / 2)
    }

    /// Has the index take note of the files whose times or owners have changed, and whose content has not.
    pub async fn refresh(&mut self) -> Result<(), Error> {
        self.git().args(["update-index", "-q", "--ignore-missing", "--refresh"]).run().await.map(drop)
    }

    /// Takes files into the index as they are now. One that has gone meanwhile is taken out.
    pub async fn add(&mut self, paths: &[Vec<u8>]) -> Result<(), Error> {
        for batch in paths.chunks(BATCH_FILES) {
            self.git().args(ADD).run_with(&git::list(batch)).await?;
        }
        Ok(())
    }

    /// Takes paths out of the index, and leaves their files alone.
    pub async fn remove(&mut self, paths: &[Vec<u8>]) -> Result<(), Error> {
        if !paths.is_empty() {
            let update = self.git().args(["update-index", "--force-remove", "-z", "--stdin"]);
            update.run_with(&git::list(paths)).await?;
        }
        Ok(())
    }

    pub async fn write_tree(&mut self) -> Result<ObjectId, Error> {
        git::object_id(&self.git().args(["write-tree"]).run().await?)
    }

    /// A tree like `base`, after these steps.
    pub async fn tree_with_steps(&mut self, base: &ObjectId, steps: &Steps) -> Result<ObjectId, Error> {
        let line = |(path, blob): (&Vec<u8>, &Option<Blob>)| {
            let head = match blob {
                Some(Blob { mode, id }) => format!("{mode:o} {id}\t"),
                // Mode 0 removes the path, whatever the id.
                None => format!("0 {base}\t"),
            };
            [head.as_bytes(), path].concat()
        };
        let lines = git::list(steps.iter().map(line));
        self.derive_tree(base, &["update-index", "-z", "--index-info"], &lines).await
    }

    /// A tree like `base`, with these files as they are now.
    pub async fn tree_with_files(&mut self, base: &ObjectId, paths: &[Vec<u8>]) -> Result<ObjectId, Error> {
        self.derive_tree(base, &ADD, &git::list(paths)).await
    }

    /// Runs a command on a temporary index that holds `base`.
    async fn derive_tree(&mut self, base: &ObjectId, command: &[&str], input: &[u8]) -> Result<ObjectId, Error> {
        let index = self.clear_scratch().await?.join(INDEX);
        let draft = || self.git().index(&index);

        draft().args(["read-tree", base.as_str()]).run().await?;
        draft().args(command).run_with(input).await?;
        git::object_id(&draft().args(["write-tree"]).run().await?)
    }

    /// The next checkpoint reads every file anew.
    pub async fn discard_index(&mut self) -> Result<(), Error> {
        let index = self.folder().join(INDEX);
        Ok(blocking(move || unless_missing(fs::remove_file(index))).await?)
    }

    /// Whether it has every object of these trees.
    pub async fn has_all(&self, trees: impl IntoIterator<Item = &ObjectId>) -> Result<bool, Error> {
        let lines: String = trees.into_iter().map(|tree| format!("{tree}\n")).collect();
        let walk = Git::objects(&self.host).args(["rev-list", "--objects", "--quiet", "--stdin"]);
        match walk.run_with(lines.as_bytes()).await {
            Err(Error::Git { exit, .. }) if exit.code == FATAL => Ok(false),
            walked => walked.map(|_| true),
        }
    }

    /// Removes every object that is neither in the index nor in one of these trees.
    pub async fn prune(&mut self, kept: &BTreeSet<ObjectId>) -> Result<(), Error> {
        // One tree of them all, since they might not fit on a command line.
        let entries = git::list(kept.iter().map(|tree| format!("040000 tree {tree}\t{tree}")));
        let root = git::object_id(&Git::objects(&self.host).args(["mktree", "-z"]).run_with(&entries).await?)?;

        self.git().args(["prune", "--expire=now", root.as_str()]).run().await?;
        self.measure().await
    }

    pub async fn delete(&mut self) -> Result<(), Error> {
        self.close();
        let folder = self.folder();
        Ok(blocking(move || unless_missing(fs::remove_dir_all(folder))).await?)
    }

    /// Empties a folder for temporary files, and returns it.
    pub async fn clear_scratch(&mut self) -> Result<PathBuf, Error> {
        let scratch = self.folder().join(SCRATCH);
        blocking(move || {
            unless_missing(fs::remove_dir_all(&scratch))?;
            fs::create_dir(&scratch)?;
            Ok(scratch)
        })
        .await
    }

    pub fn git(&self) -> Git {
        Git::workspace(&self.host)
    }
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Returns whether it is new.
fn prepare(folder: &Path) -> io::Result<bool> {
    let is_new = !folder.join("objects").try_exists()?;
    fs::create_dir_all(folder.join("objects"))?;
    fs::create_dir_all(folder.join("refs"))?;
    for (name, content) in FIXED_FILES {
        let path = folder.join(name);
        if fs::read(&path).ok().as_deref() != Some(content.as_bytes()) {
            atomic::replace(&path, content.as_bytes())?;
        }
    }

    unless_missing(fs::remove_dir_all(folder.join(SCRATCH)))?;
    unless_missing(fs::remove_file(folder.join(INDEX).with_extension("lock")))?;
    Ok(is_new)
}

/// The bytes that the objects and the index take.
///
/// It also removes the empty objects that a power cut leaves, since git would take them for whole and never write them
/// again. The index then goes too, so that every file is read anew.
fn measure(folder: &Path) -> io::Result<Measurement> {
    let index = folder.join(INDEX);
    let mut blocks = 0;
    let mut was_damaged = false;
    for group in fs::read_dir(folder.join("objects"))? {
        let group = group?;
        let metadata = group.metadata()?;
        blocks += metadata.blocks();
        if !metadata.is_dir() {
            continue;
        }

        for object in fs::read_dir(group.path())? {
            let object = object?;
            let metadata = object.metadata()?;
            blocks += metadata.blocks();
            if metadata.is_file() && metadata.len() == 0 {
                unless_missing(fs::remove_file(&index))?;
                fs::remove_file(object.path())?;
                was_damaged = true;
            }
        }
    }

    blocks += fs::metadata(index).map_or(0, |metadata| metadata.blocks());
    Ok(Measurement { bytes: blocks * 512, was_damaged })
}
