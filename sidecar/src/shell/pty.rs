//! A pseudo-terminal that is read and written without blocking. It holds two descriptors, and needs no thread.
//!
//! `portable-pty` opens and sizes it. We leave the rest of that library alone:
//! - its reader and writer are made for blocking, and dropping the writer types an end of file;
//! - its spawn cannot set our tag, and starts in the home directory when the one asked for is missing.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::task::{Context, Poll};

use portable_pty::{PtySize, PtySystem, unix::UnixPtySystem};
use ptyard_protocol::attach::Size;
use rustix::fs::{Mode, OFlags};
use rustix::process::Pid;
use rustix::termios::{self, Action, InputModes, LocalModes, OptionalActions, QueueSelector};
use tokio::io::unix::{AsyncFd, AsyncFdReadyGuard};

use crate::sys::{self, PtyMaster};

/// The kernel hands over at most this much per read.
pub const READ_SIZE: usize = 4096;

pub struct Pty {
    master: AsyncFd<PtyMaster>,
    /// Held open so that the master never reports an end of output. A session ends when its process does.
    slave: OwnedFd,
}

/// Readiness in one direction. It lasts until it is cleared.
pub type Readiness<'a> = AsyncFdReadyGuard<'a, PtyMaster>;

impl Pty {
    pub fn open(size: Size) -> io::Result<Self> {
        // The library marks both ends close-on-exec only after it has opened them. Its error keeps the cause as debug
        // text alone, so the cause is taken from errno.
        let open = || UnixPtySystem::default().openpty(pty_size(size)).map_err(|_| io::Error::last_os_error());
        let pair = sys::without_forks(open)?;
        let master = PtyMaster::new(pair.master)?;

        // The library's slave does not give up its descriptor, so ours takes its place.
        let name = rustix::pty::ptsname(&master, Vec::new())?;
        let slave = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        drop(pair.slave);

        // Without this, Backspace erases one byte of a character in programs that have no line editor.
        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;

        rustix::io::ioctl_fionbio(&master, true)?;
        Ok(Self { master: master.watch()?, slave })
    }

    /// A descriptor for a child's stdin, stdout or stderr.
    pub fn slave(&self) -> io::Result<OwnedFd> {
        self.slave.try_clone()
    }

    pub fn poll_readable(&self, context: &mut Context<'_>) -> Poll<Readiness<'_>> {
        pending_on_error(self.master.poll_read_ready(context))
    }

    pub fn poll_writable(&self, context: &mut Context<'_>) -> Poll<Readiness<'_>> {
        pending_on_error(self.master.poll_write_ready(context))
    }

    /// Reads what the program has printed, whether or not the reactor has heard of it yet.
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::read(&self.master, buffer)?)
    }

    pub fn resize(&self, size: Size) {
        let _ = self.master.get_ref().portable().resize(pty_size(size));
    }

    /// The process group that Ctrl-C would reach.
    pub fn foreground_group(&self) -> Option<Pid> {
        self.master.get_ref().portable().process_group_leader().and_then(Pid::from_raw)
    }

    /// Whether the kernel, and no line editor, collects input into lines.
    pub fn is_canonical(&self) -> bool {
        termios::tcgetattr(&self.master).is_ok_and(|settings| settings.local_modes.contains(LocalModes::ICANON))
    }

    /// Drops input that no program has read, and resumes output that Ctrl-S stopped.
    pub fn discard_input(&self) {
        let _ = termios::tcflush(&self.slave, QueueSelector::IFlush);
        // Linux resumes only what was stopped the same way, and stopping takes over a Ctrl-S.
        let _ = termios::tcflow(&self.slave, Action::OOff);
        let _ = termios::tcflow(&self.slave, Action::OOn);
    }
}

/// Writing is typing. It fails with `WouldBlock` when the kernel's queue is full.
impl Write for &Pty {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(&self.master, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn pty_size(size: Size) -> PtySize {
    PtySize { cols: size.cols, rows: size.rows, pixel_width: 0, pixel_height: 0 }
}

/// Polling fails only when the runtime is shutting down, and then the task is dropped next.
fn pending_on_error<T>(poll: Poll<io::Result<T>>) -> Poll<T> {
    match poll {
        Poll::Ready(Ok(ready)) => Poll::Ready(ready),
        Poll::Ready(Err(_)) | Poll::Pending => Poll::Pending,
    }
}

#[cfg(test)]
mod tests {
    use rustix::io::FdFlags;

    use super::*;

    #[tokio::test]
    async fn the_program_sees_the_size() {
        let pty = Pty::open(Size { cols: 100, rows: 30 }).unwrap();
        let seen = || {
            let size = termios::tcgetwinsize(&pty.slave).unwrap();
            Size { cols: size.ws_col, rows: size.ws_row }
        };
        assert_eq!(seen(), Size { cols: 100, rows: 30 });

        pty.resize(Size { cols: 7, rows: 3 });
        assert_eq!(seen(), Size { cols: 7, rows: 3 });
    }

    #[tokio::test]
    async fn backspace_erases_a_whole_character() {
        let pty = Pty::open(Size::default()).unwrap();
        (&pty).write_all("a世\x7f\r".as_bytes()).unwrap();

        let mut line = [0; 16];
        let length = rustix::io::read(&pty.slave, &mut line).unwrap();
        assert_eq!(&line[..length], b"a\n");
    }

    #[tokio::test]
    async fn reading_neither_blocks_nor_ends_when_the_program_closes_its_side() {
        let pty = Pty::open(Size::default()).unwrap();
        drop(pty.slave().unwrap());

        assert_eq!(pty.read(&mut [0; 16]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }

    #[tokio::test]
    async fn children_inherit_neither_end() {
        let pty = Pty::open(Size::default()).unwrap();

        assert_eq!(rustix::io::fcntl_getfd(&pty.master).unwrap(), FdFlags::CLOEXEC);
        assert_eq!(rustix::io::fcntl_getfd(&pty.slave).unwrap(), FdFlags::CLOEXEC);
    }
}
