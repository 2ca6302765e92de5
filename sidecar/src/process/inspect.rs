//! What `/proc` says about a process. Each answer is absent once the process is gone.

use std::fs;
use std::path::Path;

use rustix::process::Pid;

/// Part of `/proc/{pid}/stat`.
pub struct Stat {
    pub pid: Pid,
    /// As `ps` shows it: `R` is running, `S` is sleeping, and so on.
    pub state: char,
    pub parent: Option<Pid>,
    /// In clock ticks since boot. With the pid, it names one process for good.
    pub started: u64,
}

impl Stat {
    /// Whether it has ended, and only waits for its parent to collect the exit.
    pub fn is_zombie(&self) -> bool {
        self.state == 'Z'
    }
}

/// The system call that a sleeping process is in.
pub struct Call {
    pub number: libc::c_long,
    /// For `read`, how many bytes it asks for.
    pub third_argument: u64,
}

fn path(pid: Pid, name: &str) -> String {
    format!("/proc/{}/{name}", pid.as_raw_nonzero())
}

fn read(pid: Pid, name: &str) -> Option<String> {
    let bytes = fs::read(path(pid, name)).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn stat(pid: Pid) -> Option<Stat> {
    let text = read(pid, "stat")?;
    // The program's name comes before these, and may hold spaces and brackets.
    let (_, after_name) = text.rsplit_once(") ")?;
    let mut fields = after_name.split(' ');

    // Fields 3, 4 and 22 of proc_pid_stat(5).
    let state = fields.next()?.chars().next()?;
    let parent = fields.next()?.parse().ok()?;
    let started = fields.nth(17)?.parse().ok()?;
    Some(Stat { pid, state, parent: Pid::from_raw(parent), started })
}

/// Every process that the container can see.
pub fn processes() -> impl Iterator<Item = (Pid, Stat)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().filter_map(Result::ok);
    entries.filter_map(|entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((pid, stat(pid)?))
    })
}

/// The soft limit on file locks, unless it is unlimited.
pub fn lock_limit(pid: Pid) -> Option<u64> {
    let text = read(pid, "limits")?;
    let (_, values) = text.split_once("Max file locks")?;
    values.split_whitespace().next()?.parse().ok()
}

pub fn cwd(pid: Pid) -> Option<String> {
    let directory = fs::read_link(path(pid, "cwd")).ok()?;
    Some(directory.to_string_lossy().into_owned())
}

pub fn arguments(pid: Pid) -> Option<Vec<String>> {
    let text = read(pid, "cmdline")?;
    Some(text.split_terminator('\0').map(String::from).collect())
}

/// The file name of the program, behind any symbolic link.
pub fn program(pid: Pid) -> Option<String> {
    let executable = fs::read_link(path(pid, "exe")).ok()?;
    Some(executable.file_name()?.to_string_lossy().into_owned())
}

pub fn call(pid: Pid) -> Option<Call> {
    let text = read(pid, "syscall")?;
    let mut fields = text.split(' ');

    let number = fields.next()?.parse().ok()?;
    let digits = fields.nth(2)?.trim_start_matches("0x");
    let third_argument = u64::from_str_radix(digits, 16).ok()?;
    Some(Call { number, third_argument })
}

/// Whether one of the process's descriptors refers to `file`.
pub fn has_open(pid: Pid, file: &Path) -> Option<bool> {
    let descriptors = fs::read_dir(path(pid, "fd")).ok()?;
    let mut targets = descriptors.flatten().filter_map(|descriptor| fs::read_link(descriptor.path()).ok());
    Some(targets.any(|target| target == file))
}
