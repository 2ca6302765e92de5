//! Compares the listed files with the store's index, and says what the index must gain and lose.
//!
//! Its calls block. It looks on the volume only at paths that are new or have changed.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ptyard_protocol::checkpoint::{FILE_BYTES, FILES};
use rustix::fs::Access;

use super::error::Error;
use super::git;
use super::listing::{Directories, Listing};

/// What an object takes beyond its content, at most: the rest of its last block, and a folder to be in.
const OBJECT_OVERHEAD: u64 = 8192;
/// What a file takes in the index and in its tree, beyond its name.
const ENTRY_OVERHEAD: u64 = 100;
/// The most files that are remembered as left out.
const LEFT_OUT: usize = 1000;

/// A file that is not ignored, and yet is too large or cannot be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeftOut {
    pub path: Vec<u8>,
    size: u64,
    modified: Option<SystemTime>,
}

pub enum Found {
    /// A file or a link that a checkpoint can hold, and the most that it takes there.
    File {
        bytes: u64,
    },
    LeftOut(LeftOut),
    Repository,
    /// One that is not empty.
    Directory,
    /// Nothing, or nothing that git stores.
    Other,
}

/// Looks at paths of the workspace as git does, which is never through a link.
pub struct Inspector {
    workspace: PathBuf,
    /// The latest directory that was found to have no link in its path.
    checked: PathBuf,
}

impl Inspector {
    pub fn new(workspace: &Path) -> Self {
        Self { workspace: workspace.into(), checked: PathBuf::new() }
    }

    pub fn inspect(&mut self, path: &[u8]) -> Found {
        let relative = Path::new(OsStr::from_bytes(path));
        let file = self.workspace.join(relative);
        let Ok(metadata) = fs::symlink_metadata(&file) else { return Found::Other };
        if !self.is_real_directory(relative.parent().unwrap_or(Path::new(""))) {
            return Found::Other;
        }

        let size = metadata.len();
        let bytes = size + OBJECT_OVERHEAD / 2 + 2 * path.len() as u64 + ENTRY_OVERHEAD;
        if metadata.is_dir() && file.join(".git").exists() {
            Found::Repository
        } else if metadata.is_dir() && fs::read_dir(&file).is_ok_and(|mut entries| entries.next().is_some()) {
            Found::Directory
        } else if metadata.is_symlink() {
            Found::File { bytes }
        } else if !metadata.is_file() {
            Found::Other
        } else if size > FILE_BYTES || rustix::fs::access(&file, Access::READ_OK).is_err() {
            Found::LeftOut(LeftOut { path: path.into(), size, modified: metadata.modified().ok() })
        } else {
            Found::File { bytes }
        }
    }

    fn is_real_directory(&mut self, directory: &Path) -> bool {
        let mut unchecked = directory.ancestors().take_while(|ancestor| !self.checked.starts_with(ancestor));
        let is_real = unchecked.all(|ancestor| !self.workspace.join(ancestor).is_symlink());
        if is_real {
            self.checked = directory.into();
        }
        is_real
    }
}

/// What makes the index match the workspace.
#[derive(Default)]
pub struct Update {
    pub added: Vec<Vec<u8>>,
    pub removed: Vec<Vec<u8>>,
    /// Those of `removed` that are still there, and so have become ignored.
    pub newly_ignored: Vec<Vec<u8>>,
    pub left_out: Vec<LeftOut>,
    /// No less than what it adds to the store.
    pub bytes: u64,
}

pub struct Survey {
    inspector: Inspector,
    /// The index's paths, in git's order, which is that of their bytes.
    index: Vec<u8>,
    entries: Vec<Entry>,
    listed: usize,
    update: Update,
}

struct Entry {
    path: Range<usize>,
    is_stale: bool,
    is_kept: bool,
}

impl Survey {
    /// `index` lists the index's paths, and `stale` those whose files may have changed since.
    pub fn new(workspace: &Path, index: Vec<u8>, stale: &[u8]) -> Self {
        let mut entries = Vec::new();
        let mut start = 0;
        for path in git::items(&index) {
            entries.push(Entry { path: start..start + path.len(), is_stale: false, is_kept: false });
            start += path.len() + 1;
        }

        let inspector = Inspector::new(workspace);
        let mut survey = Self { inspector, index, entries, listed: 0, update: Update::default() };
        for path in git::items(stale) {
            if let Some(position) = survey.position(path, 0) {
                survey.entries[position].is_stale = true;
            }
        }
        survey
    }

    /// Takes in a listing, and returns its directories, whose files it lacks.
    pub fn take(&mut self, listing: &Listing) -> Directories {
        let mut directories = Directories { parent: listing.root.clone(), ..Directories::default() };
        let mut path = listing.root.clone();
        let mut expected = 0;

        for name in listing.paths() {
            self.listed += 1;
            path.truncate(listing.root.len());
            path.extend_from_slice(name);
            let position = self.position(&path, expected);
            expected = position.map_or(expected, |position| position + 1);

            let is_unchanged = position.is_some_and(|position| !self.entries[position].is_stale);
            let is_kept = is_unchanged || self.take_changed(&path, &mut directories);
            if let Some(position) = position {
                self.entries[position].is_kept = is_kept;
            }
        }
        directories
    }

    /// Returns whether the checkpoint holds it.
    fn take_changed(&mut self, path: &[u8], directories: &mut Directories) -> bool {
        match self.inspector.inspect(path) {
            Found::File { bytes } => {
                self.update.added.push(path.into());
                self.update.bytes += bytes;
                return true;
            }
            Found::LeftOut(file) if self.update.left_out.len() < LEFT_OUT => self.update.left_out.push(file),
            Found::Repository => drop(directories.repositories.insert(path.into())),
            Found::Directory => drop(directories.others.insert(path.into())),
            Found::LeftOut(_) | Found::Other => {}
        }
        false
    }

    pub fn finish(mut self) -> Result<Update, Error> {
        if self.listed > FILES {
            return Err(Error::TooManyFiles);
        }

        for entry in self.entries.iter().filter(|entry| !entry.is_kept) {
            let path = &self.index[entry.path.clone()];
            self.update.removed.push(path.into());
            if let Found::File { .. } = self.inspector.inspect(path) {
                self.update.newly_ignored.push(path.into());
            }
        }

        // Each directory above a change gets a new tree, and together those name no more than every file.
        let changed = self.update.added.iter().chain(&self.update.removed);
        let directories: HashSet<&Path> =
            changed.flat_map(|path| Path::new(OsStr::from_bytes(path)).ancestors().skip(1)).collect();
        if !directories.is_empty() {
            self.update.bytes += directories.len() as u64 * OBJECT_OVERHEAD;
            self.update.bytes += self.index.len() as u64 + self.entries.len() as u64 * ENTRY_OVERHEAD;
        }
        Ok(self.update)
    }

    /// Listings are mostly in the index's order, so `expected` is tried first.
    fn position(&self, path: &[u8], expected: usize) -> Option<usize> {
        let compare = |entry: &Entry| self.index[entry.path.clone()].cmp(path);
        if self.entries.get(expected).is_some_and(|entry| compare(entry).is_eq()) {
            return Some(expected);
        }
        self.entries.binary_search_by(compare).ok()
    }
}
