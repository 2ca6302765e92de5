//! Limits what a Shell keeps of its earlier sessions' output.

use std::fs;
use std::path::{Path, PathBuf};

use crate::layout;

/// What the sessions before the previous one may take together.
const OLDER_BYTES: u64 = 2 * 1024 * 1024;

/// Removes everything in a Shell's output `folder` but the current session, the latest earlier one that has output, and
/// as many before that as fit. Returns what it has removed.
///
/// `sessions` gives the current one and then the earlier ones. It is asked only once the folder has been listed, so a
/// session that starts meanwhile is safe.
pub fn prune(folder: &Path, sessions: impl FnOnce() -> Vec<String>) -> Vec<PathBuf> {
    let found: Vec<PathBuf> = layout::entries(folder).map(|entry| entry.path()).collect();
    let sessions = sessions();
    let Some((current, earlier)) = sessions.split_first() else { return Vec::new() };

    let mut with_output = earlier.iter().map(|id| folder.join(id)).filter(|session| session.is_dir());
    let mut kept = vec![folder.join(current)];
    kept.extend(with_output.next());

    let mut total = 0;
    for session in with_output {
        total = length(&session).saturating_add(total);
        if total > OLDER_BYTES {
            break;
        }
        kept.push(session);
    }

    let mut removed = Vec::new();
    for path in found {
        if !kept.contains(&path) && fs::remove_dir_all(&path).is_ok() {
            removed.push(path);
        }
    }
    removed
}

fn length(session: &Path) -> u64 {
    let files = layout::entries(session).filter_map(|entry| entry.metadata().ok());
    files.fold(0, |total, file| total.saturating_add(file.len()))
}
