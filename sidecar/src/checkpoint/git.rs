//! Runs git: on the private store with none of the user's configuration, or in a repository only to read it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Command, Stdio};

use ptyard_records::{ObjectId, layout};
use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;

use super::error::Error;
use crate::host::Host;
use crate::process::{Child, Environment, Reaper, Tag};
use crate::tail::Tail;

/// The most that one command may print. Only a list of too many files reaches it.
const OUTPUT_BYTES: u64 = 32 << 20;
/// How much of git's last line of diagnostics an error keeps.
const MESSAGE_CHARS: usize = 200;

/// git's exit code where it cannot use a repository or an object.
pub const FATAL: i32 = 128;

pub const INDEX: &str = "index";
/// No such file exists, so git takes it for an empty index.
const NO_INDEX: &str = "no-index";

const STORE_SETTINGS: [&str; 3] = [
    // Names that are special on Windows are ordinary here.
    "core.protectNTFS=false",
    // The index is only a cache, and its checksum takes a good part of a checkpoint's time.
    "index.skipHash=true",
    // A larger blob would be written as a pack, which `git prune` never removes.
    "core.bigFileThreshold=1g",
];

pub struct Git {
    command: Command,
    reaper: Reaper,
}

/// Dropping it kills the process.
pub struct Running {
    pub stdout: pipe::Receiver,
    stdin: Option<pipe::Sender>,
    diagnostics: JoinHandle<String>,
    child: Child,
}

impl Git {
    /// For the store's objects alone.
    pub fn objects(host: &Host) -> Self {
        let store = layout::checkpoint_store(&host.paths.state);
        let mut git = Self::new(host, |_| false);
        git.command.env_remove("HOME").env_remove("XDG_CONFIG_HOME");
        git.command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1").env("GIT_DIR", &store);
        for setting in STORE_SETTINGS {
            git.command.args(["-c", setting]);
        }
        git.within(&store).index(&store.join(NO_INDEX))
    }

    /// For the store's index, with `/workspace` as its work tree.
    pub fn workspace(host: &Host) -> Self {
        let store = layout::checkpoint_store(&host.paths.state);
        Self::objects(host).within(&host.paths.workspace).index(&store.join(INDEX))
    }

    /// For reading the user's repository in `directory`, whoever owns it.
    pub fn repository(host: &Host, directory: &Path) -> Self {
        let mut git = Self::new(host, |name| name.starts_with(b"GIT_CONFIG"));
        // The monitor is a program of the user's, and the only one that listing files would run.
        git.command.env("GIT_DIR", directory.join(".git")).args(["-c", "core.fsmonitor="]);
        git.within(directory)
    }

    /// For reading a directory that is in no repository, with the user's own ignore rules.
    pub fn plain_directory(host: &Host, directory: &Path) -> Self {
        let store = layout::checkpoint_store(&host.paths.state);
        let mut git = Self::repository(host, directory);
        git.command.env("GIT_DIR", &store);
        git.index(&store.join(NO_INDEX))
    }

    /// Of git's own variables, the process gets only those that `is_kept` accepts.
    fn new(host: &Host, is_kept: impl Fn(&[u8]) -> bool) -> Self {
        let mut command = Command::new("git");
        Environment::new(host.environment()).apply(&mut command);

        let mut names: Vec<OsString> = std::env::vars_os().map(|(name, _)| name).collect();
        names.extend(command.get_envs().map(|(name, _)| name.to_owned()));
        for name in names {
            let bytes = name.as_encoded_bytes();
            if bytes.starts_with(b"GIT_") && !is_kept(bytes) {
                command.env_remove(name);
            }
        }

        command.env("LC_ALL", "C");
        Self { command, reaper: host.reaper.clone() }
    }

    /// git changes to the directory itself. Were the sidecar to do it, a slow volume would stop the terminals.
    pub fn within(mut self, directory: &Path) -> Self {
        self.command.env("GIT_WORK_TREE", directory).arg("-C").arg(directory);
        self
    }

    pub fn index(mut self, file: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", file);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Runs it to its end, and returns what it printed.
    pub async fn run(self) -> Result<Vec<u8>, Error> {
        self.run_with(&[]).await
    }

    pub async fn run_with(self, input: &[u8]) -> Result<Vec<u8>, Error> {
        let mut running = self.start()?;
        let stdin = running.stdin.take();
        let write = async move {
            // If git has stopped reading, its exit says why.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(input).await;
            }
        };

        let mut output = Vec::new();
        let mut stdout = (&mut running.stdout).take(OUTPUT_BYTES);
        let ((), read) = tokio::join!(write, stdout.read_to_end(&mut output));
        if read? as u64 == OUTPUT_BYTES {
            return Err(Error::TooManyFiles);
        }

        running.finish().await?;
        Ok(output)
    }

    pub fn start(mut self) -> Result<Running, Error> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (child, handle) = match self.reaper.spawn(self.command, Tag::random(), false) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::NoGit),
            spawned => spawned?,
        };

        let stdin = pipe::Sender::from_owned_fd(descriptor(handle.stdin)?)?;
        let stdout = pipe::Receiver::from_owned_fd(descriptor(handle.stdout)?)?;
        let stderr = pipe::Receiver::from_owned_fd(descriptor(handle.stderr)?)?;
        Ok(Running { stdout, stdin: Some(stdin), diagnostics: tokio::spawn(last_line(stderr)), child })
    }
}

impl Running {
    /// Waits for a success. Its output must have been read.
    pub async fn finish(&mut self) -> Result<(), Error> {
        let exit = self.child.exited().await;
        if exit.code == 0 {
            return Ok(());
        }
        let message = (&mut self.diagnostics).await.unwrap_or_default();
        Err(Error::Git { exit, message })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.signal_group(Signal::KILL);
        self.diagnostics.abort();
    }
}

/// The items of a list that git printed with `-z`.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, output).map(move |end| {
        let item = &output[start..end];
        start = end + 1;
        item
    })
}

/// A list for git to read with `-z`.
pub fn list(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut list = Vec::new();
    for item in items {
        list.extend_from_slice(item.as_ref());
        list.push(0);
    }
    list
}

pub fn object_id(output: &[u8]) -> Result<ObjectId, Error> {
    let text = String::from_utf8_lossy(output.trim_ascii()).into_owned();
    text.try_into().map_err(|_| Error::UnexpectedOutput)
}

fn descriptor(pipe: Option<impl Into<OwnedFd>>) -> io::Result<OwnedFd> {
    pipe.map(Into::into).ok_or(io::ErrorKind::BrokenPipe.into())
}

/// It can hold a file's name, so control characters are left out.
async fn last_line(stderr: pipe::Receiver) -> String {
    let tail = Tail::default();
    tail.collect(stderr).await;

    let text = tail.since(0);
    let line = text.trim_end().lines().next_back().unwrap_or("it gave no reason");
    line.chars().filter(|character| !character.is_control()).take(MESSAGE_CHARS).collect()
}
