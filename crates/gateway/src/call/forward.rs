//! Turns a client's request into a sidecar's, and the sidecar's answer into the client's.

use std::sync::Arc;

use axum::BoxError;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::upgrade::{self, OnUpgrade};
use ptyard_protocol::ApiError;

use super::answer_body::AnswerBody;
use super::authorized_call::{AuthorizedCall, Interruption};
use super::delivery::{Delivered, bad_gateway, deliver};
use super::from_archive::ArchiveAnswer;
use super::headers::{self, Handshake};
use super::relay::relay;

/// The client's side of a WebSocket that the sidecar has yet to accept.
struct PendingSocket {
    handshake: Handshake,
    connection: OnUpgrade,
}

pub async fn forward(call: Arc<AuthorizedCall>, mut request: Request) -> Result<Response, ApiError> {
    let socket = if call.path.route().upgrades(request.method()) {
        let handshake = Handshake::parse(request.headers())?;
        Some(PendingSocket { handshake, connection: upgrade::on(&mut request) })
    } else {
        None
    };

    let mut request = sidecar_request(&call, request);
    if let Some(socket) = &socket {
        socket.handshake.write(request.headers_mut());
    }

    // One interruption serves the whole call, so that its rechecks keep their pace when the answer begins.
    let mut interruption = call.interruption();
    let delivered = tokio::select! {
        delivered = deliver(&call, request) => delivered?,
        error = &mut interruption => return Err(error),
    };

    let answer = match delivered {
        Delivered::Sidecar(answer) => answer,
        Delivered::Archive(ArchiveAnswer { response, archived }) => {
            let mut response = pass_on(&call, response, interruption)?;
            archived.write(response.headers_mut());
            return Ok(response);
        }
    };

    match socket {
        Some(socket) if answer.status() == StatusCode::SWITCHING_PROTOCOLS => {
            Ok(accept_socket(&call, socket, answer, interruption))
        }
        _ => pass_on(&call, answer, interruption),
    }
}

/// The request, still with the client's path. The sidecar's depends on the object that is found.
fn sidecar_request(call: &AuthorizedCall, request: Request) -> Request {
    let (head, body) = request.into_parts();

    let received = call.state.metrics.bytes_in();
    let body = body.inspect_frame(move |frame| {
        if let Some(data) = frame.data_ref() {
            received.inc_by(data.len() as u64);
        }
    });

    let mut request = Request::new(Body::new(body));
    *request.method_mut() = head.method;
    *request.uri_mut() = head.uri;
    *request.headers_mut() = headers::for_sidecar(&head.headers, &call.caller.recorded_name(), call.parameters.root);
    request
}

fn accept_socket(
    call: &AuthorizedCall,
    client: PendingSocket,
    answer: http::Response<Incoming>,
    interruption: Interruption,
) -> Response {
    let mut headers = headers::for_client(answer.headers());
    client.handshake.write(&mut headers);

    let sidecar = upgrade::on(answer);
    let metrics = call.state.metrics.clone();
    call.state.tasks.spawn(async move {
        if let Ok((client, sidecar)) = tokio::try_join!(client.connection, sidecar) {
            relay(client, sidecar, interruption, metrics).await;
        }
    });

    (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
}

fn pass_on(
    call: &AuthorizedCall,
    answer: http::Response<impl HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + Unpin + 'static>,
    interruption: Interruption,
) -> Result<Response, ApiError> {
    let status = answer.status();
    if status.is_informational() || status.is_redirection() || status == StatusCode::UNAUTHORIZED {
        return Err(bad_gateway(format!("the sidecar answered {status}, which no route does")));
    }

    let mut headers = headers::for_client(answer.headers());
    headers.insert(CONTENT_TYPE, headers::safe_content_type(answer.headers()));

    let body = AnswerBody::new(answer.into_body(), interruption, call.state.metrics.bytes_out());
    Ok((status, headers, Body::new(body)).into_response())
}
