//! The user's own terminal during an attach.
//!
//! Every keystroke and its echo pass through here. Both are read and written on the runtime's own thread, since a hop to
//! another thread would be most of the delay.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use bytes::Bytes;
use ptyard_protocol::attach::Size;
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, OptionalActions, Termios};
use tokio::io::AsyncRead;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::output::print;

/// Undoes whatever modes the remote program may have set. The text stays on the screen, and the cursor on its line.
pub const RESTORE: &str = concat!(
    // Cancel an unfinished sequence, leave the alternate screen and clear the margins, keeping the cursor's place.
    "\x18\x1b7\x1b[?1049l\x1b7\x1b[r\x1b[?6l\x1b8",
    // Turn off application cursor keys, reverse video, mouse and focus reports, bracketed paste and the like.
    "\x1b[?1;5;9;45;1000;1002;1003;1004;1005;1006;1015;1016;2004;2026l",
    // Wrap lines, show the cursor, and reset insertion, the keypad, the character set, colours and the cursor's shape.
    "\x1b[?7;25h\x1b[4l\x1b>\x1b(B\x0f\x1b[0m\x1b[0 q",
    // Turn off modifyOtherKeys and the kitty keyboard protocol.
    "\x1b[>4;0m\x1b[<16u\r\n"
);

/// Keeps stdin in raw mode until it is dropped, also by a panic.
pub struct RawMode {
    saved: Termios,
}

impl RawMode {
    /// Does nothing where stdin is not a terminal.
    pub fn enter() -> io::Result<Option<Self>> {
        if !io::stdin().is_terminal() {
            return Ok(None);
        }

        let saved = termios::tcgetattr(io::stdin())?;
        let mut raw = saved.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Some(Self { saved }))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.saved);
    }
}

/// The size of the terminal on stdout, or else of that on stdin.
pub fn size() -> Option<Size> {
    let size = termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stdin())).ok()?;
    if size.ws_col == 0 || size.ws_row == 0 {
        return None;
    }
    Some(Size { cols: size.ws_col, rows: size.ws_row })
}

/// Opens a terminal anew, in non-blocking mode. Setting that mode on the inherited descriptor would change it for the
/// user's shell too.
fn reopen(inherited: impl AsFd, access: OFlags) -> Option<OwnedFd> {
    let path = termios::ttyname(inherited, Vec::new()).ok()?;
    let flags = access | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::empty()).ok()
}

/// Stdin. Reading it never blocks the runtime.
pub fn keyboard() -> Box<dyn AsyncRead + Send + Unpin> {
    if let Some(terminal) = reopen(io::stdin(), OFlags::RDONLY)
        && let Ok(receiver) = pipe::Receiver::from_owned_fd_unchecked(terminal)
    {
        return Box::new(receiver);
    }
    Box::new(tokio::io::stdin())
}

/// Stdout. A terminal that has stopped reading blocks neither keys nor signals.
///
/// An echo is written at once. Floods, and whatever would block, go to a thread.
pub struct Display {
    terminal: Option<OwnedFd>,
    queue: mpsc::Sender<QueuedOutput>,
    /// Its strong count is one more than the number of pieces that the thread has yet to write.
    backlog: Arc<()>,
    writer: JoinHandle<io::Result<()>>,
}

struct QueuedOutput {
    bytes: Bytes,
    _backlog: Arc<()>,
}

impl Display {
    /// The most pieces that wait for the thread. Beyond that, `write` waits.
    const QUEUE: usize = 8;
    /// More than this is no echo.
    const LARGEST_ECHO: usize = 1024;

    pub fn open() -> Self {
        let (queue, mut queued) = mpsc::channel::<QueuedOutput>(Self::QUEUE);
        let writer = tokio::task::spawn_blocking(move || {
            while let Some(output) = queued.blocking_recv() {
                print(&output.bytes)?;
            }
            Ok(())
        });

        Self { terminal: reopen(io::stdout(), OFlags::WRONLY), queue, backlog: Arc::default(), writer }
    }

    pub async fn write(&self, bytes: Bytes) {
        let written = self.write_echo(&bytes);
        if written < bytes.len() {
            let output = QueuedOutput { bytes: bytes.slice(written..), _backlog: self.backlog.clone() };
            let _ = self.queue.send(output).await;
        }
    }

    /// Writes what the terminal takes without blocking, and returns how much that was. It never overtakes the thread.
    fn write_echo(&self, bytes: &[u8]) -> usize {
        let has_backlog = Arc::strong_count(&self.backlog) > 1;

        match &self.terminal {
            Some(terminal) if bytes.len() <= Self::LARGEST_ECHO && !has_backlog => {
                rustix::io::write(terminal, bytes).unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// Returns once writing has failed.
    pub async fn broken(&self) {
        self.queue.closed().await;
    }

    /// Waits until all has been written.
    pub async fn close(self) -> io::Result<()> {
        drop(self.queue);
        self.writer.await?
    }
}
