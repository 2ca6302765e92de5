//! `runs.ndjson`: the ids that callers gave their runs, kept so that a retry after a crash runs nothing twice.
//!
//! A torn last line is what a crash or a full volume leaves, and frees no id that has run, so it is dropped. Any other
//! damage could hide an id. Such a file is refused, and is never written to.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ptyard_protocol::drive::Outcome;
use ptyard_protocol::limits;
use ptyard_protocol::records::{FinishedRun, Span};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::{atomic, version};

/// A file of this many lines is written anew, with one line for each id that is still remembered.
const MAX_LINES: usize = 4 * limits::RUN_IDS;
/// About twice the longest record.
const MAX_LINE_BYTES: usize = 1024;
const MAX_BYTES: u64 = (MAX_LINE_BYTES * MAX_LINES) as u64;

/// One line of the file. A later line with the same id replaces an earlier one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    pub id: String,
    pub session_id: String,
    /// `lost` until the run ends.
    pub status: Outcome,
    pub exit_code: Option<i32>,
    /// Its part of the session's output, which is open-ended until the run ends. The first release wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Span>,
    /// Where that part ends in a prompt, how many line ends the prompt has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt_lines: Option<usize>,
}

impl From<RunRecord> for FinishedRun {
    fn from(run: RunRecord) -> Self {
        let RunRecord { id, session_id, status, exit_code, output, prompt_lines } = run;
        Self { id, session_id, status, exit_code, output, prompt_lines }
    }
}

/// A Shell's latest runs, at most [`limits::RUN_IDS`] of them, in memory and in a file.
pub struct Ledger {
    path: PathBuf,
    /// Oldest first.
    runs: VecDeque<RunRecord>,
    /// The file as it was last read or written. The workspace's programs can change it at any time.
    stamp: Option<Stamp>,
    /// How many runs' lines the file has, if it holds just these runs and ends in a whole line.
    lines: Option<usize>,
    is_unreadable: bool,
}

#[derive(PartialEq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        Self { length: metadata.len(), modified: metadata.modified().ok() }
    }
}

impl Ledger {
    /// Reads the file. Only one that does not exist gives no runs.
    pub fn load(path: PathBuf) -> Result<Self, Error> {
        let mut ledger = Self { path, runs: VecDeque::new(), stamp: None, lines: None, is_unreadable: false };
        if let Some(content) = Content::read(&ledger.path)? {
            ledger.stamp = Some(content.stamp);
            ledger.lines = (!content.is_torn).then_some(content.runs.len());
            for run in content.runs {
                ledger.remember(run);
            }
        }
        Ok(ledger)
    }

    pub fn get(&self, id: &str) -> Option<&RunRecord> {
        self.runs.iter().find(|run| run.id == id)
    }

    /// Oldest first.
    pub fn runs(&self) -> impl Iterator<Item = &RunRecord> {
        self.runs.iter()
    }

    /// Whether the last write was refused because the file has been changed into something that cannot be read.
    pub fn is_unreadable(&self) -> bool {
        self.is_unreadable
    }

    /// Appends without `fsync`, which would triple the time of a run: it outlasts a crash of the pod, not of the node.
    ///
    /// If it fails, a new id stays free. A known id's new state is kept, for [`Self::flush`] to write.
    pub fn record(&mut self, run: RunRecord) -> Result<(), Error> {
        let is_new = self.get(&run.id).is_none();
        let oldest = self.remember(run.clone());

        let written = match self.append(&run) {
            Ok(true) => Ok(()),
            Ok(false) | Err(_) => self.rewrite(),
        };
        if written.is_err() && is_new {
            self.runs.retain(|known| known.id != run.id);
            if let Some(oldest) = oldest {
                self.runs.push_front(oldest);
            }
        }
        written
    }

    /// Frees an id.
    pub fn forget(&mut self, id: &str) -> Result<(), Error> {
        if self.get(id).is_some() {
            self.runs.retain(|known| known.id != id);
            self.lines = None;
        }
        self.flush()
    }

