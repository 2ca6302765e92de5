//! `/live`: resource changes on one WebSocket. Three watches over HTTP would take half of a browser's connections.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use futures::stream::BoxStream;
use futures::{SinkExt, StreamExt};
use http::header::{HeaderValue, SEC_WEBSOCKET_PROTOCOL};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use ptyard_client::Change;
use ptyard_protocol::ApiError;
use ptyard_protocol::attach::SUBPROTOCOL;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::console::Console;
use super::error::HttpError;

/// The page has nothing to say on this socket.
const LARGEST_MESSAGE: usize = 1024;

pub async fn upgrade(State(console): State<Arc<Console>>, request: Request) -> Result<Response, HttpError> {
    let mut response = create_response_with_body(&request, Body::empty)
        .map_err(|error| ApiError::bad_request(format!("this route needs a WebSocket upgrade: {error}")))?;
    if request.headers().contains_key(SEC_WEBSOCKET_PROTOCOL) {
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL));
    }

    let changes = console.client.watch(None, console.scope.is_all())?;
    tokio::spawn(send_changes(hyper::upgrade::on(request), changes));
    Ok(response)
}

async fn send_changes(upgrade: OnUpgrade, changes: BoxStream<'static, Change>) {
    let Ok(connection) = upgrade.await else { return };
    let config =
        WebSocketConfig::default().max_message_size(Some(LARGEST_MESSAGE)).max_frame_size(Some(LARGEST_MESSAGE));
    let socket = WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Server, Some(config)).await;
    let (mut sink, mut incoming) = socket.split();

    let mut frames = changes.map(|change| Ok(Message::text(serde_json::to_string(&change).unwrap_or_default())));

    // Reading answers pings, and notices that the page has gone while nothing changes.
    let page_has_gone = async { while let Some(Ok(_)) = incoming.next().await {} };

    tokio::select! {
        _ = sink.send_all(&mut frames) => {}
        () = page_has_gone => {}
    }
}
