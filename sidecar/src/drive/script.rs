//! How a run gets into a shell and how its end gets out, with nothing in the terminal's byte stream to imitate.
//!
//! The command is a file. The shell is told to source a wrapper, which signals by *opening* files: a redirection on an
//! empty `case` is syntax, so no function, alias, `PATH` or closed stdout affects it. At each checkpoint the shell
//! opens one FIFO, which wakes the sidecar, and then blocks on another until the sidecar has read the terminal dry.
//! That fixes the run's first and last byte exactly. The exit code comes as the name of a file.
//!
//! Ctrl-C and some errors abandon the wrapper half-way. So the shell holds a guard file open while the command runs,
//! on a descriptor that it has saved for itself and that children do not inherit. A shell at its prompt without the
//! guard has abandoned the wrapper, and is told to run the last part of it.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::process::Pid;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::host::Host;
use crate::process::inspect;
use crate::shell::Dialect;
use crate::sys;

// These three names are short because they are part of the lines that are typed.
const FOLDER: &str = "x";
const START_FILE: &str = "r";
const FINISH_FILE: &str = "f";

const COMMAND_FILE: &str = "command";
const GUARD_FILE: &str = "guard";
/// Followed by the exit code.
const STATUS_PREFIX: &str = "status.";
/// These are `cat` during a run.
const PAGERS: [&str; 3] = ["PAGER", "GIT_PAGER", "MANPAGER"];

static COUNT: AtomicU64 = AtomicU64::new(0);

/// Removes what an earlier boot's runs left behind.
pub fn clear_scripts(host: &Host) {
    let _ = fs::remove_dir_all(host.paths.run.join(FOLDER));
}

/// The files of one run, in memory. They go when this is dropped.
pub struct Script {
    folder: PathBuf,
    pub begin: Checkpoint,
    pub end: Checkpoint,
}

/// A place in the wrapper where the shell tells the sidecar that it is there, and waits to be released.
pub struct Checkpoint {
    signal: AsyncFd<OwnedFd>,
    signal_path: PathBuf,
    gate_path: PathBuf,
}

/// The shell can pass its checkpoint for as long as this is kept.
pub struct OpenGate {
    _writer: Option<OwnedFd>,
}

impl Script {
    pub fn write(host: &Host, dialect: Dialect, command: &str) -> io::Result<Self> {
        // The boot id keeps a line that is recalled from the shell's history from matching a later run.
        let name = format!("{}{}", &host.boot_id[..3], COUNT.fetch_add(1, Ordering::Relaxed));
        let folder = host.paths.run.join(FOLDER).join(name);
        fs::create_dir_all(&folder)?;

        let begin = Checkpoint::new(&folder, "begin")?;
        let end = Checkpoint::new(&folder, "end")?;
        let script = Self { folder, begin, end };

        fs::write(script.folder.join(COMMAND_FILE), format!("{command}\n"))?;
        fs::write(script.folder.join(GUARD_FILE), "")?;
        fs::write(script.folder.join(START_FILE), script.wrapper(dialect))?;
        fs::write(script.folder.join(FINISH_FILE), script.last_part(dialect))?;
        Ok(script)
    }

    /// One line, so that the shell has parsed all of it before the command can define anything.
    fn wrapper(&self, dialect: Dialect) -> String {
        let folder = self.folder.display();
        let builtin = builtin_prefix(dialect);
        let set_pagers = PAGERS.map(set_pager).join("; ");

        let prepare = format!("{{ {builtin}eval '{set_pagers}'; {}; }} 2>/dev/null", self.begin.shell_text());
        let run = format!("{{ {prepare}; {builtin}. {folder}/{COMMAND_FILE}; }} 7<&-");
        format!("{{ {run}; }} 7<{folder}/{GUARD_FILE}; {}", self.last_part(dialect))
    }

