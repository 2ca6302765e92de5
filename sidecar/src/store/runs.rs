//! A ledger of the ids of a Shell's runs or of a workspace's commands, read and written off the terminal's thread.
//!
//! `drive` and `command` call it. Calls take their turns in order, and each gives up on a volume that does
//! not answer. Until the file has been read every call fails, so that no id is taken for a new one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ptyard_protocol::ApiError;
use ptyard_records::{Error, Ledger, RunRecord, layout};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::RETRY;
use crate::host::Host;
use crate::{descriptors, disk};

/// How long a call waits for the volume.
const VOLUME_WAIT: Duration = Duration::from_secs(20);

pub struct Runs {
    host: Arc<Host>,
    path: PathBuf,
    /// Held by the disk thread while that works on the file.
    file: Arc<Mutex<File>>,
    /// Whether a task is trying the file again and again.
    is_retrying: AtomicBool,
}

enum File {
    Unread,
    Open(Ledger),
    /// The Shell has been deleted, and its folder must not come back.
    Closed,
}

/// Its text leaves the file's name to the caller.
#[derive(Debug, thiserror::Error)]
pub enum RunsError {
    #[error("it cannot be read, so runs with an id are refused until it is mended or removed ({0})")]
    Unreadable(Error),
    #[error("it cannot be written ({0})")]
    Unwritable(Error),
    #[error("the volume has not answered for {} s", VOLUME_WAIT.as_secs())]
    Stalled,
    #[error("its shell has been deleted")]
    Closed,
}

impl RunsError {
    /// Whether the sidecar lacked a descriptor, which says nothing about the file.
    pub fn is_shortage(&self) -> bool {
        match self {
            Self::Unreadable(Error::Io(error)) | Self::Unwritable(Error::Io(error)) => descriptors::is_shortage(error),
            _ => false,
        }
    }

    /// `consequence` is a clause, such as "nothing was run".
    pub fn refusal(&self, runs: &Runs, consequence: &str) -> ApiError {
        let detail = format!("{}: {self}", runs.path().display());
        match self {
            _ if self.is_shortage() => descriptors::refusal(consequence),
            Self::Unreadable(_) => {
                let advice = "removing it forgets which ids have run, and a run without an id needs no record";
                ApiError::new(409, "RecordDamaged", format!("{consequence}: {detail}; {advice}"))
            }
            Self::Unwritable(_) => {
                let message = format!(
                    "cannot record the run's id on the volume, so it was not run ({detail}); \
                     a run without an id needs no record"
                );
                ApiError::new(507, "InsufficientStorage", message)
            }
            Self::Stalled => {
                ApiError::unavailable(format!("{consequence}: {detail}; a run without an id needs no record"))
            }
            Self::Closed => ApiError::not_found(format!("{consequence}: {detail}")),
        }
    }
}

