//! Counts what clients send against [`Memory`] as it arrives, so that many large prompts at once are refused before
//! they have been read.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use ptyard_protocol::limits;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::memory::{Kept, Memory, Shortage};
use crate::http::{Body, Request};

/// A message is held twice while it is parsed, and again while it goes to the history and to the agent.
const COPIES: usize = 2;

/// Reads a request's body ahead, as far as its limit, and returns the request as it was.
///
/// A body that there is no memory for is read to its end and thrown away, or its sender might never see the refusal.
pub async fn receive(request: Request, memory: &Memory) -> Result<(Request, Kept), Shortage> {
    let (head, body) = request.into_parts();
    let mut rest = body.into_data_stream().fuse();
    let mut received = Ok((Vec::new(), memory.keep_nothing()));
    let mut length = 0;

    while length <= limits::JSON_BODY
        && let Some(piece) = rest.next().await
    {
        let is_broken = piece.is_err();
        length += piece.as_ref().map_or(0, Bytes::len);
        if let Ok((pieces, kept)) = &mut received {
            match kept.try_resize(COPIES * length) {
                Ok(()) => pieces.push(piece),
                Err(shortage) => received = Err(shortage),
            }
        }
        if is_broken {
            break;
        }
    }

    let (pieces, kept) = received?;
    Ok((Request::from_parts(head, Body::from_stream(stream::iter(pieces).chain(rest))), kept))
}

/// Counts a socket's bytes. A handle: its clones share the count, which is of one message.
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

    pub fn stream<S>(&self, stream: S) -> Metered<S> {
        Metered { stream, bytes_read: 0, is_paused: false, meter: self.clone() }
    }
}

pub struct Metered<S> {
    pub stream: S,
    pub bytes_read: usize,
    /// While it is set nothing is read, and nobody is woken.
    pub is_paused: bool,
    meter: Meter,
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.is_paused {
            return Poll::Pending;
        }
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
