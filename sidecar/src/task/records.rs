//! A task's records: in memory for the link, and on the volume for later boots and for the archive.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use ptyard_protocol::link::TaskReport;
use ptyard_protocol::task::{Attempt, DIFF_BYTES, VERIFY_BYTES};
use ptyard_records::{Document, TaskRecord};

use super::repository::{Repository, RepositoryError};
use crate::disk;
use crate::host::Host;
use crate::store::{self, Saved};

pub struct Records {
    host: Arc<Host>,
    pub folder: PathBuf,
    record: Mutex<TaskRecord>,
    saved: Saved<TaskRecord>,
    /// It follows the record once that is on the volume, or has failed to get there.
    report: Mutex<Option<TaskReport>>,
}

impl Records {
    /// It blocks.
    pub fn open(host: Arc<Host>) -> Self {
        let folder = TaskRecord::folder(&host.paths.state);
        let loaded = store::read(&folder).unwrap_or_else(|error| {
            host.record_damaged(&TaskRecord::path(&folder), format!("cannot be read: {error}"));
            None
        });
        let saved = Saved::open(host.clone(), folder.clone(), loaded.as_ref());

        let mut record: TaskRecord = loaded.unwrap_or_default();
        record.mark_lost();
        Self { host, folder, report: Mutex::new(record.report()), record: Mutex::new(record), saved }
    }

    pub fn read<T>(&self, look: impl FnOnce(&TaskRecord) -> T) -> T {
        look(&self.record.lock())
    }

    pub fn report(&self) -> Option<TaskReport> {
        self.report.lock().clone()
    }

    /// A write that fails is reported as damage, and stops no task: a later boot then takes the attempt for lost.
    pub async fn change<T>(&self, change: impl FnOnce(&mut TaskRecord) -> T) -> T {
        let result = change(&mut self.record.lock());
        self.read(|record| self.saved.save(record));
        let _ = self.saved.flushed().await;

        *self.report.lock() = self.read(TaskRecord::report);
        self.host.announce();
        result
    }

    pub async fn begin(&self, attempt: &Attempt, verify: Option<String>) {
        if let Some(dropped) = self.change(|record| record.begin(attempt.clone(), verify)).await {
            let log = TaskRecord::log_path(&self.folder, &dropped);
            let _ = disk::run(move || fs::remove_file(log)).await;
        }
    }

    /// Empty if there is none.
    pub async fn log(&self, attempt: &Attempt) -> io::Result<String> {
        let path = TaskRecord::log_path(&self.folder, attempt);
        match disk::run(move || fs::read(path)).await {
            Ok(bytes) => Ok(end_of(&String::from_utf8_lossy(&bytes), VERIFY_BYTES).into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            Err(error) => Err(error),
        }
    }

    /// Only the log's end is kept.
    pub async fn append_to_log(&self, attempt: &Attempt, text: &str) {
        let log = self.log(attempt).await.unwrap_or_default() + text;
        let path = TaskRecord::log_path(&self.folder, attempt);

        let target = path.clone();
        match disk::run(move || store::replace(&target, end_of(&log, VERIFY_BYTES).as_bytes())).await {
            Ok(()) => self.host.record_mended(&path),
            Err(error) => self.host.record_damaged(&path, format!("cannot be written: {error}")),
        }
    }

    /// Gives the reason if the patch is not kept.
    pub async fn replace_diff(&self, repository: &Repository, base: &str, tree: &str) -> Option<String> {
        let path = TaskRecord::diff_path(&self.folder);
        let draft = path.with_extension("new");
        let written = repository.write_patch(base, tree, &draft).await;

        disk::run(move || {
            let kept = match written {
                Ok(()) => keep_if_small(&draft, &path).map_err(|error| RepositoryError::Disk("keep the patch", error)),
                Err(error) => Err(error.into()),
            };
            let _ = fs::remove_file(draft);
            kept.err().map(|error| error.to_string())
        })
        .await
    }
}

fn keep_if_small(draft: &Path, path: &Path) -> io::Result<()> {
    let file = fs::File::open(draft)?;
    if file.metadata()?.len() > DIFF_BYTES as u64 {
        return Err(io::Error::other(format!("it is larger than {DIFF_BYTES} bytes")));
    }
    file.sync_all()?;
    fs::rename(draft, path)
}

/// At most the last `bytes` of a text.
pub fn end_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