    /// Brings the file up to date, if a write has failed or the file has been changed or removed.
    pub fn flush(&mut self) -> Result<(), Error> {
        let stamp = fs::metadata(&self.path).ok().map(Stamp::from);
        let is_current = match stamp {
            Some(_) => stamp == self.stamp && self.lines.is_some(),
            None => self.runs.is_empty(),
        };
        if is_current { Ok(()) } else { self.rewrite() }
    }

    /// Returns the run that made room for it.
    fn remember(&mut self, run: RunRecord) -> Option<RunRecord> {
        self.runs.retain(|known| known.id != run.id);
        self.runs.push_back(run);
        if self.runs.len() > limits::RUN_IDS { self.runs.pop_front() } else { None }
    }

    /// Returns whether the file was fit to be appended to.
    fn append(&mut self, run: &RunRecord) -> Result<bool, Error> {
        let Some(lines) = self.lines.take().filter(|lines| *lines < MAX_LINES) else { return Ok(false) };
        let mut file = File::options().append(true).open(&self.path)?;
        if self.stamp != Some(file.metadata()?.into()) {
            return Ok(false);
        }

        file.write_all(&line(run)?)?;
        self.stamp = Some(file.metadata()?.into());
        self.lines = Some(lines + 1);
        Ok(true)
    }

    fn rewrite(&mut self) -> Result<(), Error> {
        self.lines = None;
        let merged = self.merge_outside_changes();
        self.is_unreadable = merged.is_err();
        merged?;

        let mut bytes = version::header().into_bytes();
        for run in &self.runs {
            bytes.extend(line(run)?);
        }
        let replaced = atomic::replace(&self.path, &bytes);

        // Also after a failure, which may have come when the new file was in place: it is no outside change.
        self.stamp = fs::metadata(&self.path).ok().map(Stamp::from);
        replaced?;
        self.lines = Some(self.runs.len());
        Ok(())
    }

    /// Takes over the ids that only the file has, if someone else has written it, so that none is erased.
    fn merge_outside_changes(&mut self) -> Result<(), Error> {
        if self.stamp.is_some() && fs::metadata(&self.path).ok().map(Stamp::from) == self.stamp {
            return Ok(());
        }
        let Some(content) = Content::read(&self.path)? else { return Ok(()) };

        for run in content.runs.into_iter().rev() {
            if self.runs.len() < limits::RUN_IDS && self.get(&run.id).is_none() {
                self.runs.push_front(run);
            }
        }
        Ok(())
    }
}

struct Content {
    /// One for each line.
    runs: Vec<RunRecord>,
    is_torn: bool,
    stamp: Stamp,
}

impl Content {
    fn read(path: &Path) -> Result<Option<Self>, Error> {
        let metadata = match fs::metadata(path) {
            Ok(metadata) => metadata,
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => return Err(error.into()),
        };
        // Opening a named pipe would block for ever.
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return Err(damaged(format!("it is not a regular file of at most {MAX_BYTES} bytes")));
        }

        let bytes = fs::read(path)?;
        let mut lines = bytes.trim_ascii_end().split(|byte| *byte == b'\n').peekable();
        version::check(lines.next().unwrap_or_default())?;

        let mut runs = Vec::new();
        let mut is_torn = !bytes.ends_with(b"}\n");
        while let Some(line) = lines.next() {
            match serde_json::from_slice(line) {
                Ok(run) => runs.push(run),
                Err(_) if lines.peek().is_none() && could_be_torn(line) => is_torn = true,
                Err(_) => return Err(damaged(format!("line {} is damaged", runs.len() + 2))),
            }
        }
        Ok(Some(Self { runs, is_torn, stamp: metadata.into() }))
    }
}

/// One write tears one line at most. One that looks whole, or is longer than any record, may hide an id.
fn could_be_torn(line: &[u8]) -> bool {
    line.len() <= MAX_LINE_BYTES && !(line.starts_with(b"{") && line.ends_with(b"}"))
}

fn damaged(how: String) -> Error {
    io::Error::new(io::ErrorKind::InvalidData, how).into()
}

fn line(run: &RunRecord) -> Result<Vec<u8>, Error> {
    let mut line = serde_json::to_vec(run)?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
mod tests;
