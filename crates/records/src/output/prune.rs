//! Limits what a Shell keeps of its earlier sessions' output.

use std::fs;
use std::path::{Path, PathBuf};

use crate::layout;

/// What the sessions before the previous one may take together.
const OLDER_BYTES: u64 = 2 * 1024 * 1024;

/// Removes everything in a Shell's output `folder` but the current session, the latest earlier one that has output, and
/// as many before that as fit. `earlier` is newest first. Returns what it has removed.
pub fn prune(folder: &Path, current: &str, earlier: &[String]) -> Vec<PathBuf> {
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
    for entry in layout::entries(folder) {
        let path = entry.path();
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
