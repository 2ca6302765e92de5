//! Accepting and closing WebSockets, for terminals, conversations, tunnels and the link.
//!
//! A route gets tungstenite's own stream, with no wrapper between it and a keystroke.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use ptyard_protocol::{ApiError, limits};
use serde::Serialize;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::http::{self, Body, Reply, Request};

pub type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// The library's default would be 128 KiB for each idle client.
const READ_BUFFER: usize = 4096;
/// Room for the largest message, and for pongs that a client does not read.
const WRITE_BUFFER: usize = 2 * limits::ACP_MESSAGE;
/// How long a peer gets to answer a close frame.
const CLOSE_WAIT: Duration = Duration::from_secs(5);
const PROTOCOL_HEADER: &str = "sec-websocket-protocol";

/// Answers the handshake, and runs `serve` on the connection. `subprotocol` is echoed if the client offered it.
pub fn accept<F: Future<Output = ()> + Send + 'static>(
    mut request: Request,
    subprotocol: Option<&'static str>,
    largest_message: usize,
    serve: impl FnOnce(Socket) -> F + Send + 'static,
) -> Reply {
    let response = handshake(&request, subprotocol)?;
    let upgrade = hyper::upgrade::on(&mut request);

    tokio::spawn(async move {
        let Ok(upgraded) = upgrade.await else { return };
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .max_write_buffer_size(WRITE_BUFFER)
            .max_message_size(Some(largest_message))
            .max_frame_size(Some(largest_message));
        let socket = WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
        serve(socket).await;
    });
    Ok(response)
}

/// A client may offer no subprotocol at all, but one that offers only others is refused.
fn handshake(request: &Request, subprotocol: Option<&'static str>) -> Reply {
    let response = create_response_with_body(request, Body::empty)
        .map_err(|error| ApiError::bad_request(format!("this route needs a WebSocket upgrade: {error}")))?;

    let offered = http::header(request, PROTOCOL_HEADER).unwrap_or_default();
    let Some(ours) = subprotocol else { return Ok(response) };
    if offered.is_empty() {
        return Ok(response);
    }
    if !offered.split(',').any(|theirs| theirs.trim() == ours) {
        return Err(ApiError::bad_request(format!("this route speaks the subprotocol {ours}")));
    }
    http::with_headers(response, [(PROTOCOL_HEADER, ours.into())])
}

/// A text frame.
pub fn json(value: &impl Serialize) -> Message {
    Message::text(serde_json::to_string(value).unwrap_or_default())
}

/// A close frame.
pub fn closing(code: u16, reason: &str) -> Message {
    Message::Close(Some(CloseFrame { code: code.into(), reason: reason.into() }))
}

/// The close frame for a message over the limit, if that is why reading failed.
pub fn refusal(error: &Error) -> Option<Message> {
    let Error::Capacity(cause) = error else { return None };
    Some(closing(CloseCode::Size.into(), &cause.to_string()))
}

/// Sends a close frame and waits a little for the peer's.
pub async fn finish(mut socket: Socket, close: Message) {
    let handshake = async {
        if socket.send(close).await.is_ok() {
            while let Some(Ok(_)) = socket.next().await {}
        }
    };
    let _ = tokio::time::timeout(CLOSE_WAIT, handshake).await;
}
