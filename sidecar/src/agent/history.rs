//! A conversation's history, as the sidecar uses it: entries get the time, and syncs and reads leave the terminal's
//! thread. The format is in [`ptyard_records::history`].

use std::fs::File;
use std::io;
use std::path::PathBuf;

use ptyard_protocol::agent::{Entry, Event};
use ptyard_records::history;

use crate::clock::now_ms;
use crate::disk::blocking;

/// Appends to a history. A conversation has one.
pub struct Writer(history::Writer);

impl Writer {
    pub fn new(folder: PathBuf) -> Self {
        Self(history::Writer::new(folder, sync_in_background))
    }

    /// The `seq` of the last entry, if one was appended since the sidecar started, and otherwise 0.
    pub fn last(&self) -> u64 {
        self.0.last()
    }

    /// Returns the entry's `seq`. It outlasts a crash of the sidecar at once, and of the node after [`Self::sync`].
    pub fn append(&mut self, event: Event) -> io::Result<u64> {
        Ok(self.0.append(now_ms(), event)?)
    }

    /// Starts to sync the history to disk, and does not wait for that.
    pub fn sync(&self) {
        self.0.sync();
    }
}

fn sync_in_background(file: &File) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current()
        && let Ok(file) = file.try_clone()
    {
        runtime.spawn_blocking(move || file.sync_data());
    }
}

/// Reads on from where it stopped. A follower costs one position, however far behind it is.
#[derive(Clone)]
pub struct Reader(history::Reader);

impl Reader {
    /// Reads the entries whose `seq` is greater than `after`.
    pub fn new(folder: PathBuf, after: u64) -> Self {
        Self(history::Reader::new(folder, after))
    }

    /// The `seq` of the last entry read.
    pub fn after(&self) -> u64 {
        self.0.after()
    }

    /// The next entries; none at the end. If the wait is given up, nothing has been consumed.
    pub async fn read(&mut self, limit: usize) -> io::Result<Vec<Entry>> {
        let mut copy = self.0.clone();
        let (advanced, entries) = blocking(move || copy.read(limit).map(|entries| (copy, entries))).await?;

        self.0 = advanced;
        Ok(entries)
    }
}
