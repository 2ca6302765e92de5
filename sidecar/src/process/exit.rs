//! How a process ended, in the terms that a shell uses.

use std::fmt;

use rustix::process::{Signal, WaitStatus};

/// By number, from 1. Linux numbers these alike on x86 and Arm.
const SIGNALS: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exit {
    /// 128 plus the signal's number, where a signal ended it.
    pub code: i32,
    pub signal: Option<String>,
}

impl From<WaitStatus> for Exit {
    fn from(status: WaitStatus) -> Self {
        match status.terminating_signal() {
            Some(number) => Self { code: 128 + number, signal: Some(signal_name(number)) },
            None => Self { code: status.exit_status().unwrap_or(255), signal: None },
        }
    }
}

/// Completes a sentence that begins with the program's name.
impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.signal {
            Some(signal) => write!(formatter, "was ended by {signal}"),
            None => write!(formatter, "exited with code {}", self.code),
        }
    }
}

/// Takes `SIGINT` or `INT`, in any case.
pub fn signal_by_name(name: &str) -> Option<Signal> {
    let name = name.to_ascii_uppercase();
    let index = SIGNALS.iter().position(|known| *known == name.strip_prefix("SIG").unwrap_or(&name))?;
    Signal::from_named_raw(index as i32 + 1)
}

fn signal_name(number: i32) -> String {
    let name = usize::try_from(number - 1).ok().and_then(|index| SIGNALS.get(index));
    match name {
        Some(name) => format!("SIG{name}"),
        None => format!("SIG{number}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signals_have_their_usual_names() {
        let names = [libc::SIGHUP, libc::SIGKILL, libc::SIGTERM, libc::SIGTTIN, libc::SIGSYS, 40].map(signal_name);

        assert_eq!(names, ["SIGHUP", "SIGKILL", "SIGTERM", "SIGTTIN", "SIGSYS", "SIG40"]);
    }
}