    fn last_part(&self, dialect: Dialect) -> String {
        let builtin = builtin_prefix(dialect);
        let restore_pagers = PAGERS.map(restore_pager).join("; ");

        let report_status = format!("case x in esac >|{}/{STATUS_PREFIX}$?", self.folder.display());
        format!("{{ {report_status}; {builtin}eval '{restore_pagers}'; {}; }} 2>/dev/null\n", self.end.shell_text())
    }

    /// What is typed to start the run.
    pub fn start_line(&self) -> String {
        format!("\\. {}/{START_FILE}", self.folder.display())
    }

    /// What is typed to finish a wrapper that the shell abandoned.
    pub fn finish_line(&self) -> String {
        format!("\\. {}/{FINISH_FILE}", self.folder.display())
    }

    /// Makes a start line that was typed twice, or is read late, do nothing.
    pub fn disarm(&self) {
        // The shell may be reading the old file, so it is replaced and not truncated.
        let blank = self.folder.join("blank");
        if fs::write(&blank, "").is_ok() {
            let _ = fs::rename(&blank, self.folder.join(START_FILE));
        }
    }

    /// Empties the command. It has effect before the first checkpoint is released.
    pub fn withdraw(&self) {
        let _ = fs::write(self.folder.join(COMMAND_FILE), "");
    }

    /// Whether the shell is still inside the command.
    pub fn is_running_in(&self, shell: Pid) -> bool {
        inspect::has_open(shell, &self.folder.join(GUARD_FILE)).unwrap_or(true)
    }

    pub fn exit_code(&self) -> Option<i32> {
        let mut names = fs::read_dir(&self.folder).ok()?.flatten().map(|entry| entry.file_name());
        let code: i32 = names.find_map(|name| name.to_str()?.strip_prefix(STATUS_PREFIX)?.parse().ok())?;
        // zsh keeps whatever number a function returned.
        Some(code & 0xff)
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // A shell that waits at a gate would wait for ever once that is gone.
        let _begin_gate = self.begin.release();
        let _end_gate = self.end.release();
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Checkpoint {
    fn new(folder: &Path, name: &str) -> io::Result<Self> {
        let signal_path = folder.join(name);
        let gate_path = signal_path.with_extension("gate");
        for fifo in [&signal_path, &gate_path] {
            rustix::fs::mkfifoat(CWD, fifo, Mode::RUSR | Mode::WUSR)?;
        }

        let signal = open_fifo(&signal_path, OFlags::RDONLY)?;
        Ok(Self { signal: sys::watch(signal, Interest::READABLE)?, signal_path, gate_path })
    }

    fn shell_text(&self) -> String {
        format!("case x in esac >|{}; case x in esac <{}", self.signal_path.display(), self.gate_path.display())
    }

    /// Returns once the shell has opened and closed the signal, and from then on at once.
    pub async fn reached(&self) {
        let _ = self.signal.readable().await;
    }

    pub fn release(&self) -> OpenGate {
        OpenGate { _writer: open_fifo(&self.gate_path, OFlags::RDWR).ok() }
    }
}

fn open_fifo(path: &Path, access: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?)
}

/// What goes before `eval` and `.`. The backslash passes by any alias.
fn builtin_prefix(dialect: Dialect) -> &'static str {
    match dialect {
        // Without `command`, an error in a special built-in ends a POSIX shell's whole line.
        Dialect::Posix => "\\command ",
        Dialect::Bash | Dialect::Zsh => "\\",
    }
}

/// Saves a variable behind an `x`, which tells an empty value from none, and sets it to `cat`.
fn set_pager(name: &str) -> String {
    format!("_ptyard_{name}=${{{name}+x${{{name}}}}}; export {name}=cat")
}

/// Restores a variable, unless the command has set it to something else.
fn restore_pager(name: &str) -> String {
    let saved = format!("_ptyard_{name}");
    let restore = format!("cat/x*) {name}=${{{saved}#x}};; cat/) unset {name};;");
    format!("case ${{{name}-}}/${{{saved}-}} in {restore} esac; unset {saved}")
}
