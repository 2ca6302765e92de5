//! One conversation's folder on the volume: its record and its history. The driver is the only writer.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use ptyard_acp::Record;
use ptyard_protocol::agent::Event;
use ptyard_records::ConversationRecord;

use super::history::Writer;
use crate::store::Saved;

pub struct Storage {
    record: Arc<Saved<ConversationRecord>>,
    history: Writer,
}

impl Storage {
    /// Touches nothing in `folder` until it is written to.
    pub fn new(folder: PathBuf) -> Self {
        Self { record: Arc::new(Saved::new(folder.clone())), history: Writer::new(folder) }
    }

    /// Returns the entry's `seq`.
    pub fn append(&mut self, event: Event) -> io::Result<u64> {
        self.history.append(event)
    }

    /// The `seq` of the last entry, if one was appended since the sidecar started, and otherwise 0.
    pub fn last_seq(&self) -> u64 {
        self.history.last()
    }

    /// Starts to write the record, and the history so far, to disk.
    pub fn save(&self, record: &Record) {
        self.record.save(&to_stored(record.clone()));
        self.history.sync();
    }

    /// Waits until the record that was saved last is on disk, or has failed to get there.
    pub fn flushed(&self) -> impl Future<Output = io::Result<()>> + use<> {
        let record = self.record.clone();
        async move { record.flushed().await }
    }

    pub fn erase(self) {
        self.record.remove();
    }
}

// The state machine's record and the stored one are separate types, so that a change to the first cannot alter a
// released format. A member that only one of them has stops these two from compiling.

pub fn from_stored(stored: ConversationRecord) -> Record {
    Record {
        name: stored.name,
        workspace_uid: stored.workspace_uid,
        working_dir: stored.working_dir,
        acp_session_id: stored.acp_session_id,
        prompted: stored.prompted,
        ended_turns: stored.ended_turns,
        usage: stored.usage,
        last_progress_ms: stored.last_progress_ms,
        last_stop_reason: stored.last_stop_reason,
        last_error: stored.last_error,
        first_turn: stored.first_turn,
        turns: stored.turns,
    }
}

fn to_stored(record: Record) -> ConversationRecord {
    ConversationRecord {
        name: record.name,
        workspace_uid: record.workspace_uid,
        working_dir: record.working_dir,
        acp_session_id: record.acp_session_id,
        prompted: record.prompted,
        ended_turns: record.ended_turns,
        usage: record.usage,
        last_progress_ms: record.last_progress_ms,
        last_stop_reason: record.last_stop_reason,
        last_error: record.last_error,
        first_turn: record.first_turn,
        turns: record.turns,
    }
}
