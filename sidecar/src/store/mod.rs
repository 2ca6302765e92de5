//! Loads the volume's records, and writes them behind the terminal's back, so that no caller waits for the disk.
//!
//! The formats are in `ptyard_records`. Each Shell and each conversation has one [`Saved`], and each Shell one
//! [`Runs`]: the only writers of their files.
//!
//! What must stay true:
//! - A file that cannot be read is never taken as empty and never overwritten. The host is told of it, and is told
//!   again when it has been mended or removed.
//! - A file that was removed is written again at its next change, or at the latest when it is flushed.

mod load;
mod runs;
mod saved;

use std::time::Duration;

pub use load::{open_all, read};
pub use ptyard_records::atomic::replace;
pub use runs::{Runs, RunsError};
pub use saved::Saved;

/// How long a file that cannot be read or written, as on a full volume, waits for its next try.
pub const RETRY: Duration = Duration::from_secs(5);

#[cfg(test)]
pub mod tests {
    use std::fs;
    use std::path::Path;

    /// A copy of the state that a release with this format version left on a volume.
    pub fn fixture(version: u32) -> tempfile::TempDir {
        let copy = tempfile::tempdir().unwrap();
        let source = format!("{}/../crates/records/fixtures/state-v{version}", env!("CARGO_MANIFEST_DIR"));
        copy_tree(Path::new(&source), copy.path());
        copy
    }

    /// Not `cp`, whose exit another test's reaper could take.
    fn copy_tree(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap() {
            let entry = entry.unwrap();
            let target = to.join(entry.file_name());
            if entry.path().is_dir() {
                copy_tree(&entry.path(), &target);
            } else {
                fs::copy(entry.path(), target).unwrap();
            }
        }
    }
}
