//! The CLI under a real PTY, as a person would run it.

use std::fs::File;
use std::io::{Read, Write};

use rustix::process::{Pid, Signal};
use rustix::termios::{self, LocalModes};
use tokio::sync::mpsc;

use crate::namespace::Namespace;
use crate::pty::{self, Pty};
use crate::wait::{PATIENCE, within};

pub struct Terminal {
    pty: Pty,
    /// Has no limit, so that the CLI never waits for a test that is busy elsewhere. `bytes` keeps it all anyway.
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
        let pty = Pty::spawn(program, &self.name, arguments);
        let master = pty.master.try_clone().unwrap();
        let (sender, output) = mpsc::unbounded_channel();
        std::thread::spawn(move || forward_output(master, &sender));

        Terminal { pty, output, bytes: Vec::new() }
    }
}

fn forward_output(mut master: File, sender: &mpsc::UnboundedSender<Vec<u8>>) {
    let mut buffer = [0; 8192];
    while let Ok(count @ 1..) = master.read(&mut buffer) {
        if sender.send(buffer[..count].to_vec()).is_err() {
            return;
        }
    }
}

impl Terminal {
    pub fn type_in(&mut self, keys: &str) {
        self.pty.master.write_all(keys.as_bytes()).unwrap();
    }

    /// What a person would see of all that has been read.
    pub fn screen(&self) -> String {
        let size = termios::tcgetwinsize(&self.pty.master).unwrap();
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
        let Ok(Some(piece)) = tokio::time::timeout(PATIENCE, self.output.recv()).await else {
            panic!("{awaited:?} never showed; the screen is:\n{}", self.screen());
        };
        self.bytes.extend(piece);

        while let Ok(piece) = self.output.try_recv() {
            self.bytes.extend(piece);
        }
    }

    /// Types, and returns once the screen has the answer.
    pub async fn enter(&mut self, keys: &str, answer: &str) {
        self.type_in(keys);
        self.shows(answer).await;
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        pty::resize(&self.pty.master, cols, rows);
    }

    pub fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.pty.child.id().unwrap() as i32).unwrap();
        rustix::process::kill_process(pid, signal).unwrap();
    }

    /// Waits for the CLI to end. A signal gives no code.
    pub async fn exit_code(&mut self) -> Option<i32> {
        within("the CLI to exit", self.pty.child.wait()).await.unwrap().code()
    }

    /// Whether the terminal echoes and collects lines, as it did at first.
    pub fn is_cooked(&self) -> bool {
        termios::tcgetattr(&self.pty.slave).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
    }
}
