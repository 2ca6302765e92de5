//! The task that copies one session's output to the volume, when its `Backlog` says so.
//!
//! A Shell starts one for each session. It has no timer and no thread while nothing is unwritten, and a keystroke does
//! not wake it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ptyard_records::layout;
use ptyard_records::output::{self, Writer};
use tokio::time::timeout;

use super::keep::{Due, Keeping, WriteQueue};
use super::session::Session;
use crate::host::Host;

/// How long output gathers before it is written. A sidecar that is killed loses about this much.
const GATHER: Duration = Duration::from_secs(1);
/// How long it pauses after a failed write, as on a full volume.
const RETRY: Duration = Duration::from_secs(10);

/// A Shell's other sessions.
#[derive(Clone)]
pub enum Earlier {
    /// Newest first.
    Known(Vec<String>),
    /// The Shell's record could not be read, so they are whichever have left files.
    Unknown,
}

impl Earlier {
    /// Newest first. It blocks.
    pub fn ids(self, folder: &Path, current: &str) -> Vec<String> {
        match self {
            Self::Known(ids) => ids,
            Self::Unknown => layout::sessions_by_age(folder).into_iter().filter(|id| id != current).collect(),
        }
    }
}

/// Returns once nothing more of the session will be written.
pub async fn run(host: &Host, session: &Session, queue: &WriteQueue) {
    let Some(folder) = session.output_folder().of_session(&session.id) else {
        return session.retain(|retention, _| retention.backlog.keeping_changed(Keeping::Discarded));
    };

    let mut due = session.subscribe_to_backlog();
    let mut writer = Writer::new(folder.clone());
    let mut was_failing = false;
    loop {
        let pause = match due.wait_for(|due| *due != Due::Nothing).await.map(|due| *due) {
            Ok(Due::Never) | Err(_) => break,
            Ok(Due::Retry) => RETRY,
            Ok(_) => GATHER,
        };
        let _ = timeout(pause, due.wait_for(|due| matches!(due, Due::Now | Due::Never))).await;

        let _turn = queue.turn().await;
        let Some(batch) = session.retain(|retention, terminal| retention.backlog.take_batch(terminal)) else {
            continue;
        };
        let is_last = batch.is_last();
        let result;
        (writer, result) = queue
            .write(batch.weight(), move || {
                let result = batch.write(&mut writer);
                (writer, result)
            })
            .await;

        // One failed write may be a passing shortage, such as of descriptors.
        match &result {
            Ok(()) if was_failing => host.record_mended(&folder),
            Err(error) if was_failing => host.record_damaged(&folder, format_args!("it cannot be written ({error})")),
            _ => {}
        }
        was_failing = result.is_err();
        session.retain(|retention, _| match result {
            Ok(()) => retention.backlog.batch_written(writer.end(), is_last),
            Err(_) => retention.backlog.batch_failed(writer.end()),
        });
    }

    if was_failing {
        host.record_mended(&folder);
    }
}

/// Returns once an ended session's output is on the volume, or has failed afresh to get there.
pub async fn flush(session: &Session) {
    if session.read(|view| view.has_ended()) {
        session.retain(|retention, _| retention.backlog.session_ended());
        let _ = session.subscribe_to_backlog().wait_for(|due| *due != Due::Now).await;
    }
}

/// Removes the output of old sessions. `sessions` gives the Shell's, newest first, as they are when it is called.
pub async fn prune(
    host: &Host,
    queue: &WriteQueue,
    folder: PathBuf,
    sessions: impl FnOnce() -> Vec<String> + Send + 'static,
) {
    let _turn = queue.turn().await;
    for removed in queue.write(0, move || output::prune(&folder, sessions)).await {
        host.record_mended(&removed);
    }
}
