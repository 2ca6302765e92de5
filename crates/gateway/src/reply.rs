//! Bodies, and the responses that the gateway makes itself.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ALLOW, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Frame, Incoming, SizeHint};
use ptyard_protocol::ApiError;

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub type Body = UnsyncBoxBody<Bytes, BoxError>;
pub type Request = http::Request<Body>;
pub type Response = http::Response<Body>;

/// How long the unread rest of a refused request is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(BoxError::from).boxed_unsync()
}

pub fn json(code: u16, body: impl ToString) -> Response {
    let mut response = Response::new(full(body.to_string()));
    *response.status_mut() = code.try_into().unwrap_or(http::StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub fn failure(error: &ApiError) -> Response {
    let mut response = json(error.code, error.to_status());
    // Only a call that was never forwarded is safe for a client library to repeat by itself.
    if error.code == 429 {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    let allowed = error.message.strip_prefix(crate::route::TAKES).and_then(|methods| methods.try_into().ok());
    response.headers_mut().extend(allowed.map(|methods: HeaderValue| (ALLOW, methods)));
    response
}

/// A request body that is read on for a while after it is dropped. Closing a socket with unread data resets it,
/// and the client would see that in place of the error.
pub struct Lingering(pub Option<Incoming>);

impl hyper::body::Body for Lingering {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        self.0.as_mut().map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(context).map_err(BoxError::from))
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map(Incoming::size_hint).unwrap_or_default()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        let unread = self.0.take().filter(|body| !hyper::body::Body::is_end_stream(body));
        if let (Some(mut body), Ok(runtime)) = (unread, tokio::runtime::Handle::try_current()) {
            runtime.spawn(tokio::time::timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
        }
    }
}
