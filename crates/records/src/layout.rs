//! Where each file is, below the volume's `state` folder. No other module spells a file's name.
//!
//! ```text
//! state/
//!   setup.json
//!   setup-log.json
//!   shells/{Shell's UID}/
//!     shell.json
//!     runs.ndjson
//!     casts/{session}.{segment}.cast
//!     output/{session}/{offset}.out
//!     output/{session}/screen
//!   commands/{Workspace's UID}/
//!     runs.ndjson
//!   conversations/{AgentSession's UID}/
//!     conversation.json
//!     history-000000000001.ndjson
//!   checkpoints/{AgentSession's UID}/
//!     checkpoints.json
//!   checkpoints.git/
//! ```

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub(crate) const SETUP_FILE: &str = "setup.json";
pub(crate) const SETUP_LOG_FILE: &str = "setup-log.json";
pub(crate) const SHELL_FILE: &str = "shell.json";
pub(crate) const CONVERSATION_FILE: &str = "conversation.json";
pub(crate) const CHECKPOINTS_FILE: &str = "checkpoints.json";

/// The folder that holds a folder for each Shell.
pub fn shells(state: &Path) -> PathBuf {
    state.join("shells")
}

/// The folder that holds a folder for each conversation.
pub fn conversations(state: &Path) -> PathBuf {
    state.join("conversations")
}

/// The folder that holds a folder for each conversation with checkpoints.
pub fn checkpoints(state: &Path) -> PathBuf {
    state.join("checkpoints")
}

/// The git directory that holds the files of all checkpoints.
pub fn checkpoint_store(state: &Path) -> PathBuf {
    state.join("checkpoints.git")
}

/// The folder of one Workspace's commands.
pub fn commands(state: &Path, workspace_uid: &str) -> PathBuf {
    state.join("commands").join(workspace_uid)
}

/// The file of a [`Ledger`](crate::Ledger), in the folder of a Shell or of [`commands`].
pub fn runs(folder: &Path) -> PathBuf {
    folder.join("runs.ndjson")
}

/// The folder of a Shell's recordings.
pub fn casts(shell: &Path) -> PathBuf {
    shell.join("casts")
}

/// The folder that holds a folder of output for each of a Shell's sessions.
pub fn output(shell: &Path) -> PathBuf {
    shell.join("output")
}

/// The sessions that have something in [`casts`] or in [`output`], the last written first. It stands in for a
/// `shell.json` that cannot be read.
pub fn sessions_by_age(folder: &Path) -> Vec<String> {
    let mut entries: Vec<fs::DirEntry> = entries(folder).collect();
    entries.sort_by_cached_key(|entry| Reverse(entry.metadata().and_then(|file| file.modified()).ok()));

    let mut sessions = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        let id = name.split('.').next().unwrap_or_default().to_owned();
        if !id.is_empty() && !sessions.contains(&id) {
            sessions.push(id);
        }
    }
    sessions
}

/// The UIDs that have a folder in [`shells`], [`conversations`] or [`checkpoints`], in order.
pub fn uids(parent: &Path) -> Vec<String> {
    let mut uids: Vec<String> = entries(parent).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    uids.sort_unstable();
    uids
}

pub(crate) fn cast_segment(casts: &Path, session_id: &str, number: u64) -> PathBuf {
    casts.join(format!("{session_id}.{number}.cast"))
}

/// The files of a session's recording, oldest first.
pub(crate) fn cast_segments(casts: &Path, session_id: &str) -> io::Result<Vec<PathBuf>> {
    let prefix = format!("{session_id}.");
    let numbers = numbers_between(casts, &prefix, ".cast")?;
    Ok(numbers.into_iter().map(|number| cast_segment(casts, session_id, number)).collect())
}

pub(crate) fn output_screen(session: &Path) -> PathBuf {
    session.join("screen")
}

pub(crate) fn output_segment(session: &Path, start: u64) -> PathBuf {
    session.join(format!("{start:020}.out"))
}

/// The first offset of each segment of a session's output, in order.
pub(crate) fn output_segments(session: &Path) -> io::Result<Vec<u64>> {
    numbers_between(session, "", ".out")
}

pub(crate) fn history_segment(conversation: &Path, first_seq: u64) -> PathBuf {
    conversation.join(format!("history-{first_seq:012}.ndjson"))
}

/// The first `seq` of each segment of a history, in order.
pub(crate) fn history_segments(conversation: &Path) -> io::Result<Vec<u64>> {
    let first_seq = |name: &str| name.strip_prefix("history-")?.strip_suffix(".ndjson")?.parse::<u64>().ok();

    let mut segments = Vec::new();
    for name in names(conversation)? {
        let path = conversation.join(&name);
        segments.extend(first_seq(&name).filter(|number| history_segment(conversation, *number) == path));
    }
    segments.sort_unstable();
    Ok(segments)
}

/// All segments of a history, as a pattern for people.
pub fn history(conversation: &Path) -> PathBuf {
    conversation.join("history-*.ndjson")
}

/// The numbers of the files that are named `{prefix}{number}{suffix}`, in order.
fn numbers_between(folder: &Path, prefix: &str, suffix: &str) -> io::Result<Vec<u64>> {
    let number = |name: String| name.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok();

    let mut numbers: Vec<u64> = names(folder)?.into_iter().filter_map(number).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// Folders are made at their first write, so a missing one is empty. One that cannot be listed is not.
fn names(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };

    let mut names = Vec::new();
    for entry in entries {
        names.extend(entry?.file_name().into_string().ok());
    }
    Ok(names)
}

/// As much of a folder as can be listed. It is for tidying up, which may overlook something.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().filter_map(Result::ok)
}
