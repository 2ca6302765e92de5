//! Runs a program under a new 80×24 PTY, as its controlling terminal.

use std::fs::File;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};
use tokio::process::{Child, Command};

pub(crate) struct Pty {
    /// Killed when it is dropped.
    pub child: Child,
    pub master: File,
    pub slave: OwnedFd,
}

impl Pty {
    /// `program` takes `-n`, as kubectl does.
    pub fn spawn(program: &str, namespace: &str, arguments: &[&str]) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        let master = File::from(master);
        resize(&master, 80, 24);

        let path = pty::ptsname(&master, Vec::new()).unwrap();
        let slave = rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();

        let child = Command::new("setsid")
            .args(["--ctty", program, "-n", namespace])
            .args(arguments)
            .env("TERM", "xterm-256color")
            .stdin(slave.try_clone().unwrap())
            .stdout(slave.try_clone().unwrap())
            .stderr(slave.try_clone().unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        Self { child, master, slave }
    }
}

pub(crate) fn resize(master: &File, cols: u16, rows: u16) {
    termios::tcsetwinsize(master, Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}
