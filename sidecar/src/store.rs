//! Loads the volume's records at boot, and writes them behind the terminal's back, so that no caller waits for the disk.
//!
//! The formats are in `ptyard_records`. Each Shell and each conversation has one [`Saved`], the only writer of its file.

use std::fs;
use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use ptyard_records::atomic::replace;
use ptyard_records::{Document, layout};
use tokio::sync::watch;

use crate::disk::blocking;

/// How long a failed write, as on a full volume, waits for its next try.
const RETRY: Duration = Duration::from_secs(5);

/// An object's record, as it was found on the volume.
pub struct Stored<T> {
    pub uid: String,
    pub folder: PathBuf,
    pub record: T,
}

/// Loads the record in every folder of `parent`. One that cannot be read is reported and left as it is.
pub fn load_all<T: Document>(parent: &Path) -> Vec<Stored<T>> {
    let mut all = Vec::new();
    for uid in layout::uids(parent) {
        let folder = parent.join(&uid);
        match T::load(&folder) {
            Ok(record) => all.push(Stored { uid, folder, record }),
            Err(error) => eprintln!("cannot read {}: {error}", T::path(&folder).display()),
        }
    }
    all
}

/// A record's file, which follows the latest value that it was given. At most one value waits to be written.
pub struct Saved<T> {
    requests: watch::Sender<Request>,
    attempts: watch::Receiver<Attempt>,
    record: PhantomData<fn(&T)>,
}

/// What the file should become.
#[derive(Clone, Default)]
struct Request {
    /// Counts from 1.
    number: u64,
    change: Change,
}

#[derive(Clone, Default)]
enum Change {
    #[default]
    Nothing,
    Write(Vec<u8>),
    RemoveFolder,
}

/// The latest request that was tried.
#[derive(Default)]
struct Attempt {
    number: u64,
    error: Option<String>,
}

impl<T: Document> Saved<T> {
    /// Touches nothing in `folder` until it is given a value.
    pub fn new(folder: PathBuf) -> Self {
        let requests = watch::Sender::default();
        let (report, attempts) = watch::channel(Attempt::default());
        tokio::spawn(write_behind(T::path(&folder), requests.subscribe(), report));
        Self { requests, attempts, record: PhantomData }
    }

    pub fn save(&self, record: &T) {
        match record.encode() {
            Ok(bytes) => self.request(Change::Write(bytes)),
            Err(error) => eprintln!("cannot encode {}: {error}", T::FILE_NAME),
        }
    }

    /// Removes the file with its folder, for good: later values are ignored.
    pub fn remove(&self) {
        self.request(Change::RemoveFolder);
    }

    fn request(&self, change: Change) {
        self.requests.send_modify(|request| {
            if !matches!(request.change, Change::RemoveFolder) {
                *request = Request { number: request.number + 1, change };
            }
        });
    }

    /// Waits until the latest value is on disk, or has failed to get there.
    pub async fn flushed(&self) -> io::Result<()> {
        let latest = self.requests.borrow().number;
        let mut attempts = self.attempts.clone();
        let attempt = attempts.wait_for(|attempt| attempt.number >= latest).await.map_err(io::Error::other)?;

        match &attempt.error {
            Some(error) => Err(io::Error::other(error.clone())),
            None => Ok(()),
        }
    }
}

/// Carries out the latest request, and tries again while it fails, until the [`Saved`] is dropped.
async fn write_behind(file: PathBuf, mut requests: watch::Receiver<Request>, report: watch::Sender<Attempt>) {
    let mut is_failing = false;
    loop {
        tokio::select! {
            changed = requests.changed() => if changed.is_err() { return },
            () = tokio::time::sleep(RETRY), if is_failing => {}
        }

        let Request { number, change } = requests.borrow_and_update().clone();
        let target = file.clone();
        let result = blocking(move || change.apply(&target)).await;

        if let Err(error) = &result
            && !is_failing
        {
            eprintln!("cannot write {}: {error}", file.display());
        }
        is_failing = result.is_err();
        report.send_replace(Attempt { number, error: result.err().map(|error| error.to_string()) });
    }
}

impl Change {
    fn apply(self, file: &Path) -> io::Result<()> {
        match self {
            Self::Nothing => Ok(()),
            Self::Write(bytes) => replace(file, &bytes),
            Self::RemoveFolder => match file.parent() {
                Some(folder) if folder.exists() => fs::remove_dir_all(folder),
                _ => Ok(()),
            },
        }
    }
}

#[cfg(test)]
pub mod tests {
    use ptyard_records::ShellRecord;

    use super::*;

    /// A copy of the state that a release with this format version left on a volume.
    pub fn fixture(version: u32) -> tempfile::TempDir {
        let copy = tempfile::tempdir().unwrap();
        let source = format!("{}/../crates/records/fixtures/state-v{version}", env!("CARGO_MANIFEST_DIR"));
        copy_tree(Path::new(&source), copy.path());
        copy
    }

    /// Not `cp`, whose exit another test's reaper could take.
    fn copy_tree(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap() {
            let entry = entry.unwrap();
            let target = to.join(entry.file_name());
            if entry.path().is_dir() {
                copy_tree(&entry.path(), &target);
            } else {
                fs::copy(entry.path(), target).unwrap();
            }
        }
    }

    fn named(name: impl ToString) -> ShellRecord {
        ShellRecord { name: name.to_string(), ..ShellRecord::default() }
    }

    #[tokio::test]
    async fn the_last_value_wins_and_removal_is_final() {
        let state = tempfile::tempdir().unwrap();
        let folder = state.path().join("a");
        let saved = Saved::new(folder.clone());

        for number in 1..=50 {
            saved.save(&named(number));
        }
        saved.flushed().await.unwrap();
        assert_eq!(fs::read(ShellRecord::path(&folder)).unwrap(), named(50).encode().unwrap());

        saved.remove();
        saved.save(&named(51));
        saved.flushed().await.unwrap();
        assert!(!folder.exists());
    }

    #[tokio::test(start_paused = true)]
    async fn a_failed_write_is_reported_and_tried_again() {
        let state = tempfile::tempdir().unwrap();
        let folder = state.path().join("a");
        fs::write(&folder, "a file where the folder should be").unwrap();
        let saved = Saved::new(folder.clone());

        saved.save(&named("demo"));
        assert!(saved.flushed().await.is_err());

        fs::remove_file(&folder).unwrap();
        saved.attempts.clone().wait_for(|attempt| attempt.error.is_none()).await.unwrap();
        assert_eq!(ShellRecord::load(&folder).unwrap(), named("demo"));
    }

    #[test]
    fn a_record_that_cannot_be_read_is_skipped_and_left_as_it_is() {
        let parent = tempfile::tempdir().unwrap();
        named("demo").save(&parent.path().join("known")).unwrap();
        let newer = ShellRecord::path(&parent.path().join("newer"));
        replace(&newer, br#"{"version":2}"#).unwrap();

        let loaded = load_all::<ShellRecord>(parent.path());

        assert_eq!(loaded.iter().map(|stored| stored.uid.as_str()).collect::<Vec<_>>(), ["known"]);
        assert_eq!(fs::read(newer).unwrap(), br#"{"version":2}"#);
    }
}
