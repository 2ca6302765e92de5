//! A client that is attached to a terminal.

use futures::{SinkExt, StreamExt};
use ptyard_protocol::attach::ServerFrame;
use ptyard_protocol::routes::{Operation, Target};
use tokio_tungstenite::tungstenite::Message;

use super::client::{Client, Socket};
use super::deadline::within;

pub struct Viewer {
    /// The terminal's bytes that have come as a stream, and not in a snapshot.
    pub output: String,
    /// The offset of the next byte.
    pub offset: u64,
    /// The text frames so far.
    pub frames: Vec<ServerFrame>,
    socket: Socket,
}

impl Viewer {
    pub async fn attach(client: &Client, uid: &str, query: &str) -> Self {
        let path = Target::from(Operation::ShellAttach).sidecar_path(uid);
        let socket = client.open_socket(&format!("{path}?{query}")).await;

        let mut viewer = Self { output: String::new(), offset: 0, frames: Vec::new(), socket };
        viewer.receive("the hello").await;
        viewer
    }

    pub async fn type_text(&mut self, text: &str) {
        self.socket.send(Message::binary(text.to_owned())).await.unwrap();
    }

    /// Reads until the output holds this text.
    pub async fn read_until(&mut self, text: &str) {
        while !self.output.contains(text) {
            let message = self.receive(text).await;
            assert!(!message.is_close(), "the stream ended before {text:?}, with {:?}", self.output);
        }
    }

    /// Reads to the end, and returns the close code.
    pub async fn read_to_close(&mut self) -> u16 {
        loop {
            if let Message::Close(frame) = self.receive("a close frame").await {
                return frame.unwrap().code.into();
            }
        }
    }

    async fn receive(&mut self, what: &str) -> Message {
        let message = within(what, self.socket.next()).await.unwrap().unwrap();
        match &message {
            Message::Binary(bytes) => {
                self.output.push_str(&String::from_utf8_lossy(bytes));
                self.offset += bytes.len() as u64;
            }
            Message::Text(text) => {
                let frame = serde_json::from_str(text).unwrap();
                if let ServerFrame::Hello { offset, .. } | ServerFrame::Snapshot { offset, .. } = frame {
                    self.offset = offset;
                }
                self.frames.push(frame);
            }
            _ => {}
        }
        message
    }
}
