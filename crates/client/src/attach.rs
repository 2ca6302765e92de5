//! A terminal that rides through broken connections. Both directions are counted, so no byte is lost or repeated.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use ptyard_protocol::attach::{AttachQuery, ClientFrame, ServerFrame, Size, close};
use ptyard_protocol::limits;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;

use crate::{Error, Result, Shell, Socket};

/// Events and inputs that wait on either side. A reader that falls behind slows the stream, and nothing is dropped.
const QUEUE: usize = 8;
/// Input that has been sent and not acknowledged. More waits.
const UNACKNOWLEDGED: usize = 1024 * 1024;
const FRAME: usize = 64 * 1024;
/// The server pings, so this much silence means that the connection is dead.
const SILENCE: Duration = limits::PING_INTERVAL.saturating_mul(2).saturating_add(Duration::from_secs(5));
const PAUSE: std::ops::Range<Duration> = Duration::from_millis(50)..Duration::from_secs(3);
/// How long it keeps trying to reconnect.
const GIVE_UP: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy, Default)]
pub struct AttachOptions {
    pub read_only: bool,
    pub size: Option<Size>,
}

#[derive(Debug)]
pub enum Input {
    Bytes(Bytes),
    Resize(Size),
}

#[derive(Debug)]
pub enum Event {
    /// On every connection.
    Connected {
        session_id: String,
        size: Size,
    },
    Output(Bytes),
    /// Redraws the terminal: at first, and after any output that was skipped.
    Snapshot(String),
    Resized(Size),
    /// The connection broke, and why. Input waits until it is back.
    Reconnecting(String),
    /// Always last.
    End(End),
}

#[derive(Debug)]
pub enum End {
    Exited {
        code: i32,
        signal: Option<String>,
    },
    Lost,
    Revoked,
    /// Every sender of input was dropped, and all input has been sent.
    Detached,
    Failed(Error),
}

/// Dropping it disconnects at once. The process never notices.
pub struct Attachment {
    pub input: mpsc::Sender<Input>,
    pub events: mpsc::Receiver<Event>,
    pub task: AbortOnDropHandle<()>,
}

/// What outlives a connection, on the way in.
struct Outbound {
    input: mpsc::Receiver<Input>,
    /// Bytes from `base` on, which the server may not have.
    unacknowledged: VecDeque<u8>,
    base: u64,
    size: Option<Size>,
}

/// And on the way out.
struct Inbound {
    events: mpsc::Sender<Event>,
    query: AttachQuery,
    exit: Option<End>,
}

impl Attachment {
    pub(crate) async fn open(shell: Shell, AttachOptions { read_only, size }: AttachOptions) -> Result<Self> {
        let client_id = Some(format!("{:032x}", fastrand::u128(..)));
        let query = with_size(AttachQuery { client_id, ..AttachQuery::default() }, size);
        let mut socket = shell.socket(&query, read_only).await?;
        let ((input, inputs), (sender, events)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let mut outbound = Outbound { input: inputs, unacknowledged: VecDeque::new(), base: 0, size };
        let mut inbound = Inbound { events: sender, query, exit: None };
        let task = tokio::spawn(async move {
            let end = loop {
                let cause = match exchange(socket, &mut inbound, &mut outbound).await {
                    Ok(end) => break end,
                    Err(cause) => cause,
                };
                let _ = inbound.events.send(Event::Reconnecting(cause)).await;
                match reconnect(&shell, &with_size(inbound.query.clone(), outbound.size), read_only).await {
                    Ok(next) => socket = next,
                    Err(end) => break end,
                }
            };
            let _ = inbound.events.send(Event::End(end)).await;
        });
        Ok(Self { input, events, task: AbortOnDropHandle::new(task) })
    }
}

fn with_size(query: AttachQuery, size: Option<Size>) -> AttachQuery {
    let (cols, rows) = size.map(Size::clamped).map(|size| (size.cols, size.rows)).unzip();
    AttachQuery { cols, rows, ..query }
}

async fn reconnect(shell: &Shell, query: &AttachQuery, read_only: bool) -> std::result::Result<Socket, End> {
    let (since, mut pause) = (Instant::now(), PAUSE.start);
    loop {
        sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
        pause = (pause * 2).min(PAUSE.end);
        match timeout(SILENCE, shell.socket(query, read_only))
            .await
            .unwrap_or_else(|elapsed| Err(Error::transport(elapsed)))
        {
            Ok(socket) => return Ok(socket),
            Err(error) if error.is_transient() && since.elapsed() < GIVE_UP => {}
            Err(error) if matches!(error.code(), Some(404 | 410)) => return Err(End::Lost),
            Err(error) => return Err(End::Failed(error)),
        }
    }
}

/// How one connection ends: for good, or with the cause of a break.
type Ended = std::result::Result<End, String>;

async fn exchange(socket: Socket, inbound: &mut Inbound, outbound: &mut Outbound) -> Ended {
    let ((sink, stream), (acknowledge, acknowledged)) = (socket.split(), watch::channel(None));
    let sending = async {
        // If sending fails, what was received still says why.
        if outbound.send(sink, acknowledged).await.is_none() {
            std::future::pending::<()>().await;
        }
        sleep(Duration::from_secs(2)).await;
    };
    let ended = tokio::select! {
        ended = inbound.receive(stream, acknowledge) => ended,
        () = sending => Ok(End::Detached),
    };
    inbound.exit.take().map_or(ended, Ok)
}

impl Inbound {
    async fn receive(&mut self, mut stream: SplitStream<Socket>, acknowledge: watch::Sender<Option<u64>>) -> Ended {
        loop {
            let message = timeout(SILENCE, stream.next()).await.map_err(|_| "the server has gone silent")?;
            let event = match message.ok_or("the connection was closed")?.map_err(|error| error.to_string())? {
                Message::Binary(bytes) => {
                    self.query.offset = self.query.offset.map(|offset| offset + bytes.len() as u64);
                    Some(Event::Output(bytes))
                }
                Message::Text(text) => {
                    self.frame(serde_json::from_str(&text).unwrap_or(ServerFrame::Unknown), &acknowledge)
                }
                Message::Close(Some(frame)) if u16::from(frame.code) == close::LOST => return Ok(End::Lost),
                Message::Close(Some(frame)) if u16::from(frame.code) == close::REVOKED => return Ok(End::Revoked),
                Message::Close(Some(frame)) => return Err(frame.reason.to_string()),
                // The echo of our own close, which followed all input.
                Message::Close(None) => return Ok(End::Detached),
                _ => None,
            };
            if let Some(event) = event {
                self.events.send(event).await.map_err(|_| "nobody is reading")?;
            }
        }
    }

