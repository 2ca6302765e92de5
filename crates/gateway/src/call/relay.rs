//! Copies a WebSocket's bytes both ways without unpacking them. Pings and pongs pass too, so the ends pace each other.
//!
//! Every keystroke and its echo pass through here, with one read and one write each and no allocation. Only the
//! headers of the sidecar's frames are read, to know where a close frame of our own can go.

use std::time::Duration;

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use prometheus_client::metrics::counter::Counter;
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::close;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::authorized_call::Interruption;
use super::frame_tracker::{CLOSE_OPCODE, FrameTracker};
use crate::metrics::Metrics;

/// A buffer starts small, since most streams are idle, and grows in a flood.
const MIN_BUFFER: usize = 2048;
const MAX_BUFFER: usize = 64 * 1024;
/// How long a client gets to take the frame in progress and the close frame.
const CLOSE_GRACE: Duration = Duration::from_secs(3);
const FINAL_FRAME_BIT: u8 = 0x80;

/// Returns once either end has gone, or the call has been interrupted and the client told.
pub async fn relay(client: Upgraded, sidecar: Upgraded, interruption: Interruption, metrics: Metrics) {
    let _open = metrics.open_stream();
    let (mut from_client, mut to_client) = io::split(TokioIo::new(client));
    let (mut from_sidecar, mut to_sidecar) = io::split(TokioIo::new(sidecar));
    let (request_close, close_requested) = watch::channel(None);

    let input = async {
        tokio::select! {
            gone = copy_input(&mut from_client, &mut to_sidecar, metrics.bytes_in()) => {
                if gone == Peer::Sidecar {
                    // The other half still has the sidecar's last output to pass on.
                    discard(&mut from_client).await;
                }
            }
            error = interruption => {
                request_close.send_replace(Some(CloseFrame::after(&error)));
                let _ = timeout(CLOSE_GRACE, discard(&mut from_client)).await;
            }
        }
    };

    let output = async {
        if copy_output(&mut from_sidecar, &mut to_client, close_requested, metrics.bytes_out()).await.is_ok() {
            let _ = timeout(CLOSE_GRACE, to_client.shutdown()).await;
            // The client closes next. Closing first could reset what it has not read.
            sleep(CLOSE_GRACE).await;
        }
    };

    tokio::select! {
        () = input => {}
        () = output => {}
    }
}

#[derive(PartialEq)]
enum Peer {
    Client,
    Sidecar,
}

/// Returns the end that has gone.
async fn copy_input(
    client: &mut (impl AsyncRead + Unpin),
    sidecar: &mut (impl AsyncWrite + Unpin),
    bytes_received: Counter,
) -> Peer {
    let mut buffer = vec![0; MIN_BUFFER];

    while let Ok(count @ 1..) = client.read(&mut buffer).await {
        if send(sidecar, &buffer[..count]).await.is_err() {
            return Peer::Sidecar;
        }
        bytes_received.inc_by(count as u64);
        grow_if_filled(&mut buffer, count);
    }

    Peer::Client
}

/// Copies until the sidecar ends, or until the frame in progress when a close is requested has passed. Fails if the
/// client has gone.
async fn copy_output(
    sidecar: &mut (impl AsyncRead + Unpin),
    client: &mut (impl AsyncWrite + Unpin),
    mut close_requested: watch::Receiver<Option<CloseFrame>>,
    bytes_sent: Counter,
) -> io::Result<()> {
    let mut buffer = vec![0; MIN_BUFFER];
    let mut frames = FrameTracker::default();

    let close_frame = loop {
        let requested = *close_requested.borrow_and_update();
        if let Some(close_frame) = requested
            && frames.is_at_boundary()
        {
            break close_frame;
        }

        let mut count = tokio::select! {
            count = sidecar.read(&mut buffer) => count.unwrap_or(0),
            Ok(()) = close_requested.changed() => continue,
        };
        if count == 0 {
            break CloseFrame::BROKEN;
        }

        match requested {
            None => frames.advance(&buffer[..count]),
            Some(_) => count = frames.advance_to_boundary(&buffer[..count]),
        }
        send(client, &buffer[..count]).await?;
        bytes_sent.inc_by(count as u64);
        grow_if_filled(&mut buffer, count);
    };

    if frames.is_at_boundary() && !frames.has_closed() {
        send(client, &close_frame.encode()).await?;
    }
    Ok(())
}

async fn send(peer: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    peer.write_all(bytes).await?;
    peer.flush().await
}

/// Reads until the client has gone.
async fn discard(client: &mut (impl AsyncRead + Unpin)) {
    let _ = io::copy(client, &mut io::sink()).await;
}

fn grow_if_filled(buffer: &mut Vec<u8>, filled: usize) {
    if filled == buffer.len() && filled < MAX_BUFFER {
        buffer.resize(2 * filled, 0);
    }
}

/// A close frame of the gateway's own.
#[derive(Clone, Copy)]
struct CloseFrame {
    code: u16,
    /// Short enough for a length of one byte.
    reason: &'static str,
}

impl CloseFrame {
    const BROKEN: Self = Self { code: close::TRY_AGAIN, reason: "the connection to the workspace broke" };

    fn after(interruption: &ApiError) -> Self {
        if interruption.is_server_error() {
            Self { code: close::TRY_AGAIN, reason: "reconnect" }
        } else {
            Self { code: close::REVOKED, reason: "access was revoked" }
        }
    }

    fn encode(self) -> Vec<u8> {
        let payload = [&self.code.to_be_bytes(), self.reason.as_bytes()].concat();

        let mut frame = vec![FINAL_FRAME_BIT | CLOSE_OPCODE, payload.len() as u8];
        frame.extend(payload);
        frame
    }
}
