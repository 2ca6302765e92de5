//! The one reader and writer of `setup.json`, off the terminal's thread and one call at a time.
//!
//! Without the record, the script would run again on a person's files. So one that cannot be read is an error and is
//! left as it is, and one that cannot be written is held until it can be. Both are reported as damage.

use std::path::PathBuf;
use std::sync::Arc;

use ptyard_records::{Document, SetupRecord};
use tokio::sync::Mutex;

use crate::host::Host;
use crate::{damage, disk, store};

/// Its causes are in the form that status may hold.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(
        "{} cannot be read ({cause}), so nothing is cloned or run; mend it, or remove it to have the setup run again",
        path.display()
    )]
    Read { path: PathBuf, cause: String },
    #[error("{} cannot be written: {cause}", path.display())]
    Write { path: PathBuf, cause: String },
}

pub struct RecordFile {
    host: Arc<Host>,
    /// The latest record, until it is on disk. Disk work holds the lock, since it outlasts a try that is dropped.
    unsaved: Arc<Mutex<Option<SetupRecord>>>,
}

impl RecordFile {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, unsaved: Arc::default() }
    }

    /// An empty record only if there is no file.
    pub async fn load(&self) -> Result<SetupRecord, RecordError> {
        self.write_unsaved().await?;

        let state = self.host.paths.state.clone();
        let path = SetupRecord::path(&state);
        let record = match self.exclusively(move || store::read(&state)).await {
            Ok(record) => record.unwrap_or_default(),
            Err(error) => {
                self.host.record_damaged(&path, format!("cannot be read: {error}"));
                return Err(RecordError::Read { path, cause: damage::for_status(&error.to_string()) });
            }
        };

        self.host.record_mended(&path);
        Ok(record)
    }

    pub async fn save(&self, record: &SetupRecord) -> Result<(), RecordError> {
        *self.unsaved.lock().await = Some(record.clone());
        self.write_unsaved().await
    }

    /// For a change that the next try can work out again.
    pub async fn save_if_possible(&self, record: SetupRecord) {
        let state = self.host.paths.state.clone();
        let _ = self.exclusively(move || record.save(&state)).await;
    }

    /// Returns once the latest record is on disk, or its failure has been reported.
    pub async fn flush(&self) {
        let _ = self.write_unsaved().await;
    }

    /// Does disk work while the file is neither read nor written.
    pub async fn exclusively<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let lock = self.unsaved.clone().lock_owned().await;
        disk::run(move || {
            let _lock = lock;
            work()
        })
        .await
    }

    async fn write_unsaved(&self) -> Result<(), RecordError> {
        let mut unsaved = self.unsaved.clone().lock_owned().await;
        let Some(record) = unsaved.clone() else { return Ok(()) };

        let state = self.host.paths.state.clone();
        let path = SetupRecord::path(&state);
        let written = disk::run(move || record.save(&state).map(|()| *unsaved = None)).await;

        if let Err(error) = written {
            self.host.record_damaged(&path, format!("cannot be written: {error}"));
            return Err(RecordError::Write { path, cause: damage::for_status(&error.to_string()) });
        }
        self.host.record_mended(&path);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn a_record_that_cannot_be_written_is_held_until_it_can() {
        let folder = tempfile::tempdir().unwrap();
        let state = folder.path().join("state");
        fs::write(&state, "a file where the folder should be").unwrap();
        let host = Host::for_tests(&state);
        let file = RecordFile::new(host.clone());
        let record = SetupRecord { scripts: vec!["done".into()], ..SetupRecord::default() };

        assert!(matches!(file.save(&record).await, Err(RecordError::Write { .. })));
        assert!(matches!(file.load().await, Err(RecordError::Write { .. })));
        assert_eq!(host.volume().damage.len(), 1);

        fs::remove_file(&state).unwrap();
        assert_eq!(file.load().await.unwrap(), record);
        assert_eq!(SetupRecord::load(&state).unwrap(), record);
        assert!(host.volume().damage.is_empty());
    }

    #[tokio::test]
    async fn a_record_that_may_be_done_without_is_neither_held_nor_reported() {
        let folder = tempfile::tempdir().unwrap();
        let state = folder.path().join("state");
        fs::write(&state, "a file where the folder should be").unwrap();
        let host = Host::for_tests(&state);
        let file = RecordFile::new(host.clone());

        file.save_if_possible(SetupRecord { scripts: vec!["done".into()], ..SetupRecord::default() }).await;

        assert!(host.volume().damage.is_empty());
        assert_eq!(file.load().await.unwrap(), SetupRecord::default());
    }
}
