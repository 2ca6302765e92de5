//! A command as a WebSocket that carries its three pipes.
//!
//! Three loops run side by side: one reads frames, one feeds stdin, and one sends. Input waits in a buffer between the
//! first two, so a client that keeps to the window is heard while the process is not reading.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use ptyard_protocol::command::{CommandClientFrame, CommandExit, CommandServerFrame, Process, START_FIELDS};
use ptyard_protocol::validation::FieldValidation;
use ptyard_protocol::{ApiError, limits};
use tokio::io::{self, AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, interval_at, timeout};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::sync::CancellationToken;

use super::commands::{Commands, Running, Slot};
use super::launch::{self, Input};
use super::output::Output;
use crate::process::{Child, signal_by_name};
use crate::socket::{self, Socket};

/// How long a client has for its first frame.
const START_TIMEOUT: Duration = Duration::from_secs(10);
const PIECE: usize = 64 * 1024;

type Sink = SplitSink<Socket, Message>;

pub async fn serve(commands: Arc<Commands>, slot: Slot, validation: FieldValidation, mut socket: Socket) {
    let cancel = CancellationToken::new();
    let cancel_on_return = cancel.clone().drop_guard();

    let (process, warnings) = match read_start(&mut socket, validation).await {
        Ok(start) => start,
        Err(error) => return refuse(socket, error).await,
    };

    // Frames are read from now on, so that a client which goes during the workspace's setup starts nothing.
    let (mut sink, mut frames) = socket.split();
    let (buffered, buffer) = io::duplex(limits::COMMAND_INPUT_WINDOW);
    let child = watch::Sender::new(None);
    let run = async {
        match commands.start(slot, process, Input::Pipe, cancel.clone()).await {
            Ok(running) => {
                child.send_replace(Some(running.child.clone()));
                carry(&mut sink, running, buffered, warnings).await
            }
            Err(error) => sink.send(error_frame(error)).await,
        }
    };

    let close = tokio::select! {
        _ = run => socket::closing(CloseCode::Normal.into(), "ended"),
        close = receive(&mut frames, buffer, &child, &cancel) => close,
    };
    drop(cancel_on_return);

    // A slow client may have megabytes to read before this, so it is the one to hang up.
    if sink.send(close).await.is_ok() {
        while let Some(Ok(_)) = frames.next().await {}
    }
}

async fn read_start(socket: &mut Socket, validation: FieldValidation) -> Result<(Process, Vec<String>), ApiError> {
    let first = async {
        loop {
            match socket.next().await {
                Some(Ok(Message::Text(text))) => return Some(text),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                _ => return None,
            }
        }
    };
    let no_start = || {
        let seconds = START_TIMEOUT.as_secs();
        ApiError::bad_request(format!(
            "the first frame must be start, within {seconds} s and {} bytes",
            limits::JSON_BODY
        ))
    };
    let text = timeout(START_TIMEOUT, first).await.ok().flatten().ok_or_else(no_start)?;

    let warning = validation.check_object(text.as_bytes(), START_FIELDS)?;
    match serde_json::from_str(&text) {
        Ok(CommandClientFrame::Start(process)) => {
            launch::check(&process)?;
            Ok((process, warning.into_iter().collect()))
        }
        Ok(_) => Err(no_start()),
        Err(error) => Err(ApiError::bad_request(format!("the start frame is invalid: {error}"))),
    }
}

async fn refuse(mut socket: Socket, error: ApiError) {
    if socket.send(error_frame(error)).await.is_ok() {
        socket::finish(socket, socket::closing(CloseCode::Normal.into(), "ended")).await;
    }
}

fn error_frame(error: ApiError) -> Message {
    let ApiError { code, reason, message } = error;
    socket::json(&CommandServerFrame::Error { code, reason, message })
}

