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
//!
//! Every file and descriptor that a run needs is taken before its line is typed, so that a shortage refuses the run and
//! cannot strand the shell half-way. The command itself is put in place last, by [`Script::arm`].

use std::ffi::CStr;
use std::fs;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::fs::{CWD, Dir, MemfdFlags, Mode, OFlags};
use rustix::process::Pid;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::sleep;

use crate::host::Host;
use crate::process::inspect;
use crate::shell::{Dialect, final_directory};
use crate::{descriptors, sys};

// These three names are short because they are part of the lines that are typed.
const FOLDER: &str = "x";
const START_FILE: &str = "r";
const FINISH_FILE: &str = "f";

const COMMAND_FILE: &str = "command";
/// The command, until the script is armed.
const HELD_COMMAND_FILE: &str = "held";
const BLANK_FILE: &str = "blank";
/// Where the shell lists its traps.
const TRAPS_FILE: &str = "traps";
const GUARD_FILE: &str = "guard";
/// Followed by the exit code.
const STATUS_PREFIX: &str = "status.";
/// These are `cat` during a run.
const PAGERS: [&str; 3] = ["PAGER", "GIT_PAGER", "MANPAGER"];

/// Shells keep the descriptors that they save, and the files that they source, at this number and above.
const LOWEST_SAVED_DESCRIPTOR: u64 = 10;
/// The wrapper itself, descriptor 7 twice, stderr, a checkpoint's stream, and the file that is being opened.
const SHELL_DESCRIPTORS: u64 = 6;

/// The pause between two tries at a gate, should another thread take the descriptor that was kept for it.
const GATE_RETRY: Duration = Duration::from_millis(20);

static COUNT: AtomicU64 = AtomicU64::new(0);

/// Removes what an earlier boot's runs left behind.
pub fn clear_scripts(host: &Host) {
    let _ = fs::remove_dir_all(host.paths.run.join(FOLDER));
}

/// Whether the shell has the descriptors that the wrapper needs. It must not be left to find out: dash closes a
/// stream that it cannot save, and exits once that is its input.
pub fn fits_in(shell: Pid) -> bool {
    inspect::free_descriptors(shell, LOWEST_SAVED_DESCRIPTOR).is_none_or(|free| free >= SHELL_DESCRIPTORS)
}

/// The files of one run, in memory. They go when this is dropped.
pub struct Script {
    pub begin: Checkpoint,
    pub end: Checkpoint,
    listing: Mutex<Dir>,
    /// The files for which the scratch folder had no room.
    in_memory: Vec<fs::File>,
    /// It is dropped last, since removing it takes a descriptor.
    folder: Folder,
}

struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// A place in the wrapper where the shell tells the sidecar that it is there, and waits to be released.
pub struct Checkpoint {
    signal: AsyncFd<OwnedFd>,
    signal_path: PathBuf,
    gate_path: PathBuf,
    /// Closed to make room for the gate's.
    spare_descriptor: Mutex<Option<OwnedFd>>,
}

/// The shell can pass its checkpoint for as long as this is kept.
pub struct OpenGate {
    _writer: Option<OwnedFd>,
}

impl Script {
    pub fn write(host: &Host, shell: Pid, dialect: Dialect, command: &str) -> io::Result<Self> {
        // The boot id keeps a line that is recalled from the shell's history from matching a later run.
        let name = format!("{}{}", &host.boot_id[..3], COUNT.fetch_add(1, Ordering::Relaxed));
        let folder = Folder(host.paths.run.join(FOLDER).join(name));
        fs::create_dir_all(&folder.0)?;

        let begin = Checkpoint::new(&folder.0, "begin")?;
        let end = Checkpoint::new(&folder.0, "end")?;
        let listing = Mutex::new(Dir::new(fs::File::open(&folder.0)?)?);
        let mut script = Self { begin, end, listing, in_memory: Vec::new(), folder };

        for empty in [COMMAND_FILE, BLANK_FILE, GUARD_FILE] {
            script.add_file(empty, "")?;
        }
        script.add_file(HELD_COMMAND_FILE, &format!("{command}\n"))?;
        let traps_file = script.folder.0.join(TRAPS_FILE).display().to_string();
        let set_trap = final_directory::trap(&host.paths, shell, dialect, &traps_file);
        script.add_file(START_FILE, &script.wrapper(dialect, &set_trap))?;
        script.add_file(FINISH_FILE, &script.last_part(dialect))?;
        Ok(script)
    }

