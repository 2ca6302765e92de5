//! What `/proc` says about a process. Each answer is absent once the process is gone.
//!
//! Those that return a `Result` tell that from a `/proc` that cannot be read, as with no descriptor to spare. Whoever
//! would conclude something from a missing process must use them.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use rustix::io::Errno;
use rustix::param::clock_ticks_per_second;
use rustix::process::Pid;

/// Part of `/proc/{pid}/stat`.
pub struct Stat {
    pub pid: Pid,
    /// As `ps` shows it: `R` is running, `S` is sleeping, and so on.
    pub state: char,
    pub parent: Option<Pid>,
    pub leads_group: bool,
    /// The N of its controlling terminal, `/dev/pts/N`.
    pub terminal: Option<u32>,
    pub threads: u64,
    /// Of all its threads.
    pub cpu: Duration,
    /// Of the descendants that have ended and been waited for.
    pub children_cpu: Duration,
    /// In clock ticks since boot.
    started: u64,
}

/// Names one process for good, although pids are used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    pub pid: Pid,
    pub started: u64,
}

/// Part of `/proc/{pid}/io`, in bytes. It includes the descendants that have ended and been waited for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Io {
    /// What has passed through `read` and `write`, for files, pipes and sockets alike.
    pub read: u64,
    pub written: u64,
    /// It includes pages of its program that the kernel had dropped.
    pub from_disk: u64,
    /// Counted in whole pages, when one is first changed.
    pub to_disk: u64,
}

impl Stat {
    pub fn identity(&self) -> Identity {
        Identity { pid: self.pid, started: self.started }
    }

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

/// `None` if the process is gone, or is not ours to look into.
fn try_read(pid: Pid, name: &str) -> io::Result<Option<String>> {
    match fs::read(path(pid, name)) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(error) => match Errno::from_io_error(&error) {
            Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM) => Ok(None),
            _ => Err(error),
        },
    }
}

fn read(pid: Pid, name: &str) -> Option<String> {
    try_read(pid, name).ok()?
}

/// The number after a label that starts a line.
fn labelled(text: &str, label: &str) -> Option<u64> {
    let values = text.lines().find_map(|line| line.strip_prefix(label))?;
    values.split_whitespace().next()?.parse().ok()
}

pub fn stat(pid: Pid) -> Option<Stat> {
    try_stat(pid).ok()?
}

pub fn try_stat(pid: Pid) -> io::Result<Option<Stat>> {
    Ok(try_read(pid, "stat")?.and_then(|text| parse_stat(pid, &text)))
}

fn parse_stat(pid: Pid, text: &str) -> Option<Stat> {
    // The program's name is field 2 of proc_pid_stat(5), and may hold spaces and brackets.
    let (_, after_name) = text.rsplit_once(") ")?;
    let fields: Vec<&str> = after_name.split(' ').collect();
    let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
    let time = |field: usize| Some(Duration::from_millis(number(field)? * 1000 / clock_ticks_per_second()));

    Some(Stat {
        pid,
        state: fields.first()?.chars().next()?,
        parent: Pid::from_raw(number(4)?.try_into().ok()?),
        leads_group: number(5)? == pid.as_raw_nonzero().get() as u64,
        terminal: number(7).and_then(pseudo_terminal),
        threads: number(20)?,
        cpu: time(14)? + time(15)?,
        children_cpu: time(16)? + time(17)?,
        started: number(22)?,
    })
}

fn pseudo_terminal(device: u64) -> Option<u32> {
    /// The kernel's `UNIX98_PTY_SLAVE_MAJOR`.
    const MAJOR: u32 = 136;

    (rustix::fs::major(device) == MAJOR).then(|| rustix::fs::minor(device))
}

/// The processes that the container can see. This closes `/proc` again, so one descriptor is enough to look at them.
pub fn pids() -> io::Result<Vec<Pid>> {
    let mut pids = Vec::new();
    for entry in fs::read_dir("/proc")? {
        let number = entry?.file_name().to_str().and_then(|name| name.parse().ok());
        pids.extend(number.and_then(Pid::from_raw));
    }

    // This process at least is there, unless something else is mounted in its place.
    if pids.is_empty() {
        return Err(io::Error::other("/proc shows no process"));
    }
    Ok(pids)
}

/// Every process that the container can see.
pub fn list() -> io::Result<Vec<Stat>> {
    let mut processes = Vec::new();
    for pid in pids()? {
        processes.extend(try_stat(pid)?);
    }
    Ok(processes)
}

pub fn by_parent(processes: Vec<Stat>) -> HashMap<Pid, Vec<Stat>> {
    let mut children: HashMap<Pid, Vec<Stat>> = HashMap::new();
    for stat in processes {
        if let Some(parent) = stat.parent {
            children.entry(parent).or_default().push(stat);
        }
    }
    children
}

/// The soft limit on file locks, unless it is unlimited.
pub fn lock_limit(pid: Pid) -> io::Result<Option<u64>> {
    Ok(try_read(pid, "limits")?.and_then(|text| labelled(&text, "Max file locks")))
}

/// All is zero for a process that hides it, as ssh-agent does, and under a kernel that does not count it.
pub fn io(pid: Pid) -> io::Result<Io> {
    let text = try_read(pid, "io")?.unwrap_or_default();
    let bytes = |label| labelled(&text, label).unwrap_or_default();
    Ok(Io {
        read: bytes("rchar:"),
        written: bytes("wchar:"),
        from_disk: bytes("read_bytes:"),
        to_disk: bytes("write_bytes:"),
    })
}

/// Where a descriptor stands in its file. It is zero for all else, such as a terminal, a pipe and `/dev/null`.
pub fn position(pid: Pid, descriptor: u32) -> io::Result<u64> {
    let text = try_read(pid, &format!("fdinfo/{descriptor}"))?.unwrap_or_default();
    Ok(labelled(&text, "pos:").unwrap_or_default())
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

/// How many more descriptors the process can open that are numbered `lowest` or higher.
pub fn free_descriptors(pid: Pid, lowest: u64) -> Option<u64> {
    let limit = labelled(&read(pid, "limits")?, "Max open files")?;
    let range = lowest..limit;

    let descriptors = fs::read_dir(path(pid, "fd")).ok()?;
    let numbers = descriptors.flatten().filter_map(|descriptor| descriptor.file_name().to_str()?.parse().ok());
    let taken = numbers.filter(|number| range.contains(number)).count();
    Some(limit.saturating_sub(lowest) - taken as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stat_is_read_whatever_the_program_is_called() {
        let text = "7 (a) R 1 (b) S 5 7 7 1083436 -1 4194304 0 0 0 0 100 200 300 400 20 0 1 0 999 0 0\n";

        let stat = parse_stat(Pid::from_raw(7).unwrap(), text).unwrap();

        assert_eq!(stat.state, 'S');
        assert_eq!(stat.parent, Pid::from_raw(5));
        assert!(stat.leads_group);
        assert_eq!(stat.terminal, Some(300));
        assert_eq!(stat.threads, 1);
        assert_eq!(stat.cpu, Duration::from_secs(3));
        assert_eq!(stat.children_cpu, Duration::from_secs(7));
        assert_eq!(stat.identity().started, 999);
    }

    #[test]
    fn only_a_missing_process_is_taken_for_gone() {
        let beyond_the_kernels_limit = Pid::from_raw(i32::MAX).unwrap();

        assert!(try_read(beyond_the_kernels_limit, "stat").unwrap().is_none());
        assert!(try_read(rustix::process::getpid(), "task").is_err());
    }
}
