//! A directory that calls are confined to, and every operation on what it holds.
//!
//! Each access goes through one open handle to the directory, which the kernel confines it to. The methods block, so
//! call them through [`crate::disk::blocking`].

use std::collections::BinaryHeap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, File, Metadata, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};
use parking_lot::Mutex;
use ptyard_protocol::files::{Entry, Kind, Listing};
use ptyard_protocol::{ApiError, limits};
use ptyard_tree::Exclude;

use super::metadata;
use super::preconditions::Preconditions;
use super::resolved_path::{LastLink, ResolvedPath};

const UNAVAILABLE: http::StatusCode = http::StatusCode::SERVICE_UNAVAILABLE;

pub struct Root {
    dir: Dir,
    location: PathBuf,
    /// Held from the check of a precondition to the change that it allows. Roots overlap, so they share it.
    changing: Arc<Mutex<()>>,
}

/// A regular file that is open for reading.
pub(super) struct OpenFile {
    pub file: File,
    pub metadata: Metadata,
}

/// What a move or a new link does where something is in its way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfExists {
    Fail,
    Overwrite,
}

/// What deleting a directory does where that holds something.
#[derive(Clone, Copy)]
pub(super) enum IfNotEmpty {
    Fail,
    DeleteAll,
}

impl Root {
    pub fn open(location: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(location, cap_std::ambient_authority())?;
        Ok(Self { dir, location: location.into(), changing: Arc::default() })
    }

    pub(super) fn open_other(&self, location: &Path) -> io::Result<Self> {
        Ok(Self { changing: self.changing.clone(), ..Self::open(location)? })
    }

    /// The whole of a UTF-8 file of at most `limit` bytes.
    pub fn read_text(&self, path: &str, limit: usize) -> Result<String, ApiError> {
        let path = self.resolve(path, LastLink::Follow)?;
        let file = self.open_file(&path)?.file;

        let mut text = String::new();
        file.take(limit as u64 + 1).read_to_string(&mut text).map_err(|error| path.error(error))?;
        if text.len() > limit {
            return Err(ApiError::too_large(format!("the file is longer than {limit} bytes")));
        }
        Ok(text)
    }

    pub(super) fn resolve(&self, path: &str, last_link: LastLink) -> Result<ResolvedPath, ApiError> {
        ResolvedPath::new(&self.dir, &self.location, path, last_link)
    }

    /// What is at the path, if anything is.
    pub(super) fn metadata(&self, path: &ResolvedPath) -> Result<Option<Metadata>, ApiError> {
        if_present(self.dir.metadata(path)).map_err(|error| path.error(error))
    }

    /// Describes a symbolic link itself, and not its target.
    pub(super) fn stat(&self, path: &ResolvedPath) -> Result<Entry, ApiError> {
        let metadata = self.dir.symlink_metadata(path).map_err(|error| path.error(error))?;
        let mut target = None;
        if metadata.is_symlink() {
            target = Some(self.dir.read_link_contents(path).map_err(|error| path.error(error))?);
        }
        Ok(metadata::entry(path.name(), &metadata, target))
    }

    /// Whether the kernel makes the file up as it is read, so that its size says nothing.
    pub(super) fn is_generated(&self, path: &ResolvedPath) -> bool {
        let absolute = self.location.join(path);
        absolute.starts_with("/proc") || absolute.starts_with("/sys")
    }

    /// It fails if the directory cannot be read.
    pub(super) fn open_directory(&self, path: &ResolvedPath) -> Result<Dir, ApiError> {
        let opened = self.dir.open_dir(path).and_then(|found| ptyard_tree::open::directory(&found, ".".as_ref()));
        opened.map_err(|error| path.error(error))
    }

    /// The first page of names after `after`, in memory that does not grow with the directory.
    pub(super) fn list(&self, path: &ResolvedPath, after: &str, exclude: &Exclude) -> Result<Listing, ApiError> {
        let mut page = BinaryHeap::new();
        let mut more = false;
        for entry in self.dir.read_dir(path).map_err(|error| path.error(error))? {
            let name = entry.map_err(|error| path.error(error))?.file_name();
            let sort_key = name.to_string_lossy().into_owned();
            if sort_key.as_str() > after && !exclude.matches(&name) {
                page.push((sort_key, name));
            }
            if page.len() > limits::LISTING {
                page.pop();
                more = true;
            }
        }

        let mut entries = Vec::new();
        for (_, name) in page.into_sorted_vec() {
            match self.stat(&path.child(name)) {
                Ok(entry) => entries.push(entry),
                // A listing must not pass for whole when the sidecar could not look.
                Err(error) if error.code == UNAVAILABLE => return Err(error),
                // It has gone in the meantime.
                Err(_) => {}
            }
        }
        Ok(Listing { entries, more, skipped: Vec::new() })
    }

    pub(super) fn open_file(&self, path: &ResolvedPath) -> Result<OpenFile, ApiError> {
        // Opening must not block, or a named pipe would hold the thread for ever.
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let file = self.dir.open_with(path, &options).map_err(|error| path.error(error))?;

        let metadata = file.metadata().map_err(|error| path.error(error))?;
        match metadata::kind(&metadata) {
            Kind::File => Ok(OpenFile { file, metadata }),
            Kind::Directory => Err(ApiError::conflict(format!("{path} is a directory"))),
            Kind::Symlink | Kind::Other => Err(ApiError::conflict(format!("{path} is not a regular file"))),
        }
    }

