//! From the server to the user: turns frames into events, and counts the output so that it can be resumed.

use futures::StreamExt;
use futures::stream::SplitStream;
use ptyard_protocol::attach::{ServerFrame, Size, close};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::{self, Message};

use super::dialer::SILENCE_LIMIT;
use super::event::{End, Event};
use crate::endpoint::Socket;

/// Why a connection ended while its session may not have.
#[derive(Debug, thiserror::Error)]
pub enum Disconnect {
    #[error("the server has gone silent")]
    Silent,
    #[error("the connection was closed")]
    Closed,
    #[error("{reason}")]
    ClosedByServer { reason: String },
    #[error(transparent)]
    Failed(#[from] tungstenite::Error),
    #[error("nobody is reading")]
    NoReader,
}

pub struct Inbound {
    events: mpsc::Sender<Event>,
    notice: watch::Sender<String>,
    session_id: Option<String>,
    /// The number of the next byte of output. None while a snapshot is due.
    offset: Option<u64>,
    exit: Option<End>,
}

impl Inbound {
    pub fn new(events: mpsc::Sender<Event>, notice: watch::Sender<String>) -> Self {
        Self { events, notice, session_id: None, offset: None, exit: None }
    }

    pub fn start_at_first_byte(&mut self, session_id: String) {
        self.session_id = Some(session_id);
        self.offset = Some(0);
    }

    pub fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub fn offset(&self) -> Option<u64> {
        self.offset
    }

    /// How the process ended, if the server has said so.
    pub fn take_exit(&mut self) -> Option<End> {
        self.exit.take()
    }

    /// Passes on an event that does not come from the server.
    pub async fn announce(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    /// Reads one connection to its end. `acks` gets the count of input bytes that the server has taken.
    pub async fn receive_all(
        &mut self,
        mut stream: SplitStream<Socket>,
        acks: watch::Sender<Option<u64>>,
    ) -> Result<End, Disconnect> {
        loop {
            let message = match timeout(SILENCE_LIMIT, stream.next()).await {
                Ok(Some(message)) => message?,
                Ok(None) => return Err(Disconnect::Closed),
                Err(_) => return Err(Disconnect::Silent),
            };

            let event = match message {
                Message::Binary(bytes) => {
                    self.count_output(bytes.len());
                    Some(Event::Output(bytes))
                }
                Message::Text(text) => {
                    let frame = serde_json::from_str(&text).unwrap_or(ServerFrame::Unknown);
                    self.handle_frame(frame, &acks)
                }
                Message::Close(frame) => return interpret_close(frame),
                Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => None,
            };

            if let Some(event) = event {
                self.events.send(event).await.map_err(|_| Disconnect::NoReader)?;
            }
        }
    }

    fn count_output(&mut self, length: usize) {
        if let Some(offset) = &mut self.offset {
            *offset = offset.saturating_add(length as u64);
        }
    }

    fn handle_frame(&mut self, frame: ServerFrame, acks: &watch::Sender<Option<u64>>) -> Option<Event> {
        match frame {
            ServerFrame::Hello { session_id, offset, cols, rows, input_offset } => {
                // Another offset means that a snapshot follows, and only that makes it ours.
                if self.offset != Some(offset) {
                    self.offset = None;
                }
                self.session_id = Some(session_id.clone());
                acks.send_replace(Some(input_offset.unwrap_or(0)));
                Some(Event::Connected { session_id, size: Size { cols, rows } })
            }
            ServerFrame::Snapshot { data, offset } => {
                self.offset = Some(offset);
                Some(Event::Snapshot(data))
            }
            ServerFrame::Resize { cols, rows } => Some(Event::Resized(Size { cols, rows })),
            ServerFrame::Ack { input_offset } => {
                acks.send_replace(Some(input_offset));
                None
            }
            ServerFrame::Exit { exit_code, signal } => {
                self.exit = exit_code.map(|code| End::Exited { code, signal });
                None
            }
            ServerFrame::Notice { message } => {
                // Each new connection is told again.
                if *self.notice.borrow() != message {
                    self.notice.send_replace(message);
                }
                None
            }
            ServerFrame::Error { .. } | ServerFrame::Unknown => None,
        }
    }
}

fn interpret_close(frame: Option<CloseFrame>) -> Result<End, Disconnect> {
    // A close with no code is the echo of our own, which followed all input.
    let Some(frame) = frame else { return Ok(End::Detached) };

    match u16::from(frame.code) {
        close::LOST => Ok(End::Lost),
        close::REVOKED => Ok(End::Revoked),
        _ => Err(Disconnect::ClosedByServer { reason: frame.reason.to_string() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hello(offset: u64) -> ServerFrame {
        ServerFrame::Hello { session_id: "s".into(), offset, cols: 80, rows: 24, input_offset: None }
    }

    #[test]
    fn a_notice_is_no_event_and_is_news_only_once() {
        let (events, _receiver) = mpsc::channel(1);
        let (notice, mut notices) = watch::channel(String::new());
        let acks = watch::Sender::new(None);
        let mut inbound = Inbound::new(events, notice);
        let frame = ServerFrame::Notice { message: "a drain is waiting".into() };

        assert!(inbound.handle_frame(frame.clone(), &acks).is_none());
        assert_eq!(*notices.borrow_and_update(), "a drain is waiting");

        inbound.handle_frame(frame, &acks);
        assert!(!notices.has_changed().unwrap());
    }

    #[test]
    fn an_offset_is_resumed_only_after_its_snapshot_has_arrived() {
        let (events, _receiver) = mpsc::channel(1);
        let acks = watch::Sender::new(None);
        let mut inbound = Inbound::new(events, watch::Sender::default());

        inbound.handle_frame(hello(10), &acks);
        assert_eq!(inbound.offset(), None);

        inbound.handle_frame(ServerFrame::Snapshot { data: String::new(), offset: 10 }, &acks);
        inbound.count_output(5);
        inbound.handle_frame(hello(15), &acks);
        assert_eq!(inbound.offset(), Some(15));

        inbound.handle_frame(hello(99), &acks);
        assert_eq!(inbound.offset(), None);
    }
}
