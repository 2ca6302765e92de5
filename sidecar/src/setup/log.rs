//! What git and the script printed, with our own notes, in this pod and in the workspace's earlier ones.
//!
//! A later pod has nothing to set up, and may run only so that the archive can collect. So the log is written to the
//! volume after each try and when the sidecar stops, unless the workspace keeps no output there.

use std::fs;
use std::sync::Arc;

use ptyard_records::{Document, SetupLog};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::sleep;

use crate::host::Host;
use crate::tail::Tail;
use crate::{disk, store};

pub struct Log {
    host: Arc<Host>,
    pub tail: Arc<Tail>,
    /// Set once the file has been read, or found missing. Until then it is not written.
    restored: OnceCell<()>,
    /// The offset up to which the file holds the log. A write holds the lock.
    saved: Arc<Mutex<u64>>,
}

impl Log {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, tail: Arc::default(), restored: OnceCell::new(), saved: Arc::default() }
    }

    pub async fn text(&self) -> String {
        self.restore().await;
        self.tail.since(0)
    }

    /// Reads what earlier pods logged, unless that has been done. A file that cannot be read is reported.
    pub async fn restore(&self) {
        // A warm pod's log waits for a workspace, which says whether it is to be kept.
        if !self.host.is_configured() || self.host.settings().output_in_memory_only {
            return;
        }

        if let Err(error) = self.restored.get_or_try_init(|| self.read()).await {
            self.host.record_damaged(&SetupLog::path(&self.host.paths.state), format!("cannot be read: {error}"));
        }
    }

    async fn read(&self) -> Result<(), ptyard_records::Error> {
        let state = self.host.paths.state.clone();
        let earlier: SetupLog = disk::run(move || store::read(&state)).await?.unwrap_or_default();
        self.host.record_mended(&SetupLog::path(&self.host.paths.state));

        if earlier.workspace_uid == self.host.settings().workspace_uid {
            let mut saved = self.saved.lock().await;
            self.tail.push(earlier.text.as_bytes());
            *saved = earlier.text.len() as u64;
        }
        Ok(())
    }

    /// Returns once the volume has the log so far, or false once a failed write has been reported.
    pub async fn save(&self) -> bool {
        self.restore().await;
        let settings = self.host.settings();
        let state = self.host.paths.state.clone();
        let path = SetupLog::path(&state);

        let mut saved = self.saved.clone().lock_owned().await;
        if settings.output_in_memory_only {
            *saved = 0;
            self.host.record_mended(&path);
            let _ = disk::run(move || fs::remove_file(path)).await;
            return true;
        }

        let end = self.tail.end();
        if !self.restored.initialized() || *saved == end {
            return true;
        }

        let log = SetupLog { workspace_uid: settings.workspace_uid.clone(), text: self.tail.since(0) };
        let result = disk::run(move || log.save(&state).map(|()| *saved = end)).await;
        match &result {
            Ok(()) => self.host.record_mended(&path),
            Err(error) => self.host.record_damaged(&path, format!("cannot be written: {error}")),
        }
        result.is_ok()
    }

    /// Tries until a write succeeds, as when a full volume has room again.
    pub async fn retry_save(&self) {
        loop {
            sleep(store::RETRY).await;
            if self.save().await {
                return;
            }
        }
    }
}
