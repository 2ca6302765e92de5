//! The client's end of a TCP connection to a workspace's port.

use futures::{SinkExt, StreamExt};
use ptyard_protocol::tunnel::{FINISHED, PIECE, TunnelFrame};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_tungstenite::tungstenite::Message;

use crate::{Error, Result, Socket};

pub struct Tunnel(pub(crate) Socket);

impl Tunnel {
    /// Copies both ways until both have ended. Each side hears when the other has no more to send, and may go on
    /// sending. After an error, reset the local connection, so that its peer does not take a part for the whole.
    pub async fn carry(self, local: impl AsyncRead + AsyncWrite) -> Result<()> {
        let ((mut sink, mut frames), (mut reader, writer)) = (self.0.split(), tokio::io::split(local));
        let upload = async {
            let mut buffer = vec![0; PIECE];
            loop {
                let count = reader.read(&mut buffer).await.map_err(Error::transport)?;
                let message = match count {
                    0 => Message::text(serde_json::to_string(&TunnelFrame::Eof).map_err(Error::transport)?),
                    _ => Message::binary(buffer[..count].to_vec()),
                };
                // If sending fails, what was received still says why.
                if sink.send(message).await.is_err() || count == 0 {
                    return std::future::pending().await;
                }
            }
        };
        let download = async {
            tokio::pin!(writer);
            loop {
                match frames.next().await.transpose().map_err(Error::transport)? {
                    Some(Message::Binary(bytes)) => writer.write_all(&bytes).await.map_err(Error::transport)?,
                    Some(Message::Text(text)) if TunnelFrame::is_eof(&text) => drop(writer.shutdown().await),
                    Some(Message::Close(Some(frame))) if u16::from(frame.code) == FINISHED => return Ok(()),
                    Some(Message::Close(Some(frame))) => return Err(Error::Transport(frame.reason.to_string())),
                    Some(Message::Close(None)) | None => return Err(Error::Transport("the tunnel was closed".into())),
                    Some(_) => {}
                }
            }
        };
        tokio::select! {
            failed = upload => failed,
            ended = download => ended,
        }
    }
}
