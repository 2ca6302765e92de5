//! The process's exit codes. `docs/reference/cli.md` lists them.

use std::process::ExitCode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    /// An agent's turn or one of `doctor`'s checks failed, or `cp` left something out.
    pub const FAILURE: Self = Self(1);
    pub const TIMED_OUT: Self = Self(124);
    /// ptyard's own errors, and lost sessions.
    pub const PTYARD_ERROR: Self = Self(125);
    /// What a program that SIGINT ended would exit with.
    pub const CANCELLED: Self = Self(130);
    /// What a program that SIGPIPE ended would exit with.
    pub const BROKEN_PIPE: Self = Self(141);

    /// A remote command's own exit code. One that is not known must not look like success.
    pub fn of_command(code: Option<i32>) -> Self {
        match code.map(u8::try_from) {
            Some(Ok(code)) => Self(code),
            _ => Self::PTYARD_ERROR,
        }
    }

    /// The code by which a shell reports a program that this signal ended.
    pub fn of_signal(number: i32) -> Self {
        Self(128 + number as u8)
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.0)
    }
}
