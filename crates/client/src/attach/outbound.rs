//! From the user to the server: keys and sizes. Keys stay in the input log until the server has taken them.

use bytes::Bytes;
use futures::SinkExt;
use futures::stream::SplitSink;
use ptyard_protocol::attach::{ClientFrame, Size};
use tokio::sync::{mpsc, watch};
use tokio_tungstenite::tungstenite::Message;

use super::event::Input;
use super::input_log::InputLog;
use crate::endpoint::Socket;

const MAX_FRAME: usize = 64 * 1024;

type Sink = SplitSink<Socket, Message>;

/// The connection failed. The cause is left to the receiving side.
pub struct SendFailed;

pub struct Outbound {
    input: mpsc::Receiver<Input>,
    log: InputLog,
    size: Option<Size>,
}

impl Outbound {
    pub fn new(input: mpsc::Receiver<Input>, size: Option<Size>) -> Self {
        Self { input, log: InputLog::default(), size: size.map(Size::clamped) }
    }

    /// The size that the user last asked for.
    pub fn size(&self) -> Option<Size> {
        self.size
    }

    /// Serves one connection. It succeeds once the input has ended, and all of it and a close have been sent.
    ///
    /// `acks` has the count of bytes that the server has taken, from its `hello` on.
    pub async fn send_all(&mut self, mut sink: Sink, mut acks: watch::Receiver<Option<u64>>) -> Result<(), SendFailed> {
        let taken = next_ack(&mut acks).await.ok_or(SendFailed)?;
        send_bytes(&mut sink, self.log.resume(taken)).await?;

        loop {
            tokio::select! {
                Some(taken) = next_ack(&mut acks) => self.log.acknowledge(taken),
                input = self.input.recv(), if self.log.has_room() => match input {
                    Some(Input::Bytes(bytes)) => {
                        self.log.push(&bytes);
                        send_bytes(&mut sink, bytes).await?;
                    }
                    Some(Input::Resize(size)) => self.resize(&mut sink, size.clamped()).await?,
                    None => return send(&mut sink, Message::Close(None)).await,
                },
                else => return Err(SendFailed),
            }
        }
    }

    async fn resize(&mut self, sink: &mut Sink, size: Size) -> Result<(), SendFailed> {
        self.size = Some(size);

        let frame = ClientFrame::Resize { cols: size.cols, rows: size.rows };
        let text = serde_json::to_string(&frame).map_err(|_| SendFailed)?;
        send(sink, Message::text(text)).await
    }
}

/// Nothing once the receiving side has ended.
async fn next_ack(acks: &mut watch::Receiver<Option<u64>>) -> Option<u64> {
    acks.changed().await.ok()?;
    *acks.borrow_and_update()
}

async fn send_bytes(sink: &mut Sink, mut bytes: Bytes) -> Result<(), SendFailed> {
    while !bytes.is_empty() {
        let frame = bytes.split_to(bytes.len().min(MAX_FRAME));
        send(sink, Message::Binary(frame)).await?;
    }
    Ok(())
}

async fn send(sink: &mut Sink, message: Message) -> Result<(), SendFailed> {
    sink.send(message).await.map_err(|_| SendFailed)
}
