//! Request bodies, and reading responses. A workspace decides what it sends, so whatever is read into memory is bounded.

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use ptyard_protocol::limits;
use serde::de::DeserializeOwned;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;

use crate::error::{Error, Result};
use crate::sourced::Sourced;

/// The body of a request.
pub type Body = UnsyncBoxBody<Bytes, std::io::Error>;
pub(crate) type Request = http::Request<Body>;
pub(crate) type Response = http::Response<Incoming>;
pub(crate) type Lines = BoxStream<'static, std::result::Result<String, LinesCodecError>>;

/// The largest response, or WebSocket message, that is read into memory.
pub(crate) const MAX_ANSWER: usize = 8 * limits::ACP_MESSAGE;

pub(crate) fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

pub(crate) fn empty() -> Body {
    full(Bytes::new())
}

pub(crate) fn stream(pieces: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static) -> Body {
    StreamBody::new(pieces.map_ok(Frame::data)).boxed_unsync()
}

pub(crate) async fn read_bytes(response: Response) -> Result<Bytes> {
    let collected = Limited::new(response.into_body(), MAX_ANSWER).collect().await.map_err(Error::transport)?;
    Ok(collected.to_bytes())
}

pub(crate) async fn read_json<T: DeserializeOwned>(response: Response) -> Result<T> {
    let bytes = read_bytes(response).await?;
    serde_json::from_slice(&bytes).map_err(|error| Error::Transport(format!("the answer is not valid: {error}")))
}

pub(crate) async fn read_sourced_json<T: DeserializeOwned>(response: Response) -> Result<Sourced<T>> {
    let source = Sourced::from_headers(response.headers());
    Ok(source.with(read_json(response).await?))
}

pub(crate) fn into_sourced_stream(response: Response) -> Sourced<BoxStream<'static, Result<Bytes>>> {
    Sourced::from_headers(response.headers()).with(into_stream(response))
}

pub(crate) fn into_stream(response: Response) -> BoxStream<'static, Result<Bytes>> {
    Box::pin(response.into_body().into_data_stream().map_err(Error::transport))
}

pub(crate) fn into_lines(response: Response, max_length: usize) -> Lines {
    let reader = StreamReader::new(into_stream(response).map_err(std::io::Error::other));
    FramedRead::new(reader, LinesCodec::new_with_max_length(max_length)).boxed()
}

/// Empty if the header is missing or is not text.
pub(crate) fn header_text<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
