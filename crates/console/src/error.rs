//! A refusal as the page expects it: a Kubernetes `Status`, like those that come from the cluster.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use ptyard_protocol::ApiError;

pub struct HttpError(ApiError);

impl From<ApiError> for HttpError {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl From<ptyard_client::Error> for HttpError {
    fn from(error: ptyard_client::Error) -> Self {
        match error {
            ptyard_client::Error::Api(refusal) => Self(refusal),
            other => Self(ApiError::new(502, "BadGateway", other.to_string())),
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.code).unwrap_or(StatusCode::BAD_GATEWAY);
        (status, [(CONTENT_TYPE, "application/json")], self.0.to_status()).into_response()
    }
}
