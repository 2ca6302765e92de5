//! Pulls one Shell: its finished runs, and each session that has ended and is not sealed in the archive.

use ptyard_cluster::archive::wire::segment;
use ptyard_protocol::attach::{Screen, Size};
use ptyard_protocol::link::{Session, SessionPhase};
use ptyard_protocol::records::{FinishedRun, SHELL_PATTERN, Span};
use ptyard_protocol::routes::Operation;
use ptyard_protocol::{header, limits};
use ptyard_records::cast;
use serde::{Deserialize, Serialize};

use super::error::CollectError;
use super::inventory::KnownShell;
use super::pull::Pull;
use super::source::{Download, Resource};
use crate::format::{Blob, Output, Part, StoredSession, digest};
use crate::json::{AtMost, cut};
use crate::messages::{BLOB_BYTES, Mark, Runs};

const RECORDS_BYTES: usize = 2 * 1024 * 1024;
/// A sidecar keeps two segments, each of which ends with the event that takes it past its size.
const RECORDING_BYTES: usize = 4 * cast::SEGMENT_BYTES as usize;
const RECORDING_PIECE_BYTES: usize = 1024 * 1024;
/// The most that is kept of a directory, or of the words for how a session ended.
const TEXT_BYTES: usize = 4096;

/// `ShellRecords`, within limits.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Records {
    sessions: AtMost<Session, { 2 * limits::PREVIOUS_SESSIONS }>,
    runs: AtMost<FinishedRun, { 2 * limits::RUN_IDS }>,
    ledger_unreadable: bool,
}

/// All that decides what a pull of this Shell would do.
#[derive(Serialize)]
struct Work {
    /// Oldest first. Those that are `Running` are taken as they stand.
    sessions: Vec<Session>,
    runs: Runs,
    reported: bool,
    /// Whether a session runs on although the pod is stopping.
    is_left_running: bool,
}

pub async fn pull(pull: &Pull<'_>, shell: &KnownShell, mark: Option<&Mark>) -> Result<Option<Mark>, CollectError> {
    let Some(records) = read_records(pull, shell).await? else { return Ok(None) };
    let ledger_unreadable = records.ledger_unreadable;
    let work = Work::plan(pull, shell, records);

    let new_mark = Mark { digest: digest(&serde_json::to_vec(&work).unwrap_or_default()), ..Mark::default() };
    if mark != Some(&new_mark) {
        carry_out(pull, shell, &work).await?;
    }

    if ledger_unreadable {
        return Err(CollectError::BadAnswer("a Shell's ledger of runs cannot be read".into()));
    }
    if work.is_left_running {
        return Err(CollectError::Unfinished("a session is still running".into()));
    }
    let is_final = work.sessions.iter().all(|session| session.phase != SessionPhase::Running);
    Ok(is_final.then_some(new_mark))
}

/// `None` if it has been deleted since the pull began.
async fn read_records(pull: &Pull<'_>, shell: &KnownShell) -> Result<Option<Records>, CollectError> {
    if !pull.inventory.has_records || !shell.reported {
        return Ok(Some(Records::default()));
    }

    let resource = Resource::records("a Shell's record", SHELL_PATTERN, &shell.uid, RECORDS_BYTES);
    let Some(mut download) = pull.source.get_if_kept(resource).await? else { return Ok(None) };
    let json = download.bytes().await?;
    download.parse(&json).map(Some)
}

impl Work {
    fn plan(pull: &Pull<'_>, shell: &KnownShell, records: Records) -> Self {
        let inventory = pull.inventory;
        let mut work =
            Self { sessions: Vec::new(), runs: Runs::default(), reported: shell.reported, is_left_running: false };

        for known in shell.sessions.iter().rev().filter(|known| segment(&known.session_id).is_ok()) {
            work.runs.sessions.push(known.session_id.clone());

            let recorded = records.sessions.0.iter().find(|session| session.session_id == known.session_id);
            let session = recorded.unwrap_or(known);

            // An older sidecar keeps output in memory only, so it goes with the pod.
            let is_last_chance = inventory.stopping && !inventory.has_records && shell.reported;
            if session.phase != SessionPhase::Running || is_last_chance {
                work.sessions.push(bounded(session.clone()));
            } else if inventory.stopping && recorded.is_some() {
                work.is_left_running = true;
            }
        }

        let is_plausible =
            |run: &FinishedRun| run.id.len() <= limits::ID && work.runs.sessions.contains(&run.session_id);
        let mut finished: Vec<_> = records.runs.0.into_iter().filter(is_plausible).collect();
        finished.drain(..finished.len().saturating_sub(limits::RUN_IDS));
        work.runs.finished = finished;
        work
    }
}

fn bounded(mut session: Session) -> Session {
    for text in [&mut session.cwd, &mut session.signal].into_iter().flatten() {
        cut(text, TEXT_BYTES);
    }
    if let Some(failure) = &mut session.failure {
        cut(&mut failure.reason, TEXT_BYTES);
        cut(&mut failure.message, TEXT_BYTES);
    }
    session
}

