//! Reads what the volume has of a Shell's sessions, off the terminal's thread. Files that cannot be read are reported.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ptyard_protocol::ApiError;
use ptyard_records::output::Reader;
use ptyard_records::{Error, layout};
use ptyard_terminal::{Snapshot, Terminal};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::descriptors;
use crate::disk::{self, DroppedOffThread};
use crate::host::Host;
use crate::ids::is_uid;

/// How long a read waits for the volume, and a restore for its turn.
pub const READ_WAIT: Duration = Duration::from_secs(15);

/// One terminal is restored at a time, since that takes a whole ring and a whole screen.
static RESTORING: Semaphore = Semaphore::const_new(1);

pub type OutputReader = Arc<DroppedOffThread<Reader>>;

#[derive(Clone)]
pub struct OutputFolder {
    host: Arc<Host>,
    path: PathBuf,
}

impl OutputFolder {
    /// For the Shell that has this folder.
    pub fn new(host: Arc<Host>, shell: &Path) -> Self {
        Self { host, path: layout::output(shell) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if the id cannot name a folder.
    pub fn of_session(&self, session_id: &str) -> Option<PathBuf> {
        is_uid(session_id).then(|| self.path.join(session_id))
    }

    /// `None` if the volume has nothing of the session.
    pub async fn open(&self, session_id: &str) -> Result<Option<OutputReader>, ApiError> {
        self.read(session_id, |reader| Ok(Arc::new(DroppedOffThread::new(reader)))).await
    }

    /// Makes a terminal of what the volume has, and gives it to `take` on the same thread.
    pub async fn restore<T: Send + 'static>(
        &self,
        session_id: &str,
        take: impl FnOnce(Terminal) -> T + Send + 'static,
    ) -> Result<Option<T>, ApiError> {
        let turn = timeout(READ_WAIT, RESTORING.acquire()).await.map_err(|_| stalled())?;
        let restore = move |reader: Reader| {
            let _turn = turn;
            let bytes = reader.read(reader.start(), reader.end())?;
            let snapshot = reader.checkpoint()?.map(|screen| Snapshot { data: screen.redraw, offset: screen.offset });
            let terminal = Terminal::restore(reader.size(), reader.start(), &bytes, snapshot.as_ref());
            drop(bytes);
            Ok(take(terminal))
        };

        let restored = self.read(session_id, restore).await;
        // The governor returns what that has freed to the system.
        self.host.budget().request_review();
        restored
    }

    /// Like [`restore`](Self::restore), with the screen parked.
    pub async fn terminal(&self, session_id: &str) -> Result<Option<Terminal>, ApiError> {
        let parked = |mut terminal: Terminal| {
            terminal.park();
            terminal
        };
        self.restore(session_id, parked).await
    }

    async fn read<T: Send + 'static>(
        &self,
        session_id: &str,
        read: impl FnOnce(Reader) -> Result<T, Error> + Send + 'static,
    ) -> Result<Option<T>, ApiError> {
        let Some(folder) = self.of_session(session_id) else { return Ok(None) };
        let opened = folder.clone();

        let reading = disk::run(move || Reader::open(&opened)?.map(read).transpose());
        match timeout(READ_WAIT, reading).await.map_err(|_| stalled())? {
            Ok(Some(found)) => Ok(Some(found)),
            Ok(None) => {
                self.host.record_mended(&folder);
                Ok(None)
            }
            Err(Error::Io(error)) if descriptors::is_shortage(&error) => {
                Err(descriptors::refusal("the output cannot be read"))
            }
            Err(error) => {
                if !error.may_pass() {
                    self.host.record_damaged(&folder, format_args!("it cannot be read ({error})"));
                }
                Err(ApiError::internal(format!("cannot read the output in {}: {error}", folder.display())))
            }
        }
    }
}

fn stalled() -> ApiError {
    ApiError::unavailable(format!("the workspace's volume has not answered for {} s; try again", READ_WAIT.as_secs()))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use ptyard_protocol::attach::Size;
    use ptyard_records::output::Writer;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_read_that_hangs_becomes_an_error() {
        let shell = tempfile::tempdir().unwrap();
        let folder = OutputFolder::new(Host::for_tests(shell.path()), shell.path());
        Writer::new(folder.of_session("a").unwrap()).append(0, Size::default(), b"output").unwrap();
        let (_release, released) = mpsc::channel::<()>();

        let error = folder.read("a", move |_| Ok(released.recv())).await.unwrap_err();

        assert_eq!(error.code, 503);
    }
}
