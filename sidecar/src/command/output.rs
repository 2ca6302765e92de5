//! A command's stdout and stderr, read until both end or until shortly after the process has.
//!
//! A background process may keep the pipes open for ever. All that the command itself wrote is in them by its end, so
//! that much is always read, however slow the reader. The rest is thrown away, since closing a pipe would end its writer.

use std::future::{pending, poll_fn};
use std::io::ErrorKind;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use ptyard_protocol::command::{STDERR, STDOUT};
use tokio::net::unix::pipe;
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

/// How long after the process's end its pipes are waited for, as for a `tee` that it wrote through.
const LINGER: Duration = Duration::from_millis(100);
const PIECE: usize = 64 * 1024;
/// The pipes of background processes that are kept open. Beyond that, one is closed.
static LEFT_OPEN: Semaphore = Semaphore::const_new(512);

pub struct Output {
    stdout: Pipe,
    stderr: Pipe,
    /// Absent once it has passed.
    cutoff: Option<BoxFuture<'static, ()>>,
}

struct Pipe {
    /// The protocol's number for it.
    channel: u8,
    /// Absent after its end.
    receiver: Option<pipe::Receiver>,
    /// How much more is to be read.
    wanted: u64,
}

impl Output {
    pub fn new(stdout: pipe::Receiver, stderr: pipe::Receiver, ended: CancellationToken) -> Self {
        Self { stderr: Pipe::new(STDERR, Some(stderr)), ..Self::of_one_pipe(stdout, ended) }
    }

    /// For a process whose stderr goes to its stdout.
    pub fn of_one_pipe(stdout: pipe::Receiver, ended: CancellationToken) -> Self {
        let cutoff = async move {
            ended.cancelled().await;
            sleep(LINGER).await;
        };
        Self { stdout: Pipe::new(STDOUT, Some(stdout)), stderr: Pipe::new(STDERR, None), cutoff: Some(cutoff.boxed()) }
    }

    /// The next piece, as a stream's binary frame: its channel, and then its bytes. It is safe to cancel.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        while self.stdout.is_open() || self.stderr.is_open() {
            let cutoff = async {
                match &mut self.cutoff {
                    Some(cutoff) => cutoff.await,
                    None => pending().await,
                }
            };

            let piece = tokio::select! {
                piece = self.stdout.read(), if self.stdout.is_open() => piece,
                piece = self.stderr.read(), if self.stderr.is_open() => piece,
                () = cutoff => {
                    self.cutoff = None;
                    self.stdout.cut_off();
                    self.stderr.cut_off();
                    None
                }
            };
            if piece.is_some() {
                return piece;
            }
        }
        None
    }
}

impl Pipe {
    fn new(channel: u8, receiver: Option<pipe::Receiver>) -> Self {
        Self { channel, receiver, wanted: u64::MAX }
    }

    fn is_open(&self) -> bool {
        self.receiver.is_some() && self.wanted > 0
    }

    async fn read(&mut self) -> Option<Vec<u8>> {
        let piece = read_piece(self.receiver.as_ref()?, self.channel).await;
        match &piece {
            Some(piece) => self.wanted = self.wanted.saturating_sub(piece.len() as u64 - 1),
            None => self.receiver = None,
        }
        piece
    }

    /// From now on, only what the pipe holds already is wanted.
    fn cut_off(&mut self) {
        if let Some(receiver) = &self.receiver {
            self.wanted = rustix::io::ioctl_fionread(receiver).unwrap_or(0);
        }
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let Some(receiver) = self.receiver.take() else { return };
        let Ok(permit) = LEFT_OPEN.try_acquire() else { return };

        tokio::spawn(async move {
            while read_piece(&receiver, 0).await.is_some() {}
            drop(permit);
        });
    }
}

/// Nothing at the pipe's end. There is a buffer only while there is something to read.
async fn read_piece(receiver: &pipe::Receiver, channel: u8) -> Option<Vec<u8>> {
    loop {
        // Unlike `readable`, this yields now and then, so that a flood does not hold up the terminals.
        poll_fn(|context| receiver.poll_read_ready(context)).await.ok()?;

        let mut piece = Vec::with_capacity(1 + PIECE);
        piece.push(channel);
        match receiver.try_read_buf(&mut piece) {
            Ok(1..) => return Some(piece),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return None,
        }
    }
}
