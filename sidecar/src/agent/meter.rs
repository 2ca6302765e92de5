//! Counts what clients send against [`Memory`] as it arrives, so that many large prompts at once are refused before
//! they have been read.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::memory::{Kept, Memory, Shortage};
use crate::http::{Body, Request};

/// A message is held twice while it is parsed, and again while it goes to the history and to the agent.
const COPIES: usize = 2;

/// A handle: its clones share the count, which is of one message.
#[derive(Clone)]
pub struct Meter {
    memory: Memory,
    count: Arc<Mutex<Result<Kept, Shortage>>>,
}

impl Meter {
    pub fn new(memory: &Memory) -> Self {
        Self { memory: memory.clone(), count: Arc::new(Mutex::new(Ok(memory.keep_nothing()))) }
    }

    /// The memory of what has arrived since the last call, or why reading was broken off.
    pub fn take(&self) -> Result<Kept, Shortage> {
        std::mem::replace(&mut self.count.lock(), Ok(self.memory.keep_nothing()))
    }

    /// Fails once at most. What arrives after that is for the caller to throw away.
    fn add(&self, bytes: usize) -> io::Result<()> {
        let mut count = self.count.lock();
        if let Ok(kept) = &mut *count
            && let Err(shortage) = kept.try_resize(kept.bytes() + COPIES * bytes)
        {
            *count = Err(shortage);
            return Err(io::Error::other(shortage));
        }
        Ok(())
    }

    pub fn request(&self, request: Request) -> Request {
        let meter = self.clone();
        let count = move |piece: Result<bytes::Bytes, axum::Error>| {
            let piece = piece.map_err(io::Error::other)?;
            meter.add(piece.len()).map(|()| piece)
        };
        request.map(|body| Body::from_stream(body.into_data_stream().map(count)))
    }

    pub fn stream<S>(&self, stream: S) -> Metered<S> {
        Metered { stream, bytes_read: 0, meter: self.clone() }
    }
}

pub struct Metered<S> {
    pub stream: S,
    pub bytes_read: usize,
    meter: Meter,
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;

        let bytes = buffer.filled().len() - before;
        self.bytes_read += bytes;
        Poll::Ready(self.meter.add(bytes))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
