//! Visits a tree in order: each directory sorted by name, and just before what it holds.
//!
//! Memory grows with the tree's depth, but not with a directory's size. An entry that vanishes meanwhile is passed over.

use std::collections::BinaryHeap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, Metadata};

use crate::exclude::Exclude;
use crate::open;

/// How many of a directory's names are held at a time. A larger one is read again for each batch.
const BATCH: usize = 16_384;

pub struct Walk {
    exclude: Exclude,
    /// From the top down to the directory that is being read.
    levels: Vec<Level>,
    /// The directory that was found last. It is opened only when the walk goes on.
    to_enter: Option<OsString>,
}

/// One entry. A link is described, not followed.
pub struct Found {
    /// Relative to the top.
    pub path: PathBuf,
    pub parent: Arc<Dir>,
    pub metadata: Metadata,
}

impl Found {
    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }
}

/// An entry that could not be looked at, or a directory that could not be read. The walk can go on.
#[derive(Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Names sort as a client sees them, which is as text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    text: String,
    /// Only where it is not UTF-8.
    bytes: Option<OsString>,
}

impl Name {
    fn new(name: OsString) -> Self {
        match name.into_string() {
            Ok(text) => Self { text, bytes: None },
            Err(bytes) => Self { text: bytes.to_string_lossy().into(), bytes: Some(bytes) },
        }
    }

    fn into_os_string(self) -> OsString {
        self.bytes.unwrap_or_else(|| self.text.into())
    }
}

struct Level {
    directory: Arc<Dir>,
    path: PathBuf,
    /// The next name is last.
    batch: Vec<Name>,
    /// The next batch has the names after this one.
    cursor: Option<Name>,
    is_last_batch: bool,
}

impl Level {
    fn new(directory: Dir, path: PathBuf) -> Self {
        Self { directory: Arc::new(directory), path, batch: Vec::new(), cursor: None, is_last_batch: false }
    }

    fn next_name(&mut self) -> io::Result<Option<OsString>> {
        if self.batch.is_empty() && !self.is_last_batch {
            self.is_last_batch = true;
            self.read_batch()?;
        }
        Ok(self.batch.pop().map(Name::into_os_string))
    }

    fn read_batch(&mut self) -> io::Result<()> {
        let mut first_names = BinaryHeap::new();
        let mut has_more = false;
        for entry in self.directory.entries()? {
            let name = Name::new(entry?.file_name());
            if self.cursor.as_ref().is_none_or(|cursor| name > *cursor) {
                first_names.push(name);
            }
            if first_names.len() > BATCH {
                first_names.pop();
                has_more = true;
            }
        }

        self.is_last_batch = !has_more;
        self.cursor = first_names.peek().cloned();
        self.batch = first_names.into_sorted_vec();
        self.batch.reverse();
        Ok(())
    }
}

impl Walk {
    pub fn new(top: Dir, exclude: Exclude) -> Self {
        Self { exclude, levels: vec![Level::new(top, PathBuf::new())], to_enter: None }
    }

    /// Starts with what follows this path, which need not exist any more.
    pub fn after(mut self, path: &Path) -> Self {
        for component in path.components() {
            let Component::Normal(name) = component else { break };

            let depth = self.levels.len();
            let is_first = self.to_enter.is_none();
            if self.enter().is_err() || (!is_first && self.levels.len() == depth) {
                break;
            }
            if let Some(level) = self.levels.last_mut() {
                level.cursor = Some(Name::new(name.into()));
            }
            self.to_enter = Some(name.into());
        }
        self
    }

    fn enter(&mut self) -> Result<(), Unreadable> {
        let (Some(name), Some(parent)) = (self.to_enter.take(), self.levels.last()) else { return Ok(()) };
        let path = parent.path.join(&name);

        match open::directory(&parent.directory, &name) {
            Ok(_) if self.levels.len() > open::DEPTH => return Err(Unreadable { path, cause: open::too_deep() }),
            Ok(directory) => self.levels.push(Level::new(directory, path)),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
            Err(cause) => return Err(Unreadable { path, cause }),
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<Option<Found>, Unreadable> {
        self.enter()?;

        while let Some(level) = self.levels.last_mut() {
            let next = level.next_name().map_err(|cause| Unreadable { path: level.path.clone(), cause })?;
            let Some(name) = next else {
                self.levels.pop();
                continue;
            };
            if self.exclude.matches(&name) {
                continue;
            }

            let path = level.path.join(&name);
            let metadata = match level.directory.symlink_metadata(&name) {
                Ok(metadata) => metadata,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(cause) => return Err(Unreadable { path, cause }),
            };
            if metadata.is_dir() {
                self.to_enter = Some(name);
            }
            return Ok(Some(Found { path, parent: level.directory.clone(), metadata }));
        }
        Ok(None)
    }
}

impl Iterator for Walk {
    type Item = Result<Found, Unreadable>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