impl Runs {
    /// Starts to read the file in a Shell's folder, so that damage is reported before a run needs it.
    pub fn open(host: Arc<Host>, folder: &Path) -> Arc<Self> {
        let file = Arc::new(Mutex::new(File::Unread));
        let runs = Arc::new(Self { host, path: layout::runs(folder), file, is_retrying: AtomicBool::new(false) });
        tokio::spawn(runs.clone().change(|_| Ok(())));
        runs
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn find(self: &Arc<Self>, id: &str) -> Result<Option<RunRecord>, RunsError> {
        self.read(|ledger| ledger.get(id).cloned()).await
    }

    /// Oldest first.
    pub async fn all(self: &Arc<Self>) -> Result<Vec<RunRecord>, RunsError> {
        self.read(|ledger| ledger.runs().cloned().collect()).await
    }

    /// Queues the write at once. The result says when the line is in the file, and dropping it stops nothing.
    ///
    /// An id belongs to the session that recorded it first, and another session's record of it is ignored.
    pub fn record(self: &Arc<Self>, run: RunRecord) -> impl Future<Output = Result<(), RunsError>> + use<> {
        let write =
            tokio::spawn(self.clone().change(|ledger| {
                if is_anothers(ledger, &run.id, &run.session_id) { Ok(()) } else { ledger.record(run) }
            }));
        async move {
            match timeout(VOLUME_WAIT, write).await {
                Ok(result) => result.unwrap_or(Err(RunsError::Closed)),
                Err(_elapsed) => Err(RunsError::Stalled),
            }
        }
    }

    /// Frees the id of a run that was recorded, or may yet be, but whose command was not run.
    pub fn withdraw(self: &Arc<Self>, id: String, session_id: String) {
        tokio::spawn(
            self.clone().change(
                move |ledger| {
                    if is_anothers(ledger, &id, &session_id) { Ok(()) } else { ledger.forget(&id) }
                },
            ),
        );
    }

    /// Returns once the file has all that was recorded, or has failed to get it. A removed file is written again.
    pub async fn flush(self: &Arc<Self>) {
        let _ = tokio::spawn(self.clone().change(Ledger::flush)).await;
    }

    /// Returns once nothing writes to the Shell's folder through this any more.
    pub async fn close(&self) {
        *self.file.lock().await = File::Closed;
        self.host.record_mended(&self.path);
    }

    async fn read<T>(self: &Arc<Self>, reader: impl FnOnce(&Ledger) -> T) -> Result<T, RunsError> {
        let read = async {
            if let File::Open(ledger) = &*self.file.lock().await {
                return Ok(reader(ledger));
            }
            self.clone().change(|_| Ok(())).await?;
            match &*self.file.lock().await {
                File::Open(ledger) => Ok(reader(ledger)),
                File::Unread | File::Closed => Err(RunsError::Closed),
            }
        };
        timeout(VOLUME_WAIT, read).await.unwrap_or(Err(RunsError::Stalled))
    }

    /// Applies a change, and from then on keeps trying to bring the file up to date if that fails.
    async fn change(
        self: Arc<Self>,
        change: impl FnOnce(&mut Ledger) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), RunsError> {
        let result = self.apply(Box::new(change)).await;
        let is_failing = matches!(result, Err(RunsError::Unreadable(_) | RunsError::Unwritable(_)));
        if is_failing && !self.is_retrying.swap(true, Ordering::Relaxed) {
            tokio::spawn(self.retry());
        }
        result
    }

    async fn retry(self: Arc<Self>) {
        loop {
            sleep(RETRY).await;
            match self.apply(Box::new(Ledger::flush)).await {
                Ok(()) | Err(RunsError::Closed) => break,
                Err(error) => self.host.record_damaged(&self.path, error),
            }
        }
        self.is_retrying.store(false, Ordering::Relaxed);
    }

    async fn apply(&self, change: Change) -> Result<(), RunsError> {
        let mut file = self.file.clone().lock_owned().await;
        let path = self.path.clone();
        let result = disk::run(move || file.apply(path, change)).await;

        match &result {
            Ok(()) => self.host.record_mended(&self.path),
            Err(error @ RunsError::Unreadable(_)) if !error.is_shortage() => {
                self.host.record_damaged(&self.path, error)
            }
            // One failed write may be a passing shortage, such as of descriptors.
            Err(_) => {}
        }
        result
    }
}

fn is_anothers(ledger: &Ledger, id: &str, session_id: &str) -> bool {
    ledger.get(id).is_some_and(|run| run.session_id != session_id)
}

type Change = Box<dyn FnOnce(&mut Ledger) -> Result<(), Error> + Send>;

impl File {
    /// It blocks.
    fn apply(&mut self, path: PathBuf, change: Change) -> Result<(), RunsError> {
        if let Self::Unread = self {
            *self = Self::Open(Ledger::load(path).map_err(RunsError::Unreadable)?);
        }
        let Self::Open(ledger) = self else { return Err(RunsError::Closed) };

        change(ledger).map_err(|error| {
            if ledger.is_unreadable() { RunsError::Unreadable(error) } else { RunsError::Unwritable(error) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_session_that_recorded_an_id_can_change_or_free_it() {
        let folder = tempfile::tempdir().unwrap();
        let runs = Runs::open(Host::for_tests(folder.path()), folder.path());
        let in_session =
            |session: &str| RunRecord { id: "a".into(), session_id: session.into(), ..RunRecord::default() };

        runs.record(in_session("old")).await.unwrap();
        runs.record(in_session("new")).await.unwrap();
        runs.withdraw("a".into(), "new".into());
        runs.flush().await;
        assert_eq!(runs.all().await.unwrap(), [in_session("old")]);

        runs.withdraw("a".into(), "old".into());
        runs.flush().await;
        assert_eq!(runs.all().await.unwrap(), []);
    }
}
