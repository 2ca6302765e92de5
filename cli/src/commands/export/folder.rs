//! The folder that an export writes to.
//!
//! Names come from the cluster, so none may lead out of it. Records can hold secrets, so only the user may read what
//! is made. A file gets its name only once it is whole.

use std::fs::{self, DirBuilder};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

const PRIVATE: u32 = 0o700;

#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Keep,
    Replace,
}

pub struct Folder {
    root: PathBuf,
    existing: Existing,
}

/// A file that is being written. Dropping it leaves nothing behind.
pub struct Draft {
    file: BufWriter<NamedTempFile>,
    destination: PathBuf,
    existing: Existing,
}

impl Folder {
    pub fn open(root: &Path, existing: Existing) -> Result<Self> {
        let context = || format!("cannot use the folder {}", root.display());
        DirBuilder::new().recursive(true).mode(PRIVATE).create(root).with_context(context)?;

        if existing == Existing::Keep && fs::read_dir(root).with_context(context)?.next().is_some() {
            bail!("{} is not empty; name another folder, or pass --force to write into it", root.display());
        }
        Ok(Self { root: root.to_owned(), existing })
    }

    /// `path` is the names of the folders below the root, and then the file's.
    pub fn create(&self, path: &[&str]) -> Result<Draft> {
        for name in path {
            ensure!(is_plain(name), "{name:?} cannot be the name of a file");
        }
        let (file_name, folders) = path.split_last().context("a file needs a name")?;

        let mut parent = self.root.clone();
        for name in folders {
            parent.push(name);
            make_folder(&parent).with_context(|| format!("cannot make {}", parent.display()))?;
        }

        let file = NamedTempFile::new_in(&parent).with_context(|| format!("cannot write in {}", parent.display()))?;
        Ok(Draft { file: BufWriter::new(file), destination: parent.join(file_name), existing: self.existing })
    }

    /// Removes a file of the root, if there is one.
    pub fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.root.join(name)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).context(format!("cannot replace {name}")),
            _ => Ok(()),
        }
    }
}

impl Draft {
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.file.write_all(bytes.as_ref()).context("cannot write the file")
    }

    pub fn finish(self) -> Result<()> {
        let file = self.file.into_inner().map_err(io::IntoInnerError::into_error).context("cannot write the file")?;

        let named = match self.existing {
            Existing::Keep => file.persist_noclobber(&self.destination),
            Existing::Replace => file.persist(&self.destination),
        };
        named.map_err(|failure| failure.error).context("cannot name the file")?;
        Ok(())
    }
}

fn is_plain(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
    !name.is_empty() && !name.starts_with('.') && name.bytes().all(is_allowed)
}

/// A link is no folder, since it could lead anywhere.
fn make_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(PRIVATE).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && fs::symlink_metadata(path)?.is_dir() => Ok(()),
        made => made,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn save(folder: &Folder, path: &[&str], text: &str) -> Result<()> {
        let mut draft = folder.create(path)?;
        draft.write(text)?;
        draft.finish()
    }

    fn count(folder: &Path) -> usize {
        fs::read_dir(folder).unwrap().count()
    }

    #[test]
    fn what_is_made_is_private() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("new");
        save(&Folder::open(&root, Existing::Keep).unwrap(), &["a", "b.txt"], "secret").unwrap();

        for (path, expected) in [("", 0o700), ("a", 0o700), ("a/b.txt", 0o600)] {
            assert_eq!(fs::metadata(root.join(path)).unwrap().permissions().mode() & 0o777, expected, "{path}");
        }
    }

    #[test]
    fn no_name_or_link_leads_out() {
        let root = tempfile::tempdir().unwrap();
        let outside = tempfile::tempdir().unwrap();
        symlink(outside.path(), root.path().join("folder")).unwrap();
        symlink(outside.path().join("file"), root.path().join("file")).unwrap();
        let folder = Folder::open(root.path(), Existing::Replace).unwrap();

        for name in ["..", ".", "", "a/b", outside.path().to_str().unwrap(), "a\0", "a\n", "folder"] {
            assert!(save(&folder, &[name, "x"], "text").is_err(), "{name:?}");
        }
        save(&folder, &["file"], "text").unwrap();

        assert_eq!(count(outside.path()), 0);
        assert_eq!(count(root.path()), 2);
    }

    #[test]
    fn a_file_is_replaced_only_on_request_and_only_by_a_whole_one() {
        let root = tempfile::tempdir().unwrap();
        let text = || fs::read_to_string(root.path().join("a")).unwrap();

        let first = Folder::open(root.path(), Existing::Keep).unwrap();
        save(&first, &["a"], "old").unwrap();
        assert!(save(&first, &["a"], "new").is_err());
        assert!(Folder::open(root.path(), Existing::Keep).is_err());

        let forced = Folder::open(root.path(), Existing::Replace).unwrap();
        forced.create(&["a"]).unwrap().write("half").unwrap();
        assert_eq!(text(), "old");
        assert_eq!(count(root.path()), 1);

        save(&forced, &["a"], "new").unwrap();
        assert_eq!(text(), "new");
    }
}
