//! Hands a warm pool's volume to the workspace that has claimed it, which may want other sources than the pool's.

use std::fs;
use std::path::Path;

use ptyard_records::{Document, SetupRecord};

use crate::disk::blocking;
use crate::paths::Paths;
use crate::store;

/// The folder in which a pool's sources wait to be deleted.
const DISCARDED: &str = ".ptyard-discarded";

/// What has become of the sources that the volume held.
#[derive(Debug, PartialEq, Eq)]
pub enum Sources {
    Kept,
    SetAside,
}

/// Sets a warm volume's sources aside if its new owner has others. It must be over before any call is served, and it
/// happens once, so that it can never touch anyone's work. It blocks.
pub fn leave(paths: &Paths, sources_digest: &str) -> Sources {
    // The setup's next try reports a record that cannot be read, and takes the pool's mark off once it can.
    let Ok(Some(mut record)) = store::read::<SetupRecord>(&paths.state) else { return Sources::Kept };
    let Some(pooled_digest) = record.pooled.take() else { return Sources::Kept };
    let remove_record = || fs::remove_file(SetupRecord::path(&paths.state));

    if pooled_digest == sources_digest {
        if record.save(&paths.state).is_err() {
            // The volume must not stay marked as the pool's, and removing works on a full one too.
            let _ = remove_record();
        }
    } else if remove_record().is_ok() {
        set_aside(&paths.workspace);
        return Sources::SetAside;
    }
    Sources::Kept
}

/// Deletes what [`leave`] set aside, which can take long.
pub async fn delete_discarded(paths: &Paths) {
    let discarded = paths.workspace.join(DISCARDED);
    let _ = blocking(move || fs::remove_dir_all(discarded)).await;
}

/// What cannot be moved makes the next clone fail by name.
fn set_aside(workspace: &Path) {
    let discarded = workspace.join(DISCARDED);
    let _ = fs::create_dir(&discarded);

    let Ok(entries) = fs::read_dir(workspace) else { return };
    for entry in entries.flatten() {
        if entry.file_name() != DISCARDED {
            let _ = fs::rename(entry.path(), discarded.join(entry.file_name()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A volume that waits in a pool, with one file of the pool's sources.
    struct Volume {
        _root: tempfile::TempDir,
        paths: Paths,
    }

    impl Volume {
        fn pooled() -> Self {
            let root = tempfile::tempdir().unwrap();
            let paths = Paths {
                workspace: root.path().join("workspace"),
                state: root.path().join("state"),
                ..Paths::default()
            };
            fs::create_dir(&paths.workspace).unwrap();
            fs::write(paths.workspace.join("file"), "").unwrap();

            let record =
                SetupRecord { cloned: vec![String::new()], pooled: Some("pool".into()), ..SetupRecord::default() };
            record.save(&paths.state).unwrap();

            Self { _root: root, paths }
        }

        fn leave(&self, sources_digest: &str) {
            leave(&self.paths, sources_digest);
        }

        fn has(&self, name: &str) -> bool {
            self.paths.workspace.join(name).exists()
        }
    }

    #[test]
    fn the_same_sources_are_kept_and_never_set_aside_later() {
        let volume = Volume::pooled();

        volume.leave("pool");
        volume.leave("other");

        assert!(volume.has("file"));
        let record = SetupRecord::load(&volume.paths.state).unwrap();
        assert_eq!(record, SetupRecord { cloned: vec![String::new()], ..SetupRecord::default() });
    }

    #[tokio::test]
    async fn other_sources_empty_the_volume_once() {
        let volume = Volume::pooled();

        volume.leave("other");
        fs::write(volume.paths.workspace.join("work"), "").unwrap();
        volume.leave("yet another");
        delete_discarded(&volume.paths).await;

        assert!(!volume.has("file"));
        assert!(!volume.has(DISCARDED));
        assert!(volume.has("work"));
        assert!(SetupRecord::load(&volume.paths.state).unwrap_err().is_not_found());
    }
}
