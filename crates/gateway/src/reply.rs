//! The responses that the gateway makes itself.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::{ALLOW, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use http::{Method, StatusCode};
use ptyard_protocol::ApiError;
use serde_json::Value;

use crate::session_path::{PathError, list_methods};

/// A success with text that is JSON already.
pub fn json_text(body: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], body.into()).into_response()
}

/// A success. Keys are sorted, so that the bytes do not depend on which features of serde_json a build has.
pub fn json(mut value: Value) -> Response {
    value.sort_all_objects();
    json_text(value.to_string())
}

/// A failure, sent as a Kubernetes `Status`.
#[derive(Debug)]
pub struct ErrorResponse {
    error: ApiError,
    /// For the `Allow` header of a 405.
    allowed_methods: Option<&'static [Method]>,
}

impl From<ApiError> for ErrorResponse {
    fn from(error: ApiError) -> Self {
        Self { error, allowed_methods: None }
    }
}

impl From<PathError> for ErrorResponse {
    fn from(error: PathError) -> Self {
        let allowed_methods = match error {
            PathError::WrongMethod { allowed } => Some(allowed),
            _ => None,
        };
        Self { error: error.into(), allowed_methods }
    }
}

impl IntoResponse for ErrorResponse {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.error.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = json_text(self.error.to_status());
        *response.status_mut() = status;

        // Only a call that was never forwarded is safe for a client library to repeat by itself.
        if status == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if let Some(methods) = self.allowed_methods
            && let Ok(methods) = HeaderValue::try_from(list_methods(methods))
        {
            response.headers_mut().insert(ALLOW, methods);
        }

        response
    }
}
