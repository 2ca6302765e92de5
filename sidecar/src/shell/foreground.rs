//! What a session is doing, as the kernel sees it. No prompt, hook or rc file takes part, so none can mislead.
//!
//! `Session::foreground` calls [`detect`]. Runs, cancels and the Shell's `busy` all go by its answer.

use rustix::process::Pid;

use super::pty::Pty;
use crate::process::inspect::{self, Call};

/// A sleeping shell in one of these waits for a child, or for a FIFO to be opened, and not for input.
const WAITING_CALLS: [libc::c_long; 4] = [libc::SYS_wait4, libc::SYS_waitid, libc::SYS_rt_sigsuspend, libc::SYS_openat];
/// dash has no line editor, but reads commands in blocks of at least this size, where `read` takes single bytes.
const COMMAND_BLOCK: u64 = 1024;

/// The shells whose language `run` can speak.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Zsh,
    /// dash, busybox and the Korn shells.
    Posix,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Foreground {
    /// The shell waits for a command.
    Prompt(Dialect),
    /// The shell waits for a line: in `read`, or at a prompt that has no line editor.
    Reading(Dialect),
    /// The shell itself is at work, or waits for a child.
    Shell,
    /// A job has the terminal.
    Job(Pid),
    /// The session's process is not an interactive shell that we know.
    Program,
}

/// `None` if the process has gone. With `plain_prompt`, a shell that reads a line counts as being at its prompt.
pub fn detect(pid: Pid, pty: &Pty, plain_prompt: bool) -> Option<Foreground> {
    if let Some(group) = pty.foreground_group()
        && group != pid
    {
        return Some(Foreground::Job(group));
    }

    // A process has no arguments for a moment while it replaces itself.
    let arguments = inspect::arguments(pid).unwrap_or_default();
    if arguments.is_empty() {
        return Some(Foreground::Shell);
    }
    let program = inspect::program(pid).unwrap_or_default();
    let Some(dialect) = dialect(&program, &arguments) else { return Some(Foreground::Program) };

    let call = inspect::call(pid);
    let is_sleeping = inspect::stat(pid)?.state == 'S';
    let has_line_editor = !pty.is_canonical();
    Some(ShellProcess { dialect, call, is_sleeping, has_line_editor, plain_prompt }.foreground())
}

/// What is known of a shell that has the terminal itself.
struct ShellProcess {
    dialect: Dialect,
    call: Option<Call>,
    is_sleeping: bool,
    has_line_editor: bool,
    plain_prompt: bool,
}

impl ShellProcess {
    fn foreground(&self) -> Foreground {
        let call = self.call.as_ref();
        if !self.is_sleeping || call.is_some_and(|call| WAITING_CALLS.contains(&call.number)) {
            return Foreground::Shell;
        }

        let reads_block =
            call.is_some_and(|call| call.number == libc::SYS_read && call.third_argument >= COMMAND_BLOCK);
        let reads_commands = self.dialect == Dialect::Posix && reads_block;
        if self.has_line_editor || reads_commands || self.plain_prompt {
            Foreground::Prompt(self.dialect)
        } else {
            Foreground::Reading(self.dialect)
        }
    }
}

/// The dialect of a process that reads its commands from the terminal, and not from a script or `-c`.
fn dialect(program: &str, arguments: &[String]) -> Option<Dialect> {
    let mut words = arguments.iter().map(String::as_str);
    let mut name = words.next()?.rsplit('/').next()?.trim_start_matches('-');
    if name == "busybox" {
        name = words.next()?;
    }

    let dialect = if program.starts_with("bash") {
        Dialect::Bash
    } else if program.starts_with("zsh") {
        Dialect::Zsh
    } else if matches!(name, "sh" | "dash" | "ash" | "ksh" | "mksh") {
        Dialect::Posix
    } else {
        return None;
    };

    while let Some(word) = words.next() {
        let takes_value = matches!(word, "--rcfile" | "--init-file" | "-o" | "+o" | "-O" | "+O");
        let is_flag = word.starts_with("--") || (word.starts_with(['-', '+']) && !word.contains('c'));
        if takes_value {
            words.next();
        } else if !is_flag {
            return None;
        }
    }
    Some(dialect)
}

#[cfg(test)]
mod tests {
    use super::Dialect::{Bash, Posix, Zsh};
    use super::*;

    #[test]
    fn only_shells_that_read_the_terminal_have_a_dialect() {
        for (program, line, expected) in [
            ("bash", "/bin/bash", Some(Bash)),
            ("bash", "-sh --norc --rcfile rc -l", Some(Bash)),
            ("zsh-5.9", "zsh -f", Some(Zsh)),
            ("busybox", "busybox sh -i", Some(Posix)),
            ("dash", "sh -ec true", None),
            ("bash", "bash script.sh", None),
            ("busybox", "sleep", None),
            ("fish", "fish", None),
        ] {
            let arguments: Vec<String> = line.split(' ').map(String::from).collect();
            assert_eq!(dialect(program, &arguments), expected, "for {line}");
        }
    }

    fn sleeping_in(dialect: Dialect, number: libc::c_long, third_argument: u64) -> ShellProcess {
        let call = Some(Call { number, third_argument });
        ShellProcess { dialect, call, is_sleeping: true, has_line_editor: false, plain_prompt: false }
    }

    #[test]
    fn a_prompt_is_told_from_read_and_from_work() {
        let reading = || sleeping_in(Bash, libc::SYS_read, 4096);
        for (case, process, expected) in [
            ("bash in read", reading(), Foreground::Reading(Bash)),
            ("a line editor", ShellProcess { has_line_editor: true, ..reading() }, Foreground::Prompt(Bash)),
            ("a plain prompt", ShellProcess { plain_prompt: true, ..reading() }, Foreground::Prompt(Bash)),
            ("a loop", ShellProcess { is_sleeping: false, plain_prompt: true, ..reading() }, Foreground::Shell),
            ("an unknown call", ShellProcess { call: None, ..reading() }, Foreground::Reading(Bash)),
            ("waiting for a child", sleeping_in(Zsh, libc::SYS_rt_sigsuspend, 0), Foreground::Shell),
            ("dash at its prompt", sleeping_in(Posix, libc::SYS_read, 8192), Foreground::Prompt(Posix)),
            ("dash in read", sleeping_in(Posix, libc::SYS_read, 1), Foreground::Reading(Posix)),
        ] {
            assert_eq!(process.foreground(), expected, "for {case}");
        }
    }
}