/// A session that fails does not hold back the others.
async fn carry_out(pull: &Pull<'_>, shell: &KnownShell, work: &Work) -> Result<(), CollectError> {
    let mut result = Ok(());

    if !work.sessions.is_empty() {
        let sealed = pull.sink.sealed_sessions(&shell.uid).await?;
        for session in work.sessions.iter().filter(|session| !sealed.contains(&session.session_id)) {
            let copier = Copier { pull, uid: &shell.uid, session_id: &session.session_id };
            result = result.and(copier.copy(session, shell.reported).await);
        }
    }

    if !work.runs.finished.is_empty() {
        pull.sink.put_runs(&shell.uid, &work.runs).await?;
    }
    result
}

/// Copies one session.
struct Copier<'a> {
    pull: &'a Pull<'a>,
    uid: &'a str,
    session_id: &'a str,
}

impl<'a> Copier<'a> {
    /// Whatever fails, the ending and the parts that did not are stored, unsealed.
    async fn copy(&self, session: &Session, reported: bool) -> Result<(), CollectError> {
        let is_running = session.phase == SessionPhase::Running;
        let phase = if is_running { SessionPhase::Lost } else { session.phase };
        let mut stored = StoredSession {
            ending: Session { phase, ..session.clone() },
            sealed: reported && !is_running,
            output: Part::Missing,
            screen: Part::Missing,
            recording: Part::Missing,
        };

        let mut result = Ok(());
        if !self.pull.inventory.keep_output {
            stored.output = Part::Withheld;
            stored.screen = Part::Withheld;
            stored.recording = Part::Withheld;
        } else if reported && session.phase != SessionPhase::Failed {
            result = self.copy_parts(&mut stored, is_running).await;
            stored.sealed &= result.is_ok();
        }

        let put = self.pull.sink.put_session(self.uid, &stored).await;
        result.and(put.map_err(CollectError::from))
    }

    async fn copy_parts(&self, stored: &mut StoredSession, is_running: bool) -> Result<(), CollectError> {
        let mut cols = Size::default().cols;
        let screen = self.screen(&mut cols).await;
        let output = self.output(cols, is_running).await;
        let recording = self.recording().await;

        stored.screen = part(&screen);
        stored.output = part(&output);
        stored.recording = part(&recording);
        output.and(screen).and(recording).map(drop)
    }

    async fn screen(&self, cols: &mut u16) -> Result<Option<Blob>, CollectError> {
        let Some(mut download) = self.get("a screen", Operation::ShellScreen, BLOB_BYTES).await? else {
            return Ok(None);
        };
        let json = download.bytes().await?;

        let screen: Screen = download.parse(&json)?;
        if screen.session_id != self.session_id || screen.cols > limits::COLS {
            return Err(download.malformed());
        }
        *cols = screen.cols;
        drop(screen);

        Ok(Some(self.pull.sink.put_blob(self.uid, self.session_id, json).await?))
    }

    async fn output(&self, cols: u16, is_running: bool) -> Result<Option<Output>, CollectError> {
        let download = self.get("a session's output", Operation::ShellLog, limits::RING).await?;
        let Some(mut download) = download else { return Ok(None) };
        let bytes = download.bytes().await?;

        let number = |name| download.headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
        let start =
            number(header::START).filter(|start| *start < Span::OPEN_END).ok_or_else(|| download.malformed())?;
        if number(header::OFFSET) != Some(start + bytes.len() as u64) {
            return Err(download.malformed());
        }

        let incomplete = is_running || download.headers.contains_key(header::INCOMPLETE);
        let content = self.pull.sink.put_blob(self.uid, self.session_id, bytes).await?;
        Ok(Some(Output { start, content, cols, incomplete }))
    }

    async fn recording(&self) -> Result<Option<Vec<Blob>>, CollectError> {
        let download = self.get("a recording", Operation::ShellCast, RECORDING_BYTES).await?;
        let Some(mut download) = download else { return Ok(None) };

        let mut blobs = Vec::new();
        loop {
            let piece = download.piece(RECORDING_PIECE_BYTES).await?;
            if piece.is_empty() {
                return Ok(Some(blobs));
            }
            blobs.push(self.pull.sink.put_blob(self.uid, self.session_id, piece).await?);
        }
    }

    async fn get(
        &self,
        what: &'static str,
        operation: Operation,
        limit: usize,
    ) -> Result<Option<Download<'a>>, CollectError> {
        let raw = if operation == Operation::ShellLog { "&raw=true" } else { "" };
        let query = format!("sessionId={}{raw}", self.session_id);

        self.pull.source.get_if_kept(Resource::route(what, operation, self.uid, limit).with_query(&query)).await
    }
}

fn part<T: Clone>(pulled: &Result<Option<T>, CollectError>) -> Part<T> {
    match pulled {
        Ok(Some(content)) => Part::Kept(content.clone()),
        Ok(None) => Part::Missing,
        Err(_) => Part::Pending,
    }
}