    /// A full scratch folder still takes pipes, empty files and short links. So a run can be what empties it.
    fn add_file(&mut self, name: &str, text: &str) -> io::Result<()> {
        let path = self.folder.0.join(name);
        match fs::write(&path, text) {
            Err(error) if error.kind() == io::ErrorKind::StorageFull && path.exists() => fs::remove_file(&path)?,
            result => return result,
        }

        let mut file = fs::File::from(rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC)?);
        file.write_all(text.as_bytes())?;
        symlink(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()), &path)?;
        self.in_memory.push(file);
        Ok(())
    }

    /// One line, so that the shell has parsed all of it before the command can define anything.
    fn wrapper(&self, dialect: Dialect, set_trap: &str) -> String {
        let folder = self.folder.0.display();
        let builtin = builtin_prefix(dialect);
        let set_pagers = PAGERS.map(set_pager).join("; ");

        let prepare =
            format!("{{ {builtin}eval '{set_pagers}'; {set_trap}; {}; }} 2>/dev/null", self.begin.shell_text());
        let run = format!("{{ {prepare}; {builtin}. {folder}/{COMMAND_FILE}; }} 7<&-");
        format!("{{ {run}; }} 7<{folder}/{GUARD_FILE}; {}", self.last_part(dialect))
    }

    fn last_part(&self, dialect: Dialect) -> String {
        let builtin = builtin_prefix(dialect);
        let restore_pagers = PAGERS.map(restore_pager).join("; ");

        let report_status = format!("case x in esac >|{}/{STATUS_PREFIX}$?", self.folder.0.display());
        format!("{{ {report_status}; {builtin}eval '{restore_pagers}'; {}; }} 2>/dev/null\n", self.end.shell_text())
    }

    /// What is typed to start the run.
    pub fn start_line(&self) -> String {
        format!("\\. {}/{START_FILE}", self.folder.0.display())
    }

    /// What is typed to finish a wrapper that the shell abandoned.
    pub fn finish_line(&self) -> String {
        format!("\\. {}/{FINISH_FILE}", self.folder.0.display())
    }

    /// Makes a start line that was typed twice, or is read late, do nothing.
    pub fn disarm(&self) {
        // The shell may be reading the old file, so it is replaced and not truncated.
        let _ = fs::rename(self.folder.0.join(BLANK_FILE), self.folder.0.join(START_FILE));
    }

    /// Puts the command in place, while the shell waits at the first checkpoint. Without this, it runs an empty one.
    pub fn arm(&self) -> io::Result<()> {
        fs::rename(self.folder.0.join(HELD_COMMAND_FILE), self.folder.0.join(COMMAND_FILE))
    }

    /// Whether the shell is still inside the command.
    pub fn is_running_in(&self, shell: Pid) -> bool {
        inspect::has_open(shell, &self.folder.0.join(GUARD_FILE)).unwrap_or(true)
    }

    pub fn exit_code(&self) -> Option<i32> {
        let mut listing = self.listing.lock();
        listing.rewind();
        let code_in = |name: &CStr| name.to_str().ok()?.strip_prefix(STATUS_PREFIX)?.parse().ok();
        let code: i32 = listing.by_ref().map_while(Result::ok).find_map(|entry| code_in(entry.file_name()))?;
        // zsh keeps whatever number a function returned.
        Some(code & 0xff)
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // A shell that waits at a gate would wait for ever once that is gone.
        let _begin_gate = self.begin.open_gate();
        let _end_gate = self.end.open_gate();
        let _ = fs::remove_file(&self.begin.gate_path);
        let _ = fs::remove_file(&self.end.gate_path);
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
        let spare_descriptor = Mutex::new(Some(descriptors::placeholder()?));
        Ok(Self { signal: sys::watch(signal, Interest::READABLE)?, signal_path, gate_path, spare_descriptor })
    }

    fn shell_text(&self) -> String {
        format!("case x in esac >|{}; case x in esac <{}", self.signal_path.display(), self.gate_path.display())
    }

    /// Returns once the shell has opened and closed the signal, and from then on at once.
    pub async fn reached(&self) {
        let _ = self.signal.readable().await;
    }

    pub async fn release(&self) -> OpenGate {
        loop {
            match self.open_gate() {
                Err(error) if descriptors::is_shortage(&error) => sleep(GATE_RETRY).await,
                result => return OpenGate { _writer: result.ok() },
            }
        }
    }

    fn open_gate(&self) -> io::Result<OwnedFd> {
        *self.spare_descriptor.lock() = None;
        open_fifo(&self.gate_path, OFlags::RDWR)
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
