//! An atomic write: a reader sees the old file or the whole new one, and a write that breaks off leaves nothing.
//!
//! Everything here blocks, so call it through [`crate::disk::blocking`].

use std::io::{self, Write};
use std::sync::Arc;
use std::time::SystemTime;

use cap_std::fs::{File, MetadataExt, Permissions, PermissionsExt};
use ptyard_protocol::ApiError;
use ptyard_protocol::files::Entry;

use super::metadata::PERMISSION_BITS;
use super::preconditions::Preconditions;
use super::resolved_path::{LastLink, ResolvedPath};
use super::root::Root;

/// Writes a whole file, and makes its missing directories.
pub fn write_file(root: Arc<Root>, path: &str, bytes: &[u8]) -> Result<(), ApiError> {
    let mut draft = Draft::begin(root, path, Preconditions::default(), None)?;
    draft.write(bytes)?;
    draft.commit(None)?;
    Ok(())
}

/// Gives a file that has been written its time, and returns once it is on the disk.
pub fn complete(file: &File, modified: Option<SystemTime>) -> io::Result<()> {
    if let Some(modified) = modified {
        file.try_clone()?.into_std().set_modified(modified)?;
    }
    file.sync_all()
}

/// A temporary file beside the target. It is removed when this is dropped, unless it has taken the target's place.
pub struct Draft {
    root: Arc<Root>,
    target: ResolvedPath,
    preconditions: Preconditions,
    temporary: ResolvedPath,
    /// Only the drop takes it.
    file: Option<File>,
}

impl Draft {
    /// Makes missing directories. Without a `mode`, a file that is replaced passes on its own.
    pub fn begin(
        root: Arc<Root>,
        path: &str,
        preconditions: Preconditions,
        mode: Option<u32>,
    ) -> Result<Self, ApiError> {
        let target = root.resolve(path, LastLink::Follow)?;
        let current = root.writable_metadata(&target)?;
        // The commit checks again. This spares the client an upload that cannot succeed.
        preconditions.check(&target, current.as_ref())?;

        let folder = target.parent();
        root.mkdir(&folder, None)?;
        let temporary = folder.child(ptyard_tree::temporary_name());
        let file = root.create_file(&temporary).map_err(|error| target.error(error))?;
        let draft = Self { root, target, preconditions, temporary, file: Some(file) };

        let inherited_mode = current.map(|current| current.mode() & PERMISSION_BITS);
        if let Some(mode) = mode.or(inherited_mode) {
            draft.with_file(|file| file.set_permissions(Permissions::from_mode(mode)))?;
        }
        Ok(draft)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), ApiError> {
        self.with_file(|mut file| file.write_all(bytes))
    }

    pub fn commit(&self, modified: Option<SystemTime>) -> Result<Entry, ApiError> {
        self.with_file(|file| complete(file, modified))?;
        self.root.replace(&self.target, &self.temporary, &self.preconditions)
    }

    fn with_file(&self, action: impl FnOnce(&File) -> io::Result<()>) -> Result<(), ApiError> {
        self.file.as_ref().map_or(Ok(()), action).map_err(|error| self.target.error(error))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // Removing may need a descriptor, and the file's own could be the last.
        self.file = None;
        let _ = self.root.remove_file(&self.temporary);
    }
}
