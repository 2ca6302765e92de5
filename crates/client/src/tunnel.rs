//! The client's end of a TCP connection to a workspace's port.

use std::pin::pin;

use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt, TryStreamExt};
use ptyard_protocol::attach::SUBPROTOCOL;
use ptyard_protocol::routes;
use ptyard_protocol::tunnel::{FINISHED, PIECE, TunnelFrame};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_tungstenite::tungstenite::Message;

use crate::endpoint::{Endpoint, NO_QUERY, Socket};
use crate::error::{Error, Result};

pub struct Tunnel {
    socket: Socket,
}

impl Tunnel {
    pub(crate) async fn open(workspace: &Endpoint, port: u16) -> Result<Self> {
        let socket = workspace.open_socket(routes::Target::port(port), NO_QUERY, Some(SUBPROTOCOL)).await?;
        Ok(Self { socket })
    }

    /// Copies both ways until both have ended. Each side learns when the other has no more to send, and may go on
    /// sending. After an error, reset the local connection, so that its peer does not take a part for the whole.
    pub async fn carry(self, local: impl AsyncRead + AsyncWrite) -> Result<()> {
        let (mut sink, frames) = self.socket.split();
        let (reader, writer) = tokio::io::split(local);

        // Unless the local side fails, it is the server that says how the tunnel ended.
        tokio::select! {
            Err(error) = upload(reader, &mut sink) => Err(error),
            result = download(frames, writer) => result,
        }
    }
}

/// Fails only if reading does. If sending fails, what was received still says why.
async fn upload(reader: impl AsyncRead, sink: &mut SplitSink<Socket, Message>) -> Result<()> {
    let mut reader = pin!(reader);
    let mut buffer = vec![0; PIECE];

    loop {
        let count = reader.read(&mut buffer).await.map_err(Error::transport)?;
        if count == 0 {
            let eof = serde_json::to_string(&TunnelFrame::Eof).map_err(Error::transport)?;
            let _ = sink.send(Message::text(eof)).await;
            return Ok(());
        }
        if sink.send(Message::binary(buffer[..count].to_vec())).await.is_err() {
            return Ok(());
        }
    }
}

async fn download(mut frames: SplitStream<Socket>, writer: impl AsyncWrite) -> Result<()> {
    let mut writer = pin!(writer);

    loop {
        match frames.try_next().await.map_err(Error::transport)? {
            Some(Message::Binary(bytes)) => writer.write_all(&bytes).await.map_err(Error::transport)?,
            Some(Message::Text(text)) if TunnelFrame::is_eof(&text) => {
                let _ = writer.shutdown().await;
            }
            Some(Message::Close(Some(frame))) if u16::from(frame.code) == FINISHED => return Ok(()),
            Some(Message::Close(Some(frame))) => return Err(Error::Transport(frame.reason.to_string())),
            Some(Message::Close(None)) | None => return Err(Error::Transport("the tunnel was closed".into())),
            Some(_) => {}
        }
    }
}
