//! `runs.ndjson`: the ids that callers gave their runs, kept so that a retry after a crash runs nothing twice.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use ptyard_protocol::drive::Outcome;
use ptyard_protocol::limits;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::{atomic, version};

/// A file of this many lines is written anew, with one line for each id that is still remembered.
const MAX_LINES: usize = 4 * limits::RUN_IDS;

/// One line of the file. A later line with the same id replaces an earlier one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    pub id: String,
    pub session_id: String,
    /// `lost` until the run ends.
    pub status: Outcome,
    pub exit_code: Option<i32>,
}

/// A Shell's latest runs, at most [`limits::RUN_IDS`] of them, in memory and in a file.
pub struct Ledger {
    path: PathBuf,
    /// Oldest first.
    runs: VecDeque<RunRecord>,
    /// How many runs' lines the file has. Unknown until a write has succeeded, and after one has failed: the file may
    /// then end in a torn line, and cannot be appended to.
    lines: Option<usize>,
}

impl Ledger {
    /// Reads the file, and skips lines that are torn. A file that cannot be read, or has another version, gives no runs.
    pub fn open(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut ledger = Self { path, runs: VecDeque::new(), lines: None };

        let mut lines = text.lines();
        let header = lines.next().unwrap_or_default();
        if version::check(header.as_bytes()).is_err() {
            return ledger;
        }

        for line in lines {
            if let Ok(run) = serde_json::from_str(line) {
                ledger.remember(run);
            }
        }
        ledger
    }

    pub fn get(&self, id: &str) -> Option<&RunRecord> {
        self.runs.iter().find(|run| run.id == id)
    }

    /// Appends without `fsync`, which would triple the time of a run: it outlasts a crash of the pod, not of the node.
    pub fn record(&mut self, run: RunRecord) -> Result<(), Error> {
        let is_new = self.get(&run.id).is_none();
        self.remember(run.clone());

        let written = match self.lines.take() {
            Some(lines) if lines < MAX_LINES => self.append(&run).map(|()| lines + 1),
            _ => self.rewrite().map(|()| self.runs.len()),
        };
        // A run that cannot be recorded is refused, and its id stays free.
        if written.is_err() && is_new {
            self.runs.pop_back();
        }
        self.lines = Some(written?);
        Ok(())
    }

    fn remember(&mut self, run: RunRecord) {
        self.runs.retain(|known| known.id != run.id);
        self.runs.push_back(run);
        if self.runs.len() > limits::RUN_IDS {
            self.runs.pop_front();
        }
    }

    fn append(&self, run: &RunRecord) -> Result<(), Error> {
        let mut file = File::options().append(true).open(&self.path)?;
        Ok(file.write_all(&line(run)?)?)
    }

    fn rewrite(&self) -> Result<(), Error> {
        let mut bytes = version::header().into_bytes();
        for run in &self.runs {
            bytes.extend(line(run)?);
        }
        Ok(atomic::replace(&self.path, &bytes)?)
    }
}

fn line(run: &RunRecord) -> Result<Vec<u8>, Error> {
    let mut line = serde_json::to_vec(run)?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(id: &str) -> RunRecord {
        RunRecord { id: id.into(), session_id: "s".into(), status: Outcome::Lost, exit_code: None }
    }

    #[test]
    fn an_id_that_cannot_be_recorded_stays_free() {
        let mut ledger = Ledger::open("/dev/null/runs.ndjson".into());

        assert!(ledger.record(started("a")).is_err());
        assert_eq!(ledger.get("a"), None);
    }

    #[test]
    fn a_file_at_its_limit_is_written_anew() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("runs.ndjson");
        let lines_in_file = || fs::read_to_string(&path).unwrap().lines().count();
        let mut ledger = Ledger::open(path.clone());

        for _ in 0..MAX_LINES {
            ledger.record(started("a")).unwrap();
        }
        assert_eq!(lines_in_file(), 1 + MAX_LINES);

        ledger.record(started("a")).unwrap();
        assert_eq!(lines_in_file(), 2);
    }
}
