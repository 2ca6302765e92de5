//! Versioned JSON files on the volume, replaced atomically and written off the terminal's thread.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// The version of every format on the volume. `docs/storage.md` describes them.
pub const VERSION: u32 = 1;
/// How long a failed write, as on a full volume, waits for its next try.
const RETRY: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

/// The first line of a file of JSON lines.
pub fn header() -> String {
    format!("{{\"version\":{VERSION}}}\n")
}

/// Fails unless this JSON object has a version that this release can read.
pub fn check_version(json: &[u8]) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Anything {}
    match serde_json::from_slice::<Versioned<Anything>>(json)?.version {
        VERSION => Ok(()),
        other => Err(io::Error::other(format!("it has format version {other}, and this release reads {VERSION}"))),
    }
}

pub fn load<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    let bytes = fs::read(path)?;
    check_version(&bytes)?;
    Ok(serde_json::from_slice::<Versioned<T>>(&bytes)?.value)
}

pub fn save(path: &Path, value: &impl Serialize) -> io::Result<()> {
    replace(path, &serde_json::to_vec(&Versioned { version: VERSION, value })?)
}

/// Loads `<id>/<name>` for every folder of `parent`. One that cannot be read is reported and left as it is.
pub fn load_all<T: DeserializeOwned>(parent: &Path, name: &str) -> Vec<(String, T)> {
    let folders = fs::read_dir(parent).into_iter().flatten().flatten();
    let load = |folder: fs::DirEntry| {
        let path = folder.path().join(name);
        let value = load(&path).inspect_err(|error| eprintln!("cannot read {}: {error}", path.display())).ok()?;
        Some((folder.file_name().into_string().ok()?, value))
    };
    folders.filter_map(load).collect()
}

/// A reader sees the old content or the new, also after a power cut.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let draft = path.with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(&draft, path)?;
    File::open(folder)?.sync_all()
}

#[derive(Clone, Default)]
struct Wanted {
    number: u64,
    /// Nothing: remove the file's whole folder.
    bytes: Option<Vec<u8>>,
}

/// A file that follows the latest value it was given.
pub struct Saved {
    wanted: watch::Sender<Wanted>,
    /// The latest write that was tried, and why it failed.
    tried: watch::Receiver<(u64, Option<String>)>,
}

impl Saved {
    pub fn new(path: PathBuf) -> Self {
        let (wanted, latest) = watch::channel(Wanted::default());
        let (report, tried) = watch::channel((0, None));
        tokio::spawn(write_changes(path, latest, report));
        Self { wanted, tried }
    }

    pub fn save(&self, value: &impl Serialize) {
        if let Ok(bytes) = serde_json::to_vec(&Versioned { version: VERSION, value }) {
            self.want(Some(bytes));
        }
    }

    /// Removes the file with its folder, for good.
    pub fn remove(&self) {
        self.want(None);
    }

    fn want(&self, bytes: Option<Vec<u8>>) {
        self.wanted.send_modify(|wanted| {
            if wanted.number == 0 || wanted.bytes.is_some() {
                *wanted = Wanted { number: wanted.number + 1, bytes };
            }
        });
    }

    /// Waits until the latest value is on disk, or has failed to get there.
    pub async fn flushed(&self) -> io::Result<()> {
        let number = self.wanted.borrow().number;
        let mut tried = self.tried.clone();
        let tried = tried.wait_for(|(tried, _)| *tried >= number).await.map_err(io::Error::other)?;
        tried.1.clone().map_or(Ok(()), |error| Err(io::Error::other(error)))
    }
}

async fn write_changes(
    path: PathBuf,
    mut latest: watch::Receiver<Wanted>,
    report: watch::Sender<(u64, Option<String>)>,
) {
    let mut failing = false;
    loop {
        tokio::select! {
            changed = latest.changed() => if changed.is_err() { return },
            () = tokio::time::sleep(RETRY), if failing => {}
        }
        let (Wanted { number, bytes }, target) = (latest.borrow_and_update().clone(), path.clone());
        let result = crate::blocking(move || match bytes {
            Some(bytes) => replace(&target, &bytes),
            None => target.parent().filter(|folder| folder.exists()).map_or(Ok(()), fs::remove_dir_all),
        });
        let error = result.await.err().map(|error| error.to_string());
        if let (Some(error), false) = (&error, failing) {
            eprintln!("cannot write {}: {error}", path.display());
        }
        failing = error.is_some();
        report.send_replace((number, error));
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A copy of the state that a release with this format version left on a volume.
    pub fn fixture(version: u32) -> tempfile::TempDir {
        let copy = tempfile::tempdir().unwrap();
        let source = format!("{}/../crates/records/fixtures/state-v{version}/.", env!("CARGO_MANIFEST_DIR"));
        assert!(std::process::Command::new("cp").args(["-R", &source]).arg(copy.path()).status().unwrap().success());
        copy
    }

    #[tokio::test]
    async fn the_last_value_wins_and_removal_is_final() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a/record.json");
        let saved = Saved::new(path.clone());
        (1..=50).for_each(|n| saved.save(&serde_json::json!({"n": n})));
        saved.flushed().await.unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), r#"{"version":1,"n":50}"#);

        saved.remove();
        saved.save(&serde_json::json!({"n": 51}));
        saved.flushed().await.unwrap();
        assert!(!folder.path().join("a").exists());
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let error = check_version(br#"{"version":2,"other":true}"#).unwrap_err();
        assert!(error.to_string().contains("format version 2"), "{error}");
    }
}
