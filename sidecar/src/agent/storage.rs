//! One conversation's folder on the volume: its record and its history. The driver is the only writer.
//!
//! A record that cannot be read is never written. Its conversation shows what the history knows, and takes no prompt.

use std::io;
use std::path::Path;
use std::sync::Arc;

use ptyard_acp::{CatchUp, Record};
use ptyard_protocol::agent::{Entry, Event};
use ptyard_protocol::{ApiError, limits};
use ptyard_records::{ConversationRecord, Document, Error};

use super::history::Reader;
use super::journal::Journal;
use crate::host::Host;
use crate::store::{self, Saved};
use crate::{descriptors, disk};

pub struct Storage {
    pub journal: Journal,
    /// Or the refusal that prompts get.
    file: Result<Arc<Saved<ConversationRecord>>, ApiError>,
}

/// A conversation's storage, and the record to go on from.
pub struct Opened {
    pub storage: Storage,
    pub record: Record,
}

/// What reading a record's file gave.
pub type Found = Result<Option<ConversationRecord>, Error>;

pub async fn find(folder: &Path) -> Found {
    let folder = folder.to_owned();
    disk::run(move || store::read(&folder)).await
}

/// A `seq` that the history has reached, as far as its record knows.
pub fn last_seq(found: &Found) -> u64 {
    let Ok(Some(record)) = found else { return 0 };
    record.turns.iter().map(|turn| turn.seq).chain(record.last_seq).max().unwrap_or(0)
}

impl Storage {
    /// `new` is the record of a conversation that has none. That record is not written yet.
    pub async fn open(host: &Arc<Host>, journal: Journal, found: Found, mut new: Record) -> Opened {
        let folder = journal.folder().to_owned();
        let path = ConversationRecord::path(&folder);

        let stored = match found {
            Ok(Some(stored)) => Ok(Some(stored)),
            // A history without its record still knows which prompts must not run again.
            found => read_history(&journal, 0, |entry| new.recover(entry)).await.map_err(Error::from).and(found),
        };
        match stored {
            Ok(stored) => {
                host.record_mended(&path);
                let file = Ok(Arc::new(Saved::open(host.clone(), folder, stored.as_ref())));
                let storage = Self { journal, file };
                let record = match stored {
                    Some(stored) => storage.catch_up(from_stored(stored)).await,
                    None => new,
                };
                Opened { storage, record }
            }
            Err(error) => {
                let refusal = refusal(&folder, &error);
                if !matches!(&error, Error::Io(error) if descriptors::is_shortage(error)) {
                    host.record_damaged(&path, format!("it cannot be read, so the conversation takes no prompt until it is mended or removed ({error})"));
                }
                new.end_open_turns();
                Opened { storage: Self { journal, file: Err(refusal) }, record: new }
            }
        }
    }

    /// Gives the record and the history what only the other has.
    async fn catch_up(&self, stored: Record) -> Record {
        // The record alone is enough to go on from, and whoever asks for the history gets the error.
        let Ok((record, owed)) = compare(&self.journal, &stored).await else { return stored };
        for event in owed {
            self.journal.append(event);
        }
        self.journal.written().await;

        if record != stored {
            self.save(&record);
        }
        record
    }

    /// Fails while the record cannot be read.
    pub fn check(&self) -> Result<(), ApiError> {
        self.file.as_ref().map(drop).map_err(Clone::clone)
    }

    /// Starts to write the record, and the history so far, to disk.
    pub fn save(&self, record: &Record) {
        if let Ok(file) = &self.file {
            file.save(&to_stored(record.clone(), self.journal.last_seq()));
        }
        self.journal.sync();
    }

    /// Waits until the entries so far can be read and the record that was saved last is on disk, or that has failed.
    pub fn flushed(&self) -> impl Future<Output = io::Result<()>> + use<> {
        let journal = self.journal.clone();
        let file = self.file.clone();
        async move {
            let file = file.map_err(io::Error::other)?;
            let (flushed, ()) = tokio::join!(file.flushed(), journal.written());
            flushed
        }
    }

    pub fn erase(self, host: Arc<Host>) {
        let folder = self.journal.folder().to_owned();
        self.journal.close(move || match self.file {
            Ok(file) => file.remove(),
            Err(_) => erase(host, &folder),
        });
    }
}

/// Removes the folder of a conversation that nothing writes to.
pub fn erase(host: Arc<Host>, folder: &Path) {
    Saved::<ConversationRecord>::open(host, folder.into(), None).remove();
}

async fn compare(journal: &Journal, record: &Record) -> io::Result<(Record, Vec<Event>)> {
    let mut recent = CatchUp::new(record.clone());
    read_history(journal, recent.after_recent(), |entry| recent.read(entry)).await?;
    let (caught_up, owed) = recent.finish();
    if owed.is_empty() {
        return Ok((caught_up, owed));
    }

    // Earlier turns may lack their ends too.
    let mut whole = CatchUp::new(record.clone());
    read_history(journal, 0, |entry| whole.read(entry)).await?;
    Ok(whole.finish())
}

async fn read_history(journal: &Journal, after: u64, mut take: impl FnMut(Entry)) -> io::Result<()> {
    let mut reader = Reader::new(journal.clone(), after);
    loop {
        let entries = match reader.read(limits::HISTORY_PAGE).await {
            // There is no folder, and the first prompt is refused for that.
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => return Ok(()),
            entries => entries?,
        };
        if entries.is_empty() {
            return Ok(());
        }
        for entry in entries {
            take(entry);
        }
    }
}

/// What a prompt gets while the record in `folder` cannot be read.
pub fn refusal(folder: &Path, error: &Error) -> ApiError {
    match error {
        Error::Io(error) if descriptors::is_shortage(error) => descriptors::refusal("the prompt was not queued"),
        _ => ApiError::conflict(format!(
            "the prompt was not queued: {} cannot be read ({error}), so it is not known which prompts have run; mend \
             that file, or remove it to go on from the conversation's history",
            ConversationRecord::path(folder).display()
        )),
    }
}

// The state machine's record and the stored one are separate types, so that a change to the first cannot alter a
// released format. A member that only one of them has stops these two from compiling.

fn from_stored(mut stored: ConversationRecord) -> Record {
    // Only an edited file has more.
    stored.turns.drain(..stored.turns.len().saturating_sub(2 * limits::TURN_IDS));
    Record {
        name: stored.name,
        workspace_uid: stored.workspace_uid,
        working_dir: stored.working_dir,
        acp_session_id: stored.acp_session_id,
        prompted: stored.prompted,
        mode: stored.mode,
        ended_turns: stored.ended_turns,
        usage: stored.usage,
        last_progress_ms: stored.last_progress_ms,
        last_stop_reason: stored.last_stop_reason,
        last_error: stored.last_error,
        first_turn: stored.first_turn,
        turns: stored.turns,
        unsent: stored.unsent,
    }
}

fn to_stored(record: Record, last_seq: u64) -> ConversationRecord {
    ConversationRecord {
        name: record.name,
        workspace_uid: record.workspace_uid,
        working_dir: record.working_dir,
        acp_session_id: record.acp_session_id,
        prompted: record.prompted,
        mode: record.mode,
        ended_turns: record.ended_turns,
        usage: record.usage,
        last_progress_ms: record.last_progress_ms,
        last_stop_reason: record.last_stop_reason,
        last_error: record.last_error,
        first_turn: record.first_turn,
        turns: record.turns,
        unsent: record.unsent,
        last_seq: Some(last_seq),
    }
}