    /// Opens a file for writing from its start, and makes it and its directories if need be.
    pub(super) fn open_emptied(
        &self,
        path: &ResolvedPath,
        preconditions: &Preconditions,
        mode: Option<u32>,
    ) -> Result<File, ApiError> {
        let _changing = self.changing.lock();
        preconditions.check(path, self.writable_metadata(path)?.as_ref())?;
        self.mkdir(&path.parent(), None)?;

        let mut options = OpenOptions::new();
        options.write(true).create(true).custom_flags(libc::O_NONBLOCK);
        let file = self.dir.open_with(path, &options).map_err(|error| path.error(error))?;
        if let Some(mode) = mode {
            file.set_permissions(Permissions::from_mode(mode)).map_err(|error| path.error(error))?;
        }
        file.set_len(0).map_err(|error| path.error(error))?;
        Ok(file)
    }

    /// What a write would replace, which must be a regular file.
    pub(super) fn writable_metadata(&self, path: &ResolvedPath) -> Result<Option<Metadata>, ApiError> {
        match self.metadata(path)? {
            Some(current) if !current.is_file() => Err(ApiError::conflict(format!("{path} is not a regular file"))),
            current => Ok(current),
        }
    }

    /// Fails if the path exists.
    pub(super) fn create_file(&self, path: &ResolvedPath) -> io::Result<File> {
        self.dir.open_with(path, OpenOptions::new().write(true).create_new(true))
    }

    pub(super) fn remove_file(&self, path: &ResolvedPath) -> io::Result<()> {
        self.dir.remove_file(path)
    }

    /// Makes missing parents too. `mode` applies to the last directory alone.
    pub(super) fn mkdir(&self, path: &ResolvedPath, mode: Option<u32>) -> Result<(), ApiError> {
        self.dir.create_dir_all(path).map_err(|error| path.error(error))?;
        if let Some(mode) = mode {
            self.dir.set_permissions(path, Permissions::from_mode(mode)).map_err(|error| path.error(error))?;
        }
        Ok(())
    }

    /// The link may point anywhere; following it is what is confined.
    pub(super) fn symlink(&self, path: &ResolvedPath, target: &str, if_exists: IfExists) -> Result<(), ApiError> {
        if if_exists == IfExists::Overwrite {
            let _ = self.remove_file(path);
        }
        self.dir.symlink_contents(target, path).map_err(|error| path.error(error))
    }

    /// Puts a finished file in the place of `target`, if the preconditions still hold for that.
    pub(super) fn replace(
        &self,
        target: &ResolvedPath,
        replacement: &ResolvedPath,
        preconditions: &Preconditions,
    ) -> Result<Entry, ApiError> {
        let _changing = self.changing.lock();
        preconditions.check(target, self.metadata(target)?.as_ref())?;
        self.dir.rename(replacement, &self.dir, target).map_err(|error| target.error(error))?;
        self.stat(target)
    }

    /// The preconditions are about `from`. Missing parents of `to` are made.
    pub(super) fn rename(
        &self,
        from: &ResolvedPath,
        to: &ResolvedPath,
        if_exists: IfExists,
        preconditions: &Preconditions,
    ) -> Result<(), ApiError> {
        let _changing = self.changing.lock();
        self.check_removable(from, preconditions)?;
        let in_the_way = if_present(self.dir.symlink_metadata(to)).map_err(|error| to.error(error))?;
        if if_exists == IfExists::Fail && in_the_way.is_some() {
            return Err(ApiError::conflict(format!("{to} exists; set overwrite to replace it")));
        }

        self.mkdir(&to.parent(), None)?;
        self.dir.rename(from, &self.dir, to).map_err(|error| to.error(error))
    }

    pub(super) fn delete(
        &self,
        path: &ResolvedPath,
        if_not_empty: IfNotEmpty,
        preconditions: &Preconditions,
    ) -> Result<(), ApiError> {
        let changing = self.changing.lock();
        let metadata = self.check_removable(path, preconditions)?;
        if !metadata.is_dir() {
            return self.remove_file(path).map_err(|error| path.error(error));
        }

        // A large tree takes long to delete, and must not hold up every write.
        drop(changing);
        let removed = match if_not_empty {
            IfNotEmpty::Fail => self.dir.remove_dir(path),
            IfNotEmpty::DeleteAll => self.dir.remove_dir_all(path),
        };
        removed.map_err(|error| path.error(error))
    }

    fn check_removable(&self, path: &ResolvedPath, preconditions: &Preconditions) -> Result<Metadata, ApiError> {
        if path.is_root() {
            return Err(ApiError::bad_request(format!(
                "{} itself cannot be moved or deleted",
                self.location.display()
            )));
        }

        let metadata = self.dir.symlink_metadata(path).map_err(|error| path.error(error))?;
        preconditions.check(path, Some(&metadata))?;
        Ok(metadata)
    }
}

/// Only a path that is known to lead nowhere is free. One that could not be looked at must not be overwritten.
fn if_present(result: io::Result<Metadata>) -> io::Result<Option<Metadata>> {
    match result {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}
