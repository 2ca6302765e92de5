//! Reading the `.json` records at boot, and reporting those that cannot be read for as long as that lasts.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptyard_records::{Document, Error, layout};
use tokio::time::sleep;

use super::RETRY;
use crate::disk;
use crate::host::Host;

/// A larger file is none that a sidecar wrote, and reading it could use up the pod's memory.
const MAX_BYTES: u64 = 16 * 1024 * 1024;

/// An object's record, as it was found on the volume.
pub struct Stored<T> {
    pub uid: String,
    pub folder: PathBuf,
    pub record: T,
}

/// Loads the record in every folder of `parent`. One that cannot be read is reported and left as it is. It blocks.
pub fn open_all<T: Document + 'static>(host: &Arc<Host>, parent: &Path) -> Vec<Stored<T>> {
    let mut all = Vec::new();
    let mut unreadable = Vec::new();
    for uid in layout::uids(parent) {
        let folder = parent.join(&uid);
        match read(&folder) {
            Ok(Some(record)) => all.push(Stored { uid, folder, record }),
            Ok(None) => {}
            Err(error) => {
                host.record_damaged(&T::path(&folder), Unreadable(error));
                unreadable.push(folder);
            }
        }
    }

    if !unreadable.is_empty() {
        tokio::spawn(await_mending::<T>(host.clone(), unreadable));
    }
    all
}

/// Why a record is not used, and what a person can do about it.
#[derive(Debug, thiserror::Error)]
#[error("it cannot be read, and is left as it is until it is removed, or mended and the workspace restarted ({0})")]
pub(super) struct Unreadable(pub Error);

/// The record in `folder`, if it has one. Whatever else is in its place, such as a broken link, is an error. It blocks.
pub fn read<T: Document>(folder: &Path) -> Result<Option<T>, Error> {
    let metadata = match fs::symlink_metadata(T::path(folder)) {
        Ok(metadata) => metadata,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(error.into()),
    };

    // Opening a named pipe would block for ever.
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is not a regular file of at most {MAX_BYTES} bytes")).into());
    }
    T::load(folder).map(Some)
}

/// Takes back the report on each record once it is gone. Nothing else would, if its object no longer exists.
async fn await_mending<T: Document + 'static>(host: Arc<Host>, mut folders: Vec<PathBuf>) {
    while !folders.is_empty() {
        sleep(RETRY).await;

        let host = host.clone();
        let check = move || {
            let (gone, left): (Vec<_>, Vec<_>) =
                folders.into_iter().partition(|folder| T::path(folder).symlink_metadata().is_err());
            for folder in gone {
                host.record_mended(&T::path(&folder));
            }
            left
        };
        folders = disk::run(check).await;
    }
}

#[cfg(test)]
mod tests {
    use ptyard_records::ShellRecord;
    use rustix::fs::{CWD, Mode};

    use super::*;
    use crate::store::replace;

    #[tokio::test(start_paused = true)]
    async fn records_that_cannot_be_read_are_left_and_reported_until_they_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let host = Host::for_tests(parent.path());
        let file = |uid: &str| ShellRecord::path(&parent.path().join(uid));
        ShellRecord::default().save(&parent.path().join("known")).unwrap();
        replace(&file("newer"), br#"{"version":2}"#).unwrap();
        replace(&file("torn"), b"{\"version\":1,\"name\":\"caf\xc3").unwrap();
        fs::create_dir(parent.path().join("no-record-yet")).unwrap();
        fs::create_dir(parent.path().join("pipe")).unwrap();
        rustix::fs::mkfifoat(CWD, file("pipe"), Mode::RWXU).unwrap();
        fs::create_dir(parent.path().join("link")).unwrap();
        std::os::unix::fs::symlink("nowhere", file("link")).unwrap();

        let loaded = open_all::<ShellRecord>(&host, parent.path());

        assert_eq!(loaded.iter().map(|stored| stored.uid.as_str()).collect::<Vec<_>>(), ["known"]);
        assert_eq!(fs::read(file("newer")).unwrap(), br#"{"version":2}"#);
        assert_eq!(host.volume().damage.len(), 4);

        for uid in ["newer", "torn", "pipe", "link"] {
            fs::remove_file(file(uid)).unwrap();
        }
        host.until(|| host.volume().damage.is_empty().then_some(())).await;
    }
}
