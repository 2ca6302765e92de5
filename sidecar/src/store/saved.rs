//! The one writer of a `.json` record. Its owner gives it each new value, and never waits unless it asks to.

use std::fs;
use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptyard_records::Document;
use tokio::sync::watch;

use super::load::{self, Unreadable};
use super::{RETRY, replace};
use crate::disk;
use crate::host::Host;

/// A record's file, which follows the latest value that it was given. At most one value waits to be written.
pub struct Saved<T> {
    requests: watch::Sender<Request>,
    attempts: watch::Receiver<Attempt>,
    record: PhantomData<fn(&T)>,
}

/// What the file should become.
#[derive(Clone)]
struct Request {
    /// Counts from 1.
    number: u64,
    change: Change,
}

#[derive(Clone)]
enum Change {
    Nothing,
    Write(Arc<[u8]>),
    RemoveFolder,
}

/// The latest request that was tried.
#[derive(Default)]
struct Attempt {
    number: u64,
    error: Option<String>,
}

impl<T: Document + 'static> Saved<T> {
    /// `loaded` is what was read from `folder`, if anything was. Without it, a file that is there already holds what
    /// the owner does not know, so saving fails until that file is gone.
    pub fn open(host: Arc<Host>, folder: PathBuf, loaded: Option<&T>) -> Self {
        let content: Option<Arc<[u8]>> = loaded.and_then(|record| record.encode().ok()).map(Arc::from);
        let change = content.clone().map_or(Change::Nothing, Change::Write);

        let requests = watch::Sender::new(Request { number: 0, change });
        let (report, attempts) = watch::channel(Attempt::default());
        let file = File { folder, is_ours: loaded.is_some(), content };
        tokio::spawn(write_behind::<T>(host, file, requests.subscribe(), report));
        Self { requests, attempts, record: PhantomData }
    }

    pub fn save(&self, record: &T) {
        match record.encode() {
            Ok(bytes) => self.request(Change::Write(bytes.into())),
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

    /// Waits until the latest value is on disk, or has failed to get there. It tries afresh, so a file that has been
    /// removed meanwhile is written again. The error names the file.
    pub async fn flushed(&self) -> io::Result<()> {
        self.requests.send_modify(|request| request.number += 1);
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
async fn write_behind<T: Document + 'static>(
    host: Arc<Host>,
    mut file: File,
    mut requests: watch::Receiver<Request>,
    report: watch::Sender<Attempt>,
) {
    let path = T::path(&file.folder);
    let mut is_failing = false;
    loop {
        tokio::select! {
            changed = requests.changed() => if changed.is_err() { return },
            () = tokio::time::sleep(RETRY), if is_failing => {}
        }

        let Request { number, change } = requests.borrow_and_update().clone();
        let affected = if matches!(change, Change::RemoveFolder) { file.folder.clone() } else { path.clone() };
        let result;
        (file, result) = disk::run(move || {
            let result = file.apply::<T>(change);
            (file, result)
        })
        .await;

        match &result {
            Ok(()) => host.record_mended(&affected),
            // One failed write may be a passing shortage, such as of descriptors.
            Err(Failure::Write(_)) if !is_failing => {}
            Err(failure) => host.record_damaged(&path, failure),
        }
        is_failing = result.is_err();
        let error = result.err().map(|failure| format!("{}: {failure}", path.display()));
        report.send_replace(Attempt { number, error });
    }
}

struct File {
    folder: PathBuf,
    /// Whether whatever is there has been read or written by this sidecar.
    is_ours: bool,
    /// What it is known to hold.
    content: Option<Arc<[u8]>>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error("it was not read at the start, and is left as it is until it is removed or the workspace restarted")]
    Unread,
    #[error("it cannot be written ({0})")]
    Write(#[from] io::Error),
}

impl File {
    /// It blocks.
    fn apply<T: Document>(&mut self, change: Change) -> Result<(), Failure> {
        let bytes = match change {
            Change::Nothing => return Ok(()),
            Change::RemoveFolder => return Ok(remove_folder(&self.folder)?),
            Change::Write(bytes) => bytes,
        };

        if !self.is_ours && load::read::<T>(&self.folder).map_err(Unreadable)?.is_some() {
            return Err(Failure::Unread);
        }
        self.is_ours = true;

        let path = T::path(&self.folder);
        if self.content.take().as_ref() != Some(&bytes) || !path.exists() {
            replace(&path, &bytes)?;
        }
        self.content = Some(bytes);
        Ok(())
    }
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use ptyard_records::ShellRecord;

    use super::*;

    struct Volume {
        host: Arc<Host>,
        folder: PathBuf,
        _state: tempfile::TempDir,
    }

    impl Volume {
        fn new() -> Self {
            let state = tempfile::tempdir().unwrap();
            Self { host: Host::for_tests(state.path()), folder: state.path().join("a"), _state: state }
        }

        fn open(&self, loaded: Option<&ShellRecord>) -> Saved<ShellRecord> {
            Saved::open(self.host.clone(), self.folder.clone(), loaded)
        }

        async fn until_damaged_files(&self, count: usize) {
            self.host.until(|| (self.host.volume().damage.len() == count).then_some(())).await;
        }
    }

    fn named(name: impl ToString) -> ShellRecord {
        ShellRecord { name: name.to_string(), ..ShellRecord::default() }
    }

    #[tokio::test]
    async fn the_last_value_wins_and_removal_is_final() {
        let volume = Volume::new();
        let saved = volume.open(None);

        for number in 1..=50 {
            saved.save(&named(number));
        }
        saved.flushed().await.unwrap();
        assert_eq!(ShellRecord::load(&volume.folder).unwrap(), named(50));

        saved.remove();
        saved.save(&named(51));
        saved.flushed().await.unwrap();
        assert!(!volume.folder.exists());
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_that_goes_on_failing_is_reported_and_tried_again() {
        let volume = Volume::new();
        fs::write(&volume.folder, "a file where the folder should be").unwrap();
        let saved = volume.open(None);

        saved.save(&named("demo"));
        assert!(saved.flushed().await.is_err());
        volume.until_damaged_files(1).await;

        fs::remove_file(&volume.folder).unwrap();
        volume.until_damaged_files(0).await;
        assert_eq!(ShellRecord::load(&volume.folder).unwrap(), named("demo"));
    }

    #[tokio::test]
    async fn a_file_that_was_not_loaded_is_never_overwritten() {
        for content in [br#"{"version":2}"#.to_vec(), b"\xc3".to_vec(), Vec::new(), named("old").encode().unwrap()] {
            let volume = Volume::new();
            let file = ShellRecord::path(&volume.folder);
            replace(&file, &content).unwrap();
            let saved = volume.open(None);

            saved.save(&named("new"));
            let error = saved.flushed().await.unwrap_err().to_string();
            assert!(error.contains("shell.json") && error.contains("removed"), "{error}");
            assert_eq!(fs::read(&file).unwrap(), content);
            assert_eq!(volume.host.volume().damage.len(), 1);

            fs::remove_file(&file).unwrap();
            saved.flushed().await.unwrap();
            assert_eq!(ShellRecord::load(&volume.folder).unwrap(), named("new"));
            assert!(volume.host.volume().damage.is_empty());
        }
    }

    #[tokio::test]
    async fn a_removed_file_is_written_again_even_if_its_value_never_changed() {
        let volume = Volume::new();
        named("old").save(&volume.folder).unwrap();
        let saved = volume.open(Some(&named("old")));

        fs::remove_dir_all(&volume.folder).unwrap();
        saved.flushed().await.unwrap();

        assert_eq!(ShellRecord::load(&volume.folder).unwrap(), named("old"));
    }
}