    fn frame(&mut self, frame: ServerFrame, acknowledge: &watch::Sender<Option<u64>>) -> Option<Event> {
        match frame {
            ServerFrame::Hello { session_id, offset, cols, rows, input_offset } => {
                // Another offset means that a snapshot follows, and only that makes it ours.
                self.query.offset.take_if(|ours| *ours != offset);
                self.query.session_id = Some(session_id.clone());
                acknowledge.send_replace(Some(input_offset.unwrap_or(0)));
                return Some(Event::Connected { session_id, size: Size { cols, rows } });
            }
            ServerFrame::Snapshot { data, offset } => {
                self.query.offset = Some(offset);
                return Some(Event::Snapshot(data));
            }
            ServerFrame::Resize { cols, rows } => return Some(Event::Resized(Size { cols, rows })),
            ServerFrame::Ack { input_offset } => drop(acknowledge.send_replace(Some(input_offset))),
            ServerFrame::Exit { exit_code, signal } => self.exit = exit_code.map(|code| End::Exited { code, signal }),
            ServerFrame::Error { .. } | ServerFrame::Unknown => {}
        }
        None
    }
}

impl Outbound {
    /// Returns something once the input has ended and been sent, and nothing if the connection fails first.
    async fn send(
        &mut self,
        mut sink: SplitSink<Socket, Message>,
        mut acknowledged: watch::Receiver<Option<u64>>,
    ) -> Option<()> {
        let taken = (*acknowledged.wait_for(Option::is_some).await.ok()?)?;
        if !self.acknowledge(taken) {
            // The server has forgotten this client. Losing the doubtful input is safer than typing it twice.
            (self.unacknowledged, self.base) = (VecDeque::new(), taken);
        }
        type_in(&mut sink, self.unacknowledged.make_contiguous().to_vec().into()).await?;
        loop {
            tokio::select! {
                Ok(()) = acknowledged.changed() => drop(self.acknowledge((*acknowledged.borrow())?)),
                input = self.input.recv(), if self.unacknowledged.len() < UNACKNOWLEDGED => match input {
                    Some(Input::Bytes(bytes)) => {
                        self.unacknowledged.extend(&bytes);
                        type_in(&mut sink, bytes).await?;
                    }
                    Some(Input::Resize(size)) => {
                        let Size { cols, rows } = *self.size.insert(size.clamped());
                        sink.send(Message::text(serde_json::to_string(&ClientFrame::Resize { cols, rows }).ok()?)).await.ok()?;
                    }
                    None => return sink.send(Message::Close(None)).await.ok(),
                },
                else => return None,
            }
        }
    }

    fn acknowledge(&mut self, taken: u64) -> bool {
        let count = taken.checked_sub(self.base).filter(|count| *count <= self.unacknowledged.len() as u64);
        count.inspect(|count| (_, self.base) = (self.unacknowledged.drain(..*count as usize), taken)).is_some()
    }
}

async fn type_in(sink: &mut SplitSink<Socket, Message>, mut bytes: Bytes) -> Option<()> {
    while !bytes.is_empty() {
        sink.send(Message::Binary(bytes.split_to(bytes.len().min(FRAME)))).await.ok()?;
    }
    Some(())
}
