//! One viewer's WebSocket: it passes the client's frames to the session, and sends what the session says is next.
//!
//! Both directions run in one task, and neither waits for the other. Whatever happens to the connection, the process
//! does not notice.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use ptyard_protocol::attach::{ClientFrame, ServerFrame, Size, close};
use ptyard_protocol::limits;
use tokio::sync::Notify;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::session::Session;
use super::viewer::{MAX_FRAME, Next, ViewerEvent};
use super::viewers::{JoinRequest, ViewerId};
use crate::socket::{self, Socket, closing, json};

/// In a flood, output gathers for this long: every hop pays per frame, and nobody can see the delay.
const GATHER: Duration = Duration::from_millis(1);
/// A frame of this size is taken to be part of a flood, and not an echo.
const FLOOD_FRAME: usize = 2048;
/// How long the close frame may take to leave.
const CLOSE_WAIT: Duration = Duration::from_secs(1);
const CTRL_C: u8 = 0x03;

type Sink = SplitSink<Socket, Message>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    /// It may type and resize. Its size, once it has given one, applies again whenever it types.
    ReadWrite {
        size: Option<Size>,
    },
}

/// Serves a client until it leaves, falls silent, or has seen the session end.
pub async fn serve(session: Arc<Session>, access: Access, request: JoinRequest<'_>, socket: Socket) {
    if let Access::ReadWrite { size: Some(size) } = access {
        session.resize(size);
    }
    let joined = session.viewer_joined(&request);
    let connection = Connection { session, viewer: joined.id, client_acted: Notify::new() };

    let (mut sink, stream) = socket.split();
    let refusal = tokio::select! {
        biased;
        received = connection.receive(stream, access) => received.err().as_ref().and_then(socket::refusal),
        _ = connection.transmit(&mut sink, joined.opening) => None,
    };
    drop(connection);

    // If either side has closed already, this frame goes nowhere.
    let close = refusal.unwrap_or_else(|| closing(close::TRY_AGAIN, "no answer to pings"));
    let _ = timeout(CLOSE_WAIT, async {
        let _ = sink.send(close).await;
        // That also sends the answer to the client's own close frame.
        sink.flush().await
    })
    .await;
}

struct Connection {
    session: Arc<Session>,
    viewer: ViewerId,
    /// Tells the sending half that the receiving half has passed on an event.
    client_acted: Notify,
}

impl Connection {
    /// Returns when the client closes, or has sent nothing, not even a pong, for too long.
    async fn receive(&self, mut stream: SplitStream<Socket>, mut access: Access) -> Result<(), Error> {
        let mut silence = pin!(sleep(limits::PING_TIMEOUT));
        loop {
            let message = tokio::select! {
                biased;
                message = stream.next() => message.transpose()?,
                () = &mut silence => None,
            };
            match message {
                Some(Message::Binary(bytes)) => self.input_received(&bytes, access).await,
                Some(Message::Text(text)) => self.text_received(&text, &mut access),
                Some(Message::Pong(payload)) => self.pass_on(ViewerEvent::Pong(&payload)),
                Some(_) => {}
                None => return Ok(()),
            }
            // Time in which its input waited is not silence, since its pongs waited behind that.
            silence.as_mut().reset(Instant::now() + limits::PING_TIMEOUT);
        }
    }

    async fn input_received(&self, bytes: &[u8], access: Access) {
        let Access::ReadWrite { size } = access else {
            return self.refuse("this stream is read-only; typing needs attach".into());
        };
        if let Some(size) = size {
            self.session.resize(size);
        }
        if bytes.contains(&CTRL_C) {
            self.pass_on(ViewerEvent::TypedCtrlC);
        }
        self.session.viewer_typed(self.viewer, bytes).await;
    }

    fn text_received(&self, text: &str, access: &mut Access) {
        let wanted = match serde_json::from_str(text) {
            Ok(ClientFrame::Resize { cols, rows }) => Size { cols, rows },
            Ok(ClientFrame::Unknown) => return,
            Err(error) => {
                return self.refuse(format!("a text frame must be JSON with a type, and input is binary: {error}"));
            }
        };
        let Access::ReadWrite { size } = access else { return };

        match wanted.checked() {
            Ok(wanted) => {
                *size = Some(wanted);
                self.session.resize(wanted);
            }
            Err(error) => self.refuse(error.message),
        }
    }

    fn refuse(&self, reason: String) {
        self.pass_on(ViewerEvent::Refused(reason));
    }

    fn pass_on(&self, event: ViewerEvent<'_>) {
        self.session.viewer_event(self.viewer, event);
        self.client_acted.notify_one();
    }

    /// Any failure to send ends the connection, so no frame that the session has handed over is skipped.
    async fn transmit(&self, sink: &mut Sink, opening: Vec<ServerFrame>) -> Result<(), Error> {
        for frame in opening {
            sink.feed(json(&frame)).await?;
        }
        let mut changed = self.session.subscribe();
        let mut pings = interval(limits::PING_INTERVAL);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        pings.reset();
        self.ping(sink).await?;

        loop {
            changed.mark_unchanged();
            match self.session.next_for_viewer(self.viewer) {
                Next::Send { message, ping_due } => {
                    let length = message.len();
                    sink.feed(message).await?;
                    if ping_due {
                        self.ping(sink).await?;
                    } else {
                        sink.flush().await?;
                    }
                    if (FLOOD_FRAME..MAX_FRAME / 2).contains(&length) {
                        sleep(GATHER).await;
                    }
                }
                Next::Wait { until } => tokio::select! {
                    _ = changed.changed() => {}
                    () = self.client_acted.notified() => {}
                    () = reached(until) => {}
                    _ = pings.tick() => self.ping(sink).await?,
                },
                Next::Finish(messages) => {
                    for message in messages {
                        sink.send(message).await?;
                    }
                    // The receiving half ends at the client's own close. Leaving sooner could reset unread output.
                    sleep(limits::PING_TIMEOUT).await;
                    return Ok(());
                }
            }
        }
    }

    /// Sends a ping, in one write with whatever has been fed before it.
    async fn ping(&self, sink: &mut Sink) -> Result<(), Error> {
        if let Some(ping) = self.session.ping_for_viewer(self.viewer) {
            sink.feed(ping).await?;
        }
        sink.flush().await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.session.viewer_left(self.viewer);
    }
}

/// Never returns if there is no deadline.
async fn reached(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}
