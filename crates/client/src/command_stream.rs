//! The client's end of a streamed command.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt, TryStreamExt};
use ptyard_protocol::attach::SUBPROTOCOL;
use ptyard_protocol::command::{CommandClientFrame, CommandExit, CommandServerFrame, Process, STDERR, STDOUT};
use ptyard_protocol::routes::Operation;
use ptyard_protocol::{ApiError, limits};
use tokio::sync::{Mutex, Semaphore};
use tokio_tungstenite::tungstenite::Message;

use crate::endpoint::{Endpoint, NO_QUERY, Socket};
use crate::error::{Error, Result};

/// A running command. Dropping both halves before its end cancels it.
///
/// Read the output while you write: a write waits for acknowledgements, which arrive with the output.
pub struct CommandStream {
    pub pid: i32,
    pub input: CommandInput,
    pub output: CommandOutput,
}

/// Cheap to clone, so that one task can signal while another writes.
#[derive(Clone)]
pub struct CommandInput {
    sink: Arc<Mutex<SplitSink<Socket, Message>>>,
    /// A permit for each byte that may be sent before more is acknowledged.
    window: Arc<Semaphore>,
}

pub struct CommandOutput {
    frames: SplitStream<Socket>,
    window: Arc<Semaphore>,
    acknowledged: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CommandEvent {
    Stdout(Bytes),
    Stderr(Bytes),
    /// Always last.
    Exit(CommandExit),
}

enum Frame {
    Bytes(Bytes),
    Control(CommandServerFrame),
}

impl CommandStream {
    pub(crate) async fn open(workspace: &Endpoint, process: Process) -> Result<Self> {
        let (sink, frames) = workspace.open_socket(Operation::Command, NO_QUERY, Some(SUBPROTOCOL)).await?.split();
        let window = Arc::new(Semaphore::new(limits::COMMAND_INPUT_WINDOW));
        let input = CommandInput { sink: Arc::new(Mutex::new(sink)), window: window.clone() };
        let mut output = CommandOutput { frames, window, acknowledged: 0 };

        input.send_control(&CommandClientFrame::Start(process)).await?;
        match output.next_frame().await? {
            Frame::Control(CommandServerFrame::Started { pid, .. }) => Ok(Self { pid, input, output }),
            Frame::Control(CommandServerFrame::Error { code, reason, message }) => {
                Err(ApiError { code, reason, message }.into())
            }
            _ => Err(Error::Transport("the answer is not valid: it does not say whether the command started".into())),
        }
    }
}

impl CommandInput {
    /// Waits while the process is not reading. It fails once the output has ended or been dropped.
    pub async fn write(&self, mut bytes: Bytes) -> Result<()> {
        while !bytes.is_empty() {
            let piece = bytes.split_to(bytes.len().min(limits::COMMAND_INPUT_FRAME));
            let room = self.window.acquire_many(piece.len() as u32).await;
            room.map_err(|_| Error::Transport("the command has ended".into()))?.forget();
            self.send(Message::Binary(piece)).await?;
        }
        Ok(())
    }

    /// Closes stdin. Output goes on.
    pub async fn close(&self) -> Result<()> {
        self.send_control(&CommandClientFrame::Eof).await
    }

    /// Signals the process's group, by a name such as `SIGINT`.
    pub async fn signal(&self, name: &str) -> Result<()> {
        self.send_control(&CommandClientFrame::Signal { signal: name.into() }).await
    }

    /// Ends the process and all that it started.
    pub async fn cancel(&self) -> Result<()> {
        self.send_control(&CommandClientFrame::Cancel).await
    }

    async fn send_control(&self, frame: &CommandClientFrame) -> Result<()> {
        self.send(Message::text(serde_json::to_string(frame).map_err(Error::transport)?)).await
    }

    async fn send(&self, message: Message) -> Result<()> {
        self.sink.lock().await.send(message).await.map_err(Error::transport)
    }
}

impl CommandOutput {
    /// An error means that the command's result is unknown. It is safe to cancel.
    pub async fn next(&mut self) -> Result<CommandEvent> {
        let event = self.next_event().await;
        if matches!(event, Ok(CommandEvent::Exit(_)) | Err(_)) {
            self.window.close();
        }
        event
    }

    async fn next_event(&mut self) -> Result<CommandEvent> {
        loop {
            match self.next_frame().await? {
                Frame::Bytes(mut bytes) => match bytes.try_get_u8() {
                    Ok(STDOUT) => return Ok(CommandEvent::Stdout(bytes)),
                    Ok(STDERR) => return Ok(CommandEvent::Stderr(bytes)),
                    _ => {}
                },
                Frame::Control(CommandServerFrame::Exit(exit)) => return Ok(CommandEvent::Exit(exit)),
                Frame::Control(CommandServerFrame::Ack { input_offset }) => self.acknowledge(input_offset),
                Frame::Control(_) => {}
            }
        }
    }

    /// A workspace decides what it acknowledges, so the window never grows beyond its size.
    fn acknowledge(&mut self, input_offset: u64) {
        let in_flight = limits::COMMAND_INPUT_WINDOW - self.window.available_permits();
        let count = input_offset.saturating_sub(self.acknowledged).min(in_flight as u64);
        self.acknowledged += count;
        self.window.add_permits(count as usize);
    }

    async fn next_frame(&mut self) -> Result<Frame> {
        let broke = |cause: &str| Error::Transport(format!("the command's stream ended before its result: {cause}"));

        loop {
            match self.frames.try_next().await.map_err(|error| broke(&error.to_string()))? {
                Some(Message::Binary(bytes)) => return Ok(Frame::Bytes(bytes)),
                Some(Message::Text(text)) => {
                    return serde_json::from_str(&text).map(Frame::Control).map_err(Error::transport);
                }
                Some(Message::Close(Some(frame))) => return Err(broke(&frame.reason)),
                Some(Message::Close(None)) | None => return Err(broke("the connection was closed")),
                Some(_) => {}
            }
        }
    }
}

impl Drop for CommandOutput {
    fn drop(&mut self) {
        self.window.close();
    }
}