/// Returns, with a close frame, only when the client has gone or broken the protocol.
async fn receive(
    frames: &mut SplitStream<Socket>,
    mut buffer: DuplexStream,
    child: &watch::Sender<Option<Child>>,
    cancel: &CancellationToken,
) -> Message {
    let violation = |cause: &str| socket::closing(CloseCode::Policy.into(), cause);

    loop {
        let text = match frames.next().await {
            Some(Ok(Message::Text(text))) => text,
            Some(Ok(Message::Binary(bytes))) if bytes.len() > limits::COMMAND_INPUT_FRAME => {
                return violation(&format!("a frame of input may have {} bytes", limits::COMMAND_INPUT_FRAME));
            }
            Some(Ok(Message::Binary(bytes))) => {
                if buffer.write_all(&bytes).await.is_err() {
                    return violation("input came after eof");
                }
                continue;
            }
            Some(Ok(Message::Close(_))) | None => return socket::closing(CloseCode::Normal.into(), "closed"),
            Some(Ok(_)) => continue,
            Some(Err(error)) => return socket::refusal(&error).unwrap_or_else(|| violation("bad frame")),
        };

        match serde_json::from_str(&text) {
            Ok(CommandClientFrame::Eof) => drop(buffer.shutdown().await),
            Ok(CommandClientFrame::Cancel) => cancel.cancel(),
            Ok(CommandClientFrame::Signal { signal }) => {
                let Some(signal) = signal_by_name(&signal) else { return violation("there is no such signal") };
                match &*child.borrow() {
                    Some(child) => child.signal_group(signal),
                    // It would not have lived through most signals.
                    None => cancel.cancel(),
                }
            }
            Ok(CommandClientFrame::Start(_)) | Err(_) => {
                return violation("a text frame must be eof, signal or cancel");
            }
        }
    }
}

/// Returns once the exit has been sent, or the client has gone.
async fn carry(
    sink: &mut Sink,
    running: Running,
    input: DuplexStream,
    warnings: Vec<String>,
) -> tungstenite::Result<()> {
    let Running { child, stdin, output, exit } = running;
    sink.send(socket::json(&CommandServerFrame::Started { pid: child.pid.as_raw_pid(), warnings })).await?;

    let passed_on = watch::Sender::new(0);
    let feed = async {
        feed(input, stdin, &passed_on).await;
        std::future::pending().await
    };
    tokio::select! {
        result = transmit(sink, output, exit, passed_on.subscribe()) => result,
        never = feed => never,
    }
}

/// Closes stdin at the input's end.
async fn feed(mut input: DuplexStream, mut stdin: Option<pipe::Sender>, passed_on: &watch::Sender<u64>) {
    let mut piece = Vec::with_capacity(PIECE);
    while let Ok(count @ 1..) = input.read_buf(&mut piece).await {
        if let Some(pipe) = &mut stdin
            && pipe.write_all(&piece).await.is_err()
        {
            stdin = None;
        }
        piece.clear();
        passed_on.send_modify(|offset| *offset += count as u64);
    }
}

async fn transmit(
    sink: &mut Sink,
    mut output: Output,
    mut exit: JoinHandle<CommandExit>,
    mut passed_on: watch::Receiver<u64>,
) -> tungstenite::Result<()> {
    // So that no proxy takes a quiet command for abandoned.
    let mut pings = interval_at(Instant::now() + limits::PING_INTERVAL, limits::PING_INTERVAL);
    let mut has_output = true;

    loop {
        let frame = tokio::select! {
            piece = output.next(), if has_output => match piece {
                Some(piece) => Message::binary(piece),
                None => {
                    has_output = false;
                    continue;
                }
            },
            exit = &mut exit, if !has_output => {
                return sink.send(socket::json(&CommandServerFrame::Exit(exit.unwrap_or_default()))).await;
            }
            Ok(()) = passed_on.changed() => {
                socket::json(&CommandServerFrame::Ack { input_offset: *passed_on.borrow_and_update() })
            }
            _ = pings.tick() => Message::Ping(Bytes::new()),
        };
        sink.send(frame).await?;
    }
}
