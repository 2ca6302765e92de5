//! Opens one entry of a directory. A symbolic link is refused.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// How deep a tree may be. Each level holds a descriptor.
pub(crate) const DEPTH: usize = 256;

const READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// `name` must be one component, and not `..`.
pub fn directory(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    match rustix::fs::openat(parent, name, READ | OFlags::DIRECTORY, Mode::empty()) {
        Ok(fd) => Ok(Dir::from_std_file(fd.into())),
        Err(Errno::LOOP | Errno::NOTDIR) => {
            Err(io::Error::new(io::ErrorKind::NotADirectory, "it is not a directory, and no link is followed"))
        }
        Err(error) => Err(error.into()),
    }
}

/// The directory at a relative path, of which no part is a link.
pub fn directory_at(top: &Dir, path: &Path) -> io::Result<Dir> {
    let mut current = top.try_clone()?;
    for component in path.components() {
        let std::path::Component::Normal(name) = component else { return Err(io::ErrorKind::InvalidInput.into()) };
        current = directory(&current, name)?;
    }
    Ok(current)
}

/// Opens a regular file for reading.
pub fn file(parent: &Dir, name: &OsStr) -> io::Result<File> {
    // A named pipe that has taken the file's place must not block the open.
    let file = File::from(rustix::fs::openat(parent, name, READ | OFlags::NONBLOCK, Mode::empty())?);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is no longer a regular file"));
    }
    Ok(file)
}

pub(crate) fn too_deep() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, format!("it is more than {DEPTH} directories deep"))
}
