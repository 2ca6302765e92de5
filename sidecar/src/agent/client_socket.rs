//! The WebSocket of an attached ACP client, whose messages can be 16 MiB long in both directions.
//!
//! The library keeps each buffer at the largest size that it has had. So long messages are sent in fragments, and its
//! end of the connection is made anew once one has been received.

use std::collections::VecDeque;
use std::time::Duration;

use futures::{FutureExt, SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use ptyard_acp::{SHORT_LINE, size};
use ptyard_protocol::attach::close;
use ptyard_protocol::limits;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::Frame as Fragment;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message as Frame, Utf8Bytes};

use super::memory::{Kept, Memory, Shortage};
use super::meter::{Meter, Metered};
use super::pieces::Pieces;
use crate::socket::{self, Socket};

/// How long a peer gets to answer a close frame.
const CLOSE_WAIT: Duration = Duration::from_secs(5);

/// Why the connection ends.
pub enum End {
    Disconnected,
    Close(Frame),
    /// The client is in the middle of a message that will not be read.
    Refuse(Frame),
}

pub struct Received {
    pub text: Utf8Bytes,
    /// Room for its parsed form.
    pub kept: Kept,
}

type Stream = TokioIo<Upgraded>;

pub struct ClientSocket {
    /// Absent only while it is being replaced.
    socket: Option<WebSocketStream<Metered<Stream>>>,
    meter: Meter,
    /// What was in the read buffer behind a long message, which is one read at most.
    early: VecDeque<Result<Frame, Error>>,
    /// The fewest bytes in which the messages so far can have come. If no more have been read, none is buffered.
    bytes_taken: usize,
    has_large_buffer: bool,
}

impl ClientSocket {
    /// Nothing must have been read from the socket.
    pub fn new(socket: Socket, memory: &Memory) -> Self {
        let mut this = Self {
            socket: None,
            meter: Meter::new(memory),
            early: VecDeque::new(),
            bytes_taken: 0,
            has_large_buffer: false,
        };
        let config = *socket.get_config();
        this.wrap(socket.into_inner(), config);
        this
    }

    fn wrap(&mut self, stream: Stream, config: WebSocketConfig) {
        self.socket =
            WebSocketStream::from_raw_socket(self.meter.stream(stream), Role::Server, Some(config)).now_or_never();
        self.bytes_taken = 0;
        self.has_large_buffer = false;
    }

    fn socket(&mut self) -> Result<&mut WebSocketStream<Metered<Stream>>, End> {
        self.socket.as_mut().ok_or(End::Disconnected)
    }

    /// The next frame's text, if it has any. It is safe to give up the wait.
    pub async fn receive(&mut self) -> Result<Option<Received>, End> {
        let frame = match self.early.pop_front() {
            Some(frame) => frame,
            None => self.read().await.ok_or(End::Disconnected)?,
        };
        let mut kept = self.meter.take().map_err(refusal)?;
        let frame = frame.map_err(|error| socket::refusal(&error).map_or(End::Disconnected, End::Refuse))?;
        if self.has_large_buffer && !frame.is_close() {
            self.shed_buffers();
        }

        let Frame::Text(text) = frame else { return Ok(None) };
        kept.try_resize(size::to_parse([text.as_bytes()])).map_err(refusal)?;
        Ok(Some(Received { text, kept }))
    }

    async fn read(&mut self) -> Option<Result<Frame, Error>> {
        let frame = self.socket.as_mut()?.next().await?;
        if let Ok(frame) = &frame {
            self.bytes_taken += header_length(frame.len()) + frame.len();
            self.has_large_buffer |= frame.len() > SHORT_LINE;
        }
        Some(frame)
    }

    fn pause(&mut self, is_paused: bool) {
        if let Some(socket) = &mut self.socket {
            socket.get_mut().is_paused = is_paused;
        }
    }

    /// Does nothing while they hold part of a frame. The next frame, a pong at the latest, gives another chance.
    fn shed_buffers(&mut self) {
        self.pause(true);
        while let Some(Some(frame)) = self.read().now_or_never() {
            // Even an empty frame would keep the whole buffer alive.
            match frame {
                Ok(Frame::Text(text)) => self.early.push_back(Ok(Frame::text(text.as_str()))),
                Ok(Frame::Ping(_) | Frame::Pong(_) | Frame::Binary(_)) => {}
                last => self.early.push_back(last),
            }
        }
        self.pause(false);
        if self.early.iter().any(|frame| !matches!(frame, Ok(Frame::Text(_)))) {
            return;
        }

        let bytes_taken = self.bytes_taken;
        let is_empty = |socket: &mut WebSocketStream<Metered<Stream>>| {
            socket.get_ref().bytes_read == bytes_taken && matches!(socket.flush().now_or_never(), Some(Ok(())))
        };
        if let Some(socket) = self.socket.take_if(is_empty) {
            let config = *socket.get_config();
            self.wrap(socket.into_inner().stream, config);
        }
    }

    pub async fn send(&mut self, mut pieces: Pieces) -> Result<(), End> {
        let mut kind = Data::Text;
        // Part of a message may have left, so a failure to read the rest cannot be explained.
        while let Some(piece) = pieces.next().await.map_err(|_| End::Disconnected)? {
            self.send_frame(Frame::Frame(Fragment::message(piece, OpCode::Data(kind), pieces.is_done()))).await?;
            kind = Data::Continue;
        }
        Ok(())
    }

    pub async fn ping(&mut self) -> Result<(), End> {
        self.send_frame(Frame::Ping(Default::default())).await
    }

    async fn send_frame(&mut self, frame: Frame) -> Result<(), End> {
        match timeout(limits::PING_TIMEOUT, self.socket()?.send(frame)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) | Err(_) => Err(End::Disconnected),
        }
    }

    pub async fn finish(self, end: End) {
        let Some(mut socket) = self.socket else { return };
        let handshake = async move {
            match end {
                End::Disconnected => {}
                End::Close(frame) => {
                    let _ = socket.send(frame).await;
                    while let Some(Ok(_)) = socket.next().await {}
                }
                End::Refuse(frame) => {
                    let _ = socket.send(frame).await;
                    // Closing a socket with unread data resets it, and the client would not see why.
                    let mut stream = socket.into_inner().stream;
                    let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
                }
            }
        };
        let _ = timeout(CLOSE_WAIT, handshake).await;
    }
}

/// The shortest header that a client's frame of this length can have, with its mask.
fn header_length(payload: usize) -> usize {
    match payload {
        0..126 => 6,
        126..65536 => 8,
        _ => 14,
    }
}

/// A close frame's reason has 123 bytes at most.
fn refusal(shortage: Shortage) -> End {
    End::Refuse(match shortage {
        Shortage::TooLarge(limit) => {
            let reason = format!("the message takes more than {limit} bytes of memory, which is the limit here");
            socket::closing(CloseCode::Size.into(), &reason)
        }
        Shortage::InUse => {
            socket::closing(close::TRY_AGAIN, "other prompts hold all the memory for them; try again later")
        }
    })
}
