//! Limits what a Shell keeps of its earlier sessions' recordings.

use std::fs;
use std::path::Path;

use crate::layout;

/// What the recordings of a Shell's earlier sessions may take together.
const EARLIER_BYTES: u64 = 40 * 1024 * 1024;

/// Keeps the recordings of these sessions, newest first, as far as they fit, and removes every other file in `folder`.
pub fn prune(folder: &Path, earlier: &[String]) {
    let mut kept = Vec::new();
    let mut total = 0;
    for session_id in earlier {
        let Ok(segments) = layout::cast_segments(folder, session_id) else { return };
        total += segments.iter().map(|path| length(path)).sum::<u64>();
        if total > EARLIER_BYTES {
            break;
        }
        kept.extend(segments);
    }

    for entry in layout::entries(folder) {
        let path = entry.path();
        if !kept.contains(&path) {
            let _ = fs::remove_file(path);
        }
    }
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn earlier_recordings_are_kept_as_far_as_they_fit() {
        let folder = tempfile::tempdir().unwrap();
        let sessions = ["new", "middle", "old", "forgotten"];
        for id in sessions {
            let file = fs::File::create(layout::cast_segment(folder.path(), id, 0)).unwrap();
            file.set_len(EARLIER_BYTES / 2).unwrap();
        }

        prune(folder.path(), &["new", "middle", "old"].map(String::from));

        let segments = sessions.map(|id| layout::cast_segments(folder.path(), id).unwrap().len());
        assert_eq!(segments, [1, 1, 0, 0]);
    }
}
