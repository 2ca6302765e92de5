//! The directory that an archive is unpacked into, and the way down to the one that is being filled.
//!
//! A directory gets its mode and its time when the archive leaves it, since filling it needs the right to write and
//! changes its time. An entry is made under a temporary name and then renamed, so none is ever seen in part.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{AtFlags, Mode, OFlags, RawMode, Timespec, Timestamps};
use rustix::io::Errno;

use crate::error::Error;
use crate::open;

const TEMPORARY_PREFIX: &str = ".ptyard-";
const TEMPORARY_SUFFIX: &str = ".part";

/// A name for a file that is not yet whole.
pub fn temporary_name() -> String {
    format!("{TEMPORARY_PREFIX}{:016x}{TEMPORARY_SUFFIX}", fastrand::u64(..))
}

pub fn is_temporary_name(name: &str) -> bool {
    name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX)
}

/// What an archive says of an entry, beside its contents.
#[derive(Clone, Copy)]
pub(crate) struct Attributes {
    pub permissions: Mode,
    /// Seconds since the Unix epoch.
    pub modified: i64,
}

impl Attributes {
    pub fn new(mode: u32, modified: u64) -> Self {
        let permissions = Mode::from_raw_mode((mode & 0o777) as RawMode);
        Self { permissions, modified: modified.try_into().unwrap_or(i64::MAX) }
    }

    pub fn times(self) -> Timestamps {
        Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_OMIT },
            last_modification: Timespec { tv_sec: self.modified, tv_nsec: 0 },
        }
    }
}

/// A directory that is open for filling.
struct Level {
    name: OsString,
    directory: Dir,
    /// Its mode when it was entered.
    original: Mode,
    was_made_writable: bool,
    wanted: Option<Attributes>,
}

impl Level {
    fn enter(parent: &Dir, name: &OsStr) -> io::Result<Self> {
        let directory = match open::directory(parent, name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                match rustix::fs::mkdirat(parent, name, Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => open::directory(parent, name)?,
                    Err(error) => return Err(error.into()),
                }
            }
            result => result?,
        };

        // Where it is someone else's, writing will fail by itself, or is allowed as it is.
        let original = Mode::from_raw_mode(rustix::fs::fstat(&directory)?.st_mode);
        let was_made_writable =
            !original.contains(Mode::RWXU) && rustix::fs::fchmod(&directory, original | Mode::RWXU).is_ok();
        Ok(Self { name: name.into(), directory, original, was_made_writable, wanted: None })
    }

    fn leave(self) -> io::Result<()> {
        let Some(wanted) = self.wanted else {
            if self.was_made_writable {
                rustix::fs::fchmod(&self.directory, self.original)?;
            }
            return Ok(());
        };

        // The set-group-id bit is how a volume passes on its group.
        let special_bits = self.original & (Mode::SGID | Mode::SVTX);
        let applied = rustix::fs::futimens(&self.directory, &wanted.times())
            .and_then(|()| rustix::fs::fchmod(&self.directory, wanted.permissions | special_bits));
        match applied {
            // It is someone else's, as /tmp and the top of a volume are.
            Ok(()) | Err(Errno::PERM | Errno::ACCESS) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

pub(crate) struct Destination {
    /// The first is the top, which stays until the end.
    levels: Vec<Level>,
}

impl Destination {
    pub fn open(top: &Dir) -> Result<Self, Error> {
        let here = OsStr::new(".");
        Ok(Self { levels: vec![Level::enter(top, here).map_err(Error::at(here.as_ref()))?] })
    }

    /// `path` is relative and has only plain names. It is empty for the top.
    pub fn add_directory(&mut self, path: &Path, attributes: Attributes) -> Result<(), Error> {
        self.go_to(path)?.wanted = Some(attributes);
        Ok(())
    }

    /// Prepares an entry that is no directory.
    pub fn draft<'a>(&'a mut self, path: &'a Path) -> Result<Draft<'a>, Error> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(Error::Outside(path.into()));
        };
        Ok(Draft { parent: &self.go_to(parent)?.directory, name, temporary: Some(temporary_name()) })
    }

    /// The directory that holds an entry which is there already.
    pub fn parent_of(&self, path: &Path) -> Result<Dir, Error> {
        open::directory_at(&self.levels[0].directory, path.parent().unwrap_or(path)).map_err(Error::at(path))
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.leave_to(0)
    }

    fn go_to(&mut self, path: &Path) -> Result<&mut Level, Error> {
        let shared = path.iter().zip(&self.levels[1..]).take_while(|(name, level)| **name == level.name).count();
        self.leave_to(shared + 1)?;

        for name in path.iter().skip(shared) {
            let entered = match self.levels.len() {
                depth if depth > open::DEPTH => Err(open::too_deep()),
                depth => Level::enter(&self.levels[depth - 1].directory, name),
            };
            let level = entered.map_err(|cause| Error::Entry { name: self.current_path().join(name), cause })?;
            self.levels.push(level);
        }

        let last = self.levels.len() - 1;
        Ok(&mut self.levels[last])
    }

    fn leave_to(&mut self, depth: usize) -> Result<(), Error> {
        while self.levels.len() > depth {
            let path = self.current_path();
            if let Some(level) = self.levels.pop() {
                level.leave().map_err(Error::at(&path))?;
            }
        }
        Ok(())
    }

    fn current_path(&self) -> PathBuf {
        self.levels.iter().skip(1).map(|level| &level.name).collect()
    }
}

/// After a failure, too, no directory stays more open than it was.
impl Drop for Destination {
    fn drop(&mut self) {
        while let Some(level) = self.levels.pop() {
            let _ = level.leave();
        }
    }
}

/// An entry under its temporary name. It is removed when this is dropped, unless it has been committed.
pub(crate) struct Draft<'a> {
    parent: &'a Dir,
    name: &'a OsStr,
    temporary: Option<String>,
}

impl Draft<'_> {
    pub fn create_file(&self) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(self.parent, self.temporary(), flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub fn commit_file(self, file: File, attributes: Attributes) -> io::Result<()> {
        rustix::fs::fchmod(&file, attributes.permissions)?;
        rustix::fs::futimens(&file, &attributes.times())?;
        self.commit()
    }

    /// The link may point anywhere, since nothing is written through one.
    pub fn commit_symlink(self, target: &Path, attributes: Attributes) -> io::Result<()> {
        rustix::fs::symlinkat(target, self.parent, self.temporary())?;
        rustix::fs::utimensat(self.parent, self.temporary(), &attributes.times(), AtFlags::SYMLINK_NOFOLLOW)?;
        self.commit()
    }

    pub fn commit_hard_link(self, source_parent: &Dir, source_name: &OsStr) -> io::Result<()> {
        rustix::fs::linkat(source_parent, source_name, self.parent, self.temporary(), AtFlags::empty())?;
        // If both names are the same file already, this leaves both. The drop removes the temporary one.
        Ok(rustix::fs::renameat(self.parent, self.temporary(), self.parent, self.name)?)
    }

    #[cfg(target_os = "linux")]
    pub fn commit_pipe(self, attributes: Attributes) -> io::Result<()> {
        rustix::fs::mkfifoat(self.parent, self.temporary(), attributes.permissions)?;
        self.commit()
    }

    fn commit(mut self) -> io::Result<()> {
        rustix::fs::renameat(self.parent, self.temporary(), self.parent, self.name)?;
        self.temporary = None;
        Ok(())
    }

    fn temporary(&self) -> &str {
        self.temporary.as_deref().unwrap_or_default()
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = rustix::fs::unlinkat(self.parent, temporary, AtFlags::empty());
        }
    }
}
