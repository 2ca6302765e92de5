//! Makes answers, and tells the three ways of having none apart.

use std::future::ready;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use ptyard_cluster::archive::Error;
use ptyard_protocol::ApiError;
use serde::Serialize;

pub const JSON: &str = "application/json";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const BINARY: &str = "application/octet-stream";
pub const EVENTS: &str = "text/event-stream";

pub type Reply = Result<Response, NoAnswer>;

#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    /// The gateway goes on as it would without an archive.
    #[error("it is not in the archive")]
    NotArchived,
    /// For the gateway's client.
    #[error(transparent)]
    Refused(#[from] ApiError),
    #[error(transparent)]
    Failed(#[from] Error),
}

pub fn response(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json(value: &impl Serialize) -> Reply {
    let body = serde_json::to_vec(value).map_err(|error| ApiError::internal(error.to_string()))?;
    Ok(response(JSON, body))
}

pub fn error_response(error: &ApiError) -> Response {
    let mut response = response(JSON, error.to_status());
    *response.status_mut() = StatusCode::from_u16(error.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
}

/// An answer that is sent as it is read. A failure of its first piece is an error with the cause. A later one breaks
/// the connection, so that the client cannot take the answer for whole.
pub async fn streamed(
    content_type: &'static str,
    pieces: impl Stream<Item = Result<Bytes, Error>> + Send + 'static,
) -> Reply {
    let mut pieces = pieces.boxed();
    let Some(first) = pieces.next().await.transpose()? else { return Ok(response(content_type, Body::empty())) };

    let rest = pieces.inspect(|piece| {
        if let Err(error) = piece {
            tracing::warn!(%error, "an answer was cut short");
        }
    });
    Ok(response(content_type, Body::from_stream(stream::once(ready(Ok(first))).chain(rest))))
}

pub fn set_header(response: &mut Response, name: &'static str, value: impl ToString) {
    // Only numbers and checked session ids come here.
    if let Ok(value) = HeaderValue::try_from(value.to_string()) {
        response.headers_mut().insert(name, value);
    }
}
