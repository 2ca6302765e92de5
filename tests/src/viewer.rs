//! One connection of the attach protocol, with no reconnecting, that reads only when told to.

use std::time::Instant;

use futures::{SinkExt, StreamExt};
use ptyard_client::Socket;
use ptyard_protocol::attach::AttachQuery;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::namespace::Namespace;
use crate::wait::PATIENCE;

/// How much of what has been drawn counts as recent.
const TAIL_BYTES: usize = 8192;

pub struct Viewer {
    pub socket: Socket,
    pub hello: Value,
    /// The binary frames.
    pub bytes: Vec<u8>,
    /// What a terminal would be given: the binary frames and the snapshots.
    pub drawn: Vec<u8>,
    /// The text frames.
    pub frames: Vec<Value>,
    pub pings: usize,
    pub close_code: Option<u16>,
    offset: u64,
}

impl Namespace {
    pub async fn attach(&self, shell: &str, query: AttachQuery) -> Viewer {
        Viewer::new(self.client.shell(shell).socket(&query, false).await.unwrap()).await
    }
}

impl Viewer {
    /// Reads up to the first ping, which follows the hello and any snapshot. The next read or write answers that ping.
    pub async fn new(socket: Socket) -> Self {
        let mut viewer = Self {
            socket,
            hello: Value::Null,
            bytes: Vec::new(),
            drawn: Vec::new(),
            frames: Vec::new(),
            pings: 0,
            close_code: None,
            offset: 0,
        };
        while viewer.pings == 0 && viewer.close_code.is_none() {
            viewer.read().await;
        }

        viewer.hello = viewer.frames.first().cloned().unwrap_or_default();
        viewer
    }

    /// Reads one message, and returns its size.
    pub async fn read(&mut self) -> usize {
        let Ok(Some(message)) = tokio::time::timeout(PATIENCE, self.socket.next()).await else {
            panic!("no more messages after {:?}", self.tail());
        };
        let message = message.unwrap();

        match &message {
            Message::Binary(bytes) => {
                self.bytes.extend_from_slice(bytes);
                self.drawn.extend_from_slice(bytes);
                self.offset += bytes.len() as u64;
            }
            Message::Text(text) => self.take_frame(serde_json::from_str(text).unwrap()),
            Message::Ping(_) => self.pings += 1,
            Message::Close(frame) => self.close_code = frame.as_ref().map(|frame| frame.code.into()),
            Message::Pong(_) | Message::Frame(_) => {}
        }
        message.len()
    }

    /// The hello and each snapshot have an offset, and a snapshot has data.
    fn take_frame(&mut self, frame: Value) {
        if let Some(offset) = frame["offset"].as_u64() {
            self.offset = offset;
        }
        if let Some(data) = frame["data"].as_str() {
            self.drawn.extend(data.bytes());
        }
        self.frames.push(frame);
    }

    fn tail_start(&self) -> usize {
        self.drawn.len().saturating_sub(TAIL_BYTES)
    }

    /// The last of what has been drawn.
    pub fn tail(&self) -> String {
        String::from_utf8_lossy(&self.drawn[self.tail_start()..]).into()
    }

    /// Returns once this text is in the tail, or has come since, in a message of any size.
    pub async fn sees(&mut self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        let mut from = self.tail_start();
        while !String::from_utf8_lossy(&self.drawn[from..]).contains(text) {
            assert!(Instant::now() < deadline, "{text:?} never came after {:?}", self.tail());
            from = self.drawn.len().saturating_sub(text.len());
            self.read().await;
        }
    }

    /// Reads until it has had every byte before this offset, or a snapshot in their place.
    pub async fn reaches(&mut self, offset: u64) {
        while self.offset < offset {
            self.read().await;
        }
    }

    /// The number of the next byte.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Reads to the end, and returns the close code.
    pub async fn closed(&mut self) -> u16 {
        loop {
            if let Some(code) = self.close_code {
                return code;
            }
            self.read().await;
        }
    }

    /// Keep the viewer until the keys have had their effect: closing a socket with unread output can lose them.
    pub async fn type_in(&mut self, keys: &str) {
        self.socket.send(Message::binary(keys.to_owned())).await.unwrap();
    }

    /// Sends a text frame.
    pub async fn tell(&mut self, frame: impl ToString) {
        self.socket.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// Returns once the sidecar has the answer to its first ping, and so limits the output that is on its way here.
    pub async fn enable_flow_control(&mut self) {
        self.socket.flush().await.unwrap();

        // The refusal of a later frame shows that the answer has been read.
        let refusals = self.count("error");
        self.tell(json!({"type": "resize", "cols": 0, "rows": 0})).await;
        while self.count("error") == refusals {
            self.read().await;
        }
    }

    /// Shows that it is alive, with a pong that acknowledges nothing. That replaces any pong that has not been sent.
    pub async fn send_heartbeat(&mut self) {
        self.socket.send(Message::Pong(Default::default())).await.unwrap();
    }

    /// How many text frames of this type it has read.
    pub fn count(&self, kind: &str) -> usize {
        self.frames.iter().filter(|frame| frame["type"] == kind).count()
    }
}
