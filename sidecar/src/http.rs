//! Reading requests and making responses, for the routes of every part of the sidecar.
//!
//! The types are axum's. Its extractors are not used for bodies and queries, because every refusal must be an
//! [`ApiError`] with the released wording.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use axum::body::Body;
pub use axum::extract::Request;
pub use axum::response::Response;
use bytes::Bytes;
use futures::Stream;
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use percent_encoding::percent_decode_str;
use ptyard_protocol::validation::{FieldValidation, ValidationQuery};
use ptyard_protocol::{ApiError, header, limits, warning};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What a route answers. The router turns an error into a Kubernetes `Status`.
pub type Reply = Result<Response, ApiError>;

pub const JSON: &str = "application/json";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const BINARY: &str = "application/octet-stream";
pub const EVENTS: &str = "text/event-stream";

/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);
/// Some Windows tools put this before the JSON that they send.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn full(bytes: impl Into<Bytes>) -> Body {
    Body::from(bytes.into())
}

/// A body that is sent as it is made. An error breaks the connection, so that the client cannot take it for whole.
pub fn stream(pieces: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
    Body::from_stream(pieces)
}

pub fn response(content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json(value: &impl Serialize) -> Reply {
    let body = serde_json::to_vec(value).map_err(|error| ApiError::internal(error.to_string()))?;
    Ok(response(JSON, full(body)))
}

pub fn failure(error: &ApiError) -> Response {
    let mut response = response(JSON, full(error.to_status()));
    *response.status_mut() = StatusCode::from_u16(error.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
}

pub fn with_headers(mut response: Response, headers: impl IntoIterator<Item = (&'static str, String)>) -> Reply {
    for (name, value) in headers {
        let Ok(value) = HeaderValue::try_from(value) else {
            return Err(ApiError::internal(format!("the {name} header would be invalid")));
        };
        response.headers_mut().insert(HeaderName::from_static(name), value);
    }
    Ok(response)
}

pub fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

/// Who the gateway says is calling.
pub fn user(request: &Request) -> String {
    let encoded = header(request, header::USER).unwrap_or("unknown");
    percent_decode_str(encoded).decode_utf8_lossy().into()
}

pub fn query<T: DeserializeOwned>(request: &Request) -> Result<T, ApiError> {
    let query = request.uri().query().unwrap_or_default();
    serde_urlencoded::from_str(query).map_err(|error| ApiError::bad_request(format!("the query is invalid: {error}")))
}

/// What the call wants done about unknown fields. The gateway has refused a value that is not known.
pub fn validation(request: &Request) -> FieldValidation {
    query::<ValidationQuery>(request).unwrap_or_default().field_validation
}

/// Travels with a request, so that [`body`] can check its fields, and the answer can carry the warning.
#[derive(Clone)]
pub struct FieldCheck {
    known: &'static [&'static str],
    warning: Arc<OnceLock<String>>,
}

impl FieldCheck {
    pub fn install(request: &mut Request, known: &'static [&'static str]) -> Self {
        let check = Self { known, warning: Arc::default() };
        request.extensions_mut().insert(check.clone());
        check
    }

    pub fn warn(&self, response: &mut Response) {
        if let Some(text) = self.warning.get() {
            warning::append(response.headers_mut(), text);
        }
    }
}

/// The JSON body. An empty one counts as `{}`.
pub async fn body<T: DeserializeOwned>(request: Request) -> Result<T, ApiError> {
    let validation = validation(&request);
    let check = request.extensions().get::<FieldCheck>().cloned();
    let bytes = read_limited(request.into_body()).await?;
    let json = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
    let json = if json.is_empty() { b"{}" } else { json };

    if let Some(check) = check
        && let Some(text) = validation.check_object(json, check.known)?
    {
        check.warning.get_or_init(|| text);
    }
    serde_json::from_slice(json).map_err(|error| ApiError::bad_request(format!("the request body is invalid: {error}")))
}

async fn read_limited(mut body: Body) -> Result<Bytes, ApiError> {
    let error = match Limited::new(&mut body, limits::JSON_BODY).collect().await {
        Ok(collected) => return Ok(collected.to_bytes()),
        Err(error) => error,
    };

    discard(body);
    if error.is::<LengthLimitError>() {
        return Err(ApiError::too_large(format!("the request body is larger than {} bytes", limits::JSON_BODY)));
    }
    Err(ApiError::bad_request(format!("cannot read the request body: {error}")))
}

/// Reads on for a while. Closing a socket with unread data resets it, and the gateway would see that in place of the
/// error that it was sent.
pub fn discard(mut body: Body) {
    let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(tokio::time::timeout(LINGER, drain));
}

/// A request's field that is given in milliseconds.
pub fn duration(name: &str, given: Option<u64>, default: Duration, limit: Duration) -> Result<Duration, ApiError> {
    let duration = given.map_or(default, Duration::from_millis);
    if duration > limit {
        return Err(ApiError::bad_request(format!("{name} must be at most {}", limit.as_millis())));
    }
    Ok(duration)
}

/// Checks the `id` of a run or a prompt.
pub fn check_id(id: Option<&str>) -> Result<(), ApiError> {
    let Some(id) = id else { return Ok(()) };
    if id.is_empty() || id.len() > limits::ID || id.contains(char::is_control) {
        return Err(ApiError::bad_request(format!("id must be 1 to {} bytes, with no control characters", limits::ID)));
    }
    Ok(())
}
