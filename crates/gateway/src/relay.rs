//! Copies a WebSocket's bytes both ways without unpacking them. Pings and pongs pass too, so the ends pace each other.
//!
//! Only the headers of the sidecar's frames are read, to know where a close frame of our own can go.

use std::time::Duration;

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use prometheus_client::metrics::counter::Counter;
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::close;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::metrics::Metrics;

/// A buffer starts small, since most streams are idle, and grows in a flood.
const BUFFER: std::ops::Range<usize> = 2048..64 * 1024;
/// How long a client gets to take the frame in progress and the close frame.
const FAREWELL: Duration = Duration::from_secs(3);
const CLOSE_OPCODE: u8 = 0x8;

pub async fn relay(client: Upgraded, sidecar: Upgraded, interrupted: impl Future<Output = ApiError>, metrics: Metrics) {
    let _open = metrics.open_stream();
    let ((mut from_client, mut to_client), (mut from_sidecar, mut to_sidecar)) =
        (io::split(TokioIo::new(client)), io::split(TokioIo::new(sidecar)));
    let (stop, stopped) = watch::channel(None);

    let input = async {
        let error = tokio::select! {
            left = copy_input(&mut from_client, &mut to_sidecar, metrics.bytes_in()) => {
                if !left {
                    // The sidecar has gone, and the other half has its last output to pass on.
                    let _ = io::copy(&mut from_client, &mut io::sink()).await;
                }
                return;
            }
            error = interrupted => error,
        };
        stop.send_replace(Some(if error.code < 500 {
            (close::REVOKED, "access was revoked")
        } else {
            (close::TRY_AGAIN, "reconnect")
        }));
        tokio::select! {
            _ = async { io::copy(&mut from_client, &mut io::sink()).await } => {}
            () = sleep(FAREWELL) => {}
        }
    };
    let output = async {
        if copy_output(&mut from_sidecar, &mut to_client, stopped, metrics.bytes_out()).await.is_ok() {
            let _ = timeout(FAREWELL, to_client.shutdown()).await;
            // The client closes next. Closing first could reset what it has not read.
            sleep(FAREWELL).await;
        }
    };
    tokio::select! {
        () = input => {}
        () = output => {}
    }
}

fn grow(buffer: &mut Vec<u8>, filled: usize) {
    if filled == buffer.len() && filled < BUFFER.end {
        buffer.resize(2 * filled, 0);
    }
}

/// Says whether it was the client that left.
async fn copy_input(
    client: &mut (impl AsyncRead + Unpin),
    sidecar: &mut (impl AsyncWrite + Unpin),
    counter: Counter,
) -> bool {
    let mut buffer = vec![0; BUFFER.start];
    while let Ok(count @ 1..) = client.read(&mut buffer).await {
        if sidecar.write_all(&buffer[..count]).await.is_err() || sidecar.flush().await.is_err() {
            return false;
        }
        counter.inc_by(count as u64);
        grow(&mut buffer, count);
    }
    true
}

async fn copy_output(
    sidecar: &mut (impl AsyncRead + Unpin),
    client: &mut (impl AsyncWrite + Unpin),
    mut stopped: watch::Receiver<Option<(u16, &'static str)>>,
    counter: Counter,
) -> io::Result<()> {
    let (mut buffer, mut frames) = (vec![0; BUFFER.start], Frames::default());
    let (code, reason) = loop {
        let stop = *stopped.borrow_and_update();
        if let Some(stop) = stop.filter(|_| frames.at_boundary()) {
            break stop;
        }
        let count = tokio::select! {
            count = sidecar.read(&mut buffer) => count.unwrap_or(0),
            Ok(()) = stopped.changed() => continue,
        };
        if count == 0 {
            break (close::TRY_AGAIN, "the connection to the workspace broke");
        }
        let count = frames.pass(&buffer[..count], stop.is_some());
        client.write_all(&buffer[..count]).await?;
        client.flush().await?;
        counter.inc_by(count as u64);
        grow(&mut buffer, count);
    };
    if frames.at_boundary() && !frames.closed {
        let header = [0x80 | CLOSE_OPCODE, 2 + reason.len() as u8];
        client.write_all(&[&header[..], &code.to_be_bytes(), reason.as_bytes()].concat()).await?;
    }
    client.flush().await
}

/// Where a server's byte stream stands among its frames.
#[derive(Default)]
struct Frames {
    header: Vec<u8>,
    payload_left: u64,
    closed: bool,
}

impl Frames {
    fn at_boundary(&self) -> bool {
        self.header.is_empty() && self.payload_left == 0
    }

    /// Moves over `bytes`, or with `stop` only up to the next boundary, and returns how many it has passed.
    fn pass(&mut self, bytes: &[u8], stop: bool) -> usize {
        let mut passed = 0;
        while passed < bytes.len() && !(stop && self.at_boundary()) {
            if self.payload_left > 0 {
                let count = self.payload_left.min((bytes.len() - passed) as u64);
                self.payload_left -= count;
                passed += count as usize;
                continue;
            }
            self.header.push(bytes[passed]);
            passed += 1;
            self.payload_left = match self.header[..] {
                [_, length] if length & 0x7f < 126 => (length & 0x7f).into(),
                [_, length, high, low] if length & 0x7f == 126 => u16::from_be_bytes([high, low]).into(),
                [_, _, a, b, c, d, e, f, g, h] => u64::from_be_bytes([a, b, c, d, e, f, g, h]),
                _ => continue,
            };
            self.closed |= self.header[0] & 0x0f == CLOSE_OPCODE;
            self.header.clear();
        }
        passed
    }
}

#[test]
fn boundaries_are_found_wherever_a_read_ends() {
    let frames = [
        vec![0x89, 0],
        [&[0x82, 3][..], &[0x88; 3]].concat(),
        [&[0x82, 126, 0, 200][..], &[0x88; 200]].concat(),
        [&[0x82, 127, 0, 0, 0, 0, 0, 0, 1, 0][..], &[0x88; 256]].concat(),
    ];
    let (stream, ends) = (frames.concat(), [0, 2, 7, 211, 477]);
    for cut in 0..=stream.len() {
        let mut tracker = Frames::default();
        assert_eq!(tracker.pass(&stream[..cut], false), cut);
        assert_eq!(tracker.at_boundary(), ends.contains(&cut));
        assert_eq!(Some(cut + tracker.pass(&stream[cut..], true)), ends.into_iter().find(|end| *end >= cut));
        assert!(!tracker.closed);
    }
}
