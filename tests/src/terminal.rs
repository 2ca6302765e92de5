//! The CLI under a real PTY, as a person would run it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

use crate::{Namespace, PATIENCE, within};

pub struct Terminal {
    child: Child,
    master: File,
    slave: OwnedFd,
    output: mpsc::UnboundedReceiver<Vec<u8>>,
    /// All that has been read so far.
    pub bytes: Vec<u8>,
}

impl Namespace {
    pub fn terminal(&self, arguments: &[&str]) -> Terminal {
        self.terminal_with("ptyard", arguments)
    }

    /// A terminal for another build of the CLI.
    pub fn terminal_with(&self, program: &str, arguments: &[&str]) -> Terminal {
        let (child, master, slave) = self.under_pty(program, arguments);
        let (mut reader, (sender, output)) = (master.try_clone().unwrap(), mpsc::unbounded_channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        Terminal { child, master, slave, output, bytes: Vec::new() }
    }

    pub fn timed_terminal(&self, program: &str, arguments: &[&str]) -> TimedTerminal {
        let (child, master, _) = self.under_pty(program, arguments);
        TimedTerminal { _child: child, master }
    }

    /// `program` takes `-n`, as kubectl does.
    fn under_pty(&self, program: &str, arguments: &[&str]) -> (Child, File, OwnedFd) {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        let slave = rustix::fs::open(
            pty::ptsname(&master, Vec::new()).unwrap(),
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .unwrap();
        termios::tcsetwinsize(&master, Winsize { ws_col: 80, ws_row: 24, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let mut command = Command::new("setsid");
        command
            .args(["--ctty", program, "-n", &self.name])
            .args(arguments)
            .env("TERM", "xterm-256color")
            .kill_on_drop(true);
        let child = command
            .stdin(slave.try_clone().unwrap())
            .stdout(slave.try_clone().unwrap())
            .stderr(slave.try_clone().unwrap())
            .spawn()
            .unwrap();

        (child, master.into(), slave)
    }
}

/// For benchmarks: it reads on the caller's thread, so that nothing of ours stands between a client and the clock.
pub struct TimedTerminal {
    _child: Child,
    master: File,
}

impl TimedTerminal {
    /// Types, and blocks until `last` comes. Returns how long that took, and how many bytes came.
    pub fn time_until(&mut self, keys: &str, last: u8) -> (Duration, usize) {
        let (mut buffer, mut total, began) = ([0; 8192], 0, Instant::now());
        self.master.write_all(keys.as_bytes()).unwrap();
        loop {
            let count = self.master.read(&mut buffer).expect("the client lives");
            total += count;
            if buffer[..count].contains(&last) {
                return (began.elapsed(), total);
            }
        }
    }
}

impl Terminal {
    pub fn type_in(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    pub fn screen(&self) -> String {
        let size = termios::tcgetwinsize(&self.master).unwrap();
        let mut emulator = avt::Terminal::new(size.ws_col.into(), size.ws_row.into()).unwrap();
        emulator.feed(&*String::from_utf8_lossy(&self.bytes));
        emulator.screen().visible_rows().map(|row| format!("{}\n", row.text().trim_end())).collect()
    }

    /// Returns once the screen has this text.
    pub async fn shows(&mut self, text: &str) {
        while !self.screen().contains(text) {
            self.read_on(text).await;
        }
    }

    /// Returns once there is more output.
    pub async fn read_on(&mut self, awaited: &str) {
        let piece = tokio::time::timeout(PATIENCE, self.output.recv()).await.ok().flatten();
        self.bytes
            .extend(piece.unwrap_or_else(|| panic!("{awaited:?} never showed; the screen is:\n{}", self.screen())));
        while let Ok(piece) = self.output.try_recv() {
            self.bytes.extend(piece);
        }
    }

    pub async fn enter(&mut self, keys: &str, answer: &str) {
        self.type_in(keys);
        self.shows(answer).await;
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        termios::tcsetwinsize(&self.master, Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_raw(self.child.id().unwrap() as i32).unwrap(), signal).unwrap();
    }

    pub async fn exit_code(&mut self) -> Option<i32> {
        within("the CLI to exit", self.child.wait()).await.unwrap().code()
    }

    /// Whether the terminal echoes and collects lines, as it did at first.
    pub fn is_cooked(&self) -> bool {
        termios::tcgetattr(&self.slave).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
    }
}
