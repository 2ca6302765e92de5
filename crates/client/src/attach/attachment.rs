//! The handle that a user holds, and the task behind it that goes from one connection to the next.

use std::time::Duration;

use futures::StreamExt;
use ptyard_protocol::attach::{AttachQuery, Size};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::dialer::Dialer;
use super::event::{End, Event, Input};
use super::inbound::{Disconnect, Inbound};
use super::outbound::Outbound;
use crate::endpoint::Socket;
use crate::error::Error;

/// Events and inputs that wait on either side. A reader that falls behind slows the stream, and nothing is dropped.
const QUEUE: usize = 8;
/// How long the server gets to answer our close.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, Default)]
pub struct AttachOptions {
    pub read_only: bool,
    /// Default: the terminal keeps the size that it has.
    pub size: Option<Size>,
}

/// What [`Shell::attach_with`](crate::Shell::attach_with) takes besides. Start from the default.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AttachExtras {
    /// Gets the server's latest notice for people, such as that a drain is waiting. An empty one withdraws the last.
    pub notice: watch::Sender<String>,
    /// A session to read from its first byte, if that is still kept, in place of a snapshot. This wakes no workspace.
    pub from_start_of: Option<String>,
}

/// Dropping it disconnects at once. The process never notices.
pub struct Attachment {
    pub input: mpsc::Sender<Input>,
    pub events: mpsc::Receiver<Event>,
    pub task: AbortOnDropHandle<()>,
}

impl Attachment {
    /// The first connection is not retried, so that a wrong name or a missing right fails at once.
    pub(crate) async fn open(dialer: Dialer, size: Option<Size>, extras: AttachExtras) -> Result<Self, Error> {
        let (input, input_receiver) = mpsc::channel(QUEUE);
        let (event_sender, events) = mpsc::channel(QUEUE);
        let mut inbound = Inbound::new(event_sender, extras.notice);
        if let Some(session_id) = extras.from_start_of {
            inbound.start_at_first_byte(session_id);
        }

        let driver = Driver {
            dialer,
            client_id: format!("{:032x}", fastrand::u128(..)),
            inbound,
            outbound: Outbound::new(input_receiver, size),
        };

        let socket = driver.dialer.connect(&driver.query()).await?;
        let task = AbortOnDropHandle::new(tokio::spawn(driver.run(socket)));
        Ok(Self { input, events, task })
    }
}

/// What outlives a connection.
struct Driver {
    dialer: Dialer,
    /// The server counts our input under this name.
    client_id: String,
    inbound: Inbound,
    outbound: Outbound,
}

impl Driver {
    async fn run(mut self, mut socket: Socket) {
        let end = loop {
            match self.serve_connection(socket).await {
                Ok(end) => break end,
                Err(cause) => self.inbound.announce(Event::Reconnecting(cause.to_string())).await,
            }
            match self.dialer.reconnect(&self.query()).await {
                Ok(reconnected) => socket = reconnected,
                Err(end) => break end,
            }
        };
        self.inbound.announce(Event::End(end)).await;
    }

    /// Asks to go on from where the last connection stopped.
    fn query(&self) -> AttachQuery {
        let size = self.outbound.size();

        AttachQuery {
            session_id: self.inbound.session_id().map(String::from),
            offset: self.inbound.offset(),
            cols: size.map(|size| size.cols),
            rows: size.map(|size| size.rows),
            client_id: Some(self.client_id.clone()),
        }
    }

    /// Runs both directions until the attachment has ended, or the connection has broken.
    async fn serve_connection(&mut self, socket: Socket) -> Result<End, Disconnect> {
        let (sink, stream) = socket.split();
        let (ack_sender, acks) = watch::channel(None);

        let sending = async {
            match self.outbound.send_all(sink, acks).await {
                Ok(()) => tokio::time::sleep(CLOSE_TIMEOUT).await,
                // What was received still says why, so the receiving side decides.
                Err(_) => std::future::pending().await,
            }
        };
        let result = tokio::select! {
            result = self.inbound.receive_all(stream, ack_sender) => result,
            () = sending => Ok(End::Detached),
        };

        // Once the process has exited, it does not matter how the connection ended.
        match self.inbound.take_exit() {
            Some(exit) => Ok(exit),
            None => result,
        }
    }
}
