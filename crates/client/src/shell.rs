//! The session routes of one Shell.

use bytes::Bytes;
use futures::stream::BoxStream;
use ptyard_protocol::attach::{AttachQuery, CastQuery, LogQuery, Screen, Ticket};
use ptyard_protocol::drive::{self, Answer};
use ptyard_protocol::header;
use ptyard_protocol::routes::Operation;

use crate::attach::{AttachExtras, AttachOptions, Attachment, Dialer};
use crate::body;
use crate::endpoint::{Endpoint, NO_QUERY, Socket};
use crate::error::Result;
use crate::sourced::Sourced;

/// A handle on a Shell, by its name. Making one sends nothing.
#[derive(Clone)]
pub struct Shell {
    endpoint: Endpoint,
}

/// A session's output.
pub struct Log {
    pub session_id: String,
    /// The offset of its first byte. Earlier output is no longer kept.
    pub start: u64,
    /// Where to go on from, unless it is being followed.
    pub offset: u64,
    pub body: BoxStream<'static, Result<Bytes>>,
}

impl Shell {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint }
    }

    /// For a Shell that was created a moment ago, perhaps in place of another of its name.
    pub fn with_uid(self, uid: Option<String>) -> Self {
        Self { endpoint: self.endpoint.with_uid(uid) }
    }

    /// Runs a command in the live shell.
    pub async fn run(&self, request: &drive::Run) -> Result<Answer> {
        self.endpoint.post_json(Operation::ShellRun, request).await
    }

    /// Types raw input.
    pub async fn send(&self, request: &drive::Send) -> Result<Answer> {
        self.endpoint.post_json(Operation::ShellSend, request).await
    }

    /// Types a line, and waits for the program's answer.
    pub async fn step(&self, request: &drive::Step) -> Result<Answer> {
        self.endpoint.post_json(Operation::ShellStep, request).await
    }

    /// Waits for a run, or for the Shell's own command.
    pub async fn wait(&self, request: &drive::Wait) -> Result<Answer> {
        Ok(self.wait_sourced(request).await?.value)
    }

    pub async fn wait_sourced(&self, request: &drive::Wait) -> Result<Sourced<Answer>> {
        let response = self.endpoint.post(Operation::ShellWait, request).await?;
        body::read_sourced_json(response).await
    }

    /// Interrupts the foreground command.
    pub async fn cancel(&self, request: &drive::Cancel) -> Result<Answer> {
        self.endpoint.post_json(Operation::ShellCancel, request).await
    }

    /// Ends the session's whole process tree.
    pub async fn stop(&self, request: &drive::Stop) -> Result<Answer> {
        self.endpoint.post_json(Operation::ShellStop, request).await
    }

    /// Sets the terminal's size.
    pub async fn resize(&self, request: &drive::Resize) -> Result<Answer> {
        self.endpoint.post_json(Operation::ShellResize, request).await
    }

    /// The visible rows, as text.
    pub async fn screen(&self) -> Result<Screen> {
        Ok(self.screen_sourced(None).await?.value)
    }

    /// The screen of this session, by default the current one.
    pub async fn screen_sourced(&self, session_id: Option<&str>) -> Result<Sourced<Screen>> {
        let query = LogQuery { session_id: session_id.map(String::from), ..LogQuery::default() };
        let response = self.endpoint.get(Operation::ShellScreen, &query).await?;
        body::read_sourced_json(response).await
    }

    pub async fn log(&self, query: &LogQuery) -> Result<Log> {
        Ok(self.log_sourced(query).await?.value)
    }

    pub async fn log_sourced(&self, query: &LogQuery) -> Result<Sourced<Log>> {
        let response = self.endpoint.get(Operation::ShellLog, query).await?;

        let session_id = body::header_text(&response, header::SESSION).into();
        let start = body::header_text(&response, header::START).parse().unwrap_or(0);
        let offset = body::header_text(&response, header::OFFSET).parse().unwrap_or(0);
        Ok(body::into_sourced_stream(response).map(|body| Log { session_id, start, offset, body }))
    }

    /// A session's recording, as asciicast v2.
    pub async fn cast(&self, query: &CastQuery) -> Result<BoxStream<'static, Result<Bytes>>> {
        Ok(self.cast_sourced(query).await?.value)
    }

    pub async fn cast_sourced(&self, query: &CastQuery) -> Result<Sourced<BoxStream<'static, Result<Bytes>>>> {
        let response = self.endpoint.get(Operation::ShellCast, query).await?;
        Ok(body::into_sourced_stream(response))
    }

    /// For a browser to attach with, or with `read_only` to watch with.
    pub async fn ticket(&self, read_only: bool) -> Result<Ticket> {
        let operation = if read_only { Operation::ShellLogTicket } else { Operation::ShellAttachTicket };
        self.endpoint.get_json(operation, NO_QUERY).await
    }

    /// One bare connection of the attach protocol.
    pub async fn socket(&self, query: &AttachQuery, read_only: bool) -> Result<Socket> {
        self.dialer(read_only).connect(query).await
    }

    /// A terminal that reconnects by itself.
    pub async fn attach(&self, options: AttachOptions) -> Result<Attachment> {
        self.attach_with(options, AttachExtras::default()).await
    }

    pub async fn attach_with(&self, options: AttachOptions, extras: AttachExtras) -> Result<Attachment> {
        Attachment::open(self.dialer(options.read_only), options.size, extras).await
    }

    fn dialer(&self, read_only: bool) -> Dialer {
        let operation = if read_only { Operation::ShellWatch } else { Operation::ShellAttach };
        Dialer::new(self.endpoint.clone(), operation)
    }
}
