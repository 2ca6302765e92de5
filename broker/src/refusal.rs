//! Why a call was not forwarded, and how the caller is told.

use std::error::Error;

use axum::body::Body;
use axum::response::Response;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use hyper::ext::ReasonPhrase;
use ptyard_protocol::broker::{CAUSE_HEADER, REFUSAL_HEADER, refusal_json};
use strum::IntoStaticStr;

/// The word is the call's verdict in the log and in the metrics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Ground {
    Identity,
    /// A rule of the AccessBroker's.
    Denied,
    Budget,
    NotFound,
    Invalid,
    TooLarge,
    Busy,
    Secret,
    Upstream,
}

impl Ground {
    /// Agents retry 429 and 5xx in silence, so what only a person can mend has another status. None is 401, at which
    /// git asks for a password.
    fn status(self) -> StatusCode {
        match self {
            Self::Identity | Self::Denied => StatusCode::FORBIDDEN,
            Self::Budget => StatusCode::PAYMENT_REQUIRED,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::Secret => StatusCode::FAILED_DEPENDENCY,
            Self::Upstream => StatusCode::BAD_GATEWAY,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { ground: self, message: message.into() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub ground: Ground,
    pub message: String,
}

/// The form in which a caller shows a message to its user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// For the providers' SDKs and git-lfs.
    Json,
    Text,
    /// Of a refused CONNECT, programs show the status line at most.
    StatusLine,
}

impl Refusal {
    pub fn unreachable(host: &str, error: &dyn Error) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        let cause = causes.last().unwrap_or(error);
        Ground::Upstream.because(format!("the broker got no answer from {host}: {cause}"))
    }

    pub fn to_response(&self, form: Form) -> Response {
        let status = self.ground.status();
        let word: &'static str = self.ground.into();
        let message = format!("ptyard: {}", self.message);

        let (content_type, body) = match form {
            Form::Json => ("application/json", refusal_json(word, status.as_u16(), &message)),
            Form::Text | Form::StatusLine => ("text/plain; charset=utf-8", format!("{message}\n")),
        };

        let mut response = Response::new(Body::from(body));
        *response.status_mut() = status;
        if form == Form::StatusLine
            && let Ok(phrase) = ReasonPhrase::try_from(message)
        {
            response.extensions_mut().insert(phrase);
        }

        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        headers.insert(REFUSAL_HEADER, HeaderValue::from_static(word));
        match (self.ground, HeaderValue::try_from(&self.message)) {
            (Ground::Budget, Ok(cause)) => headers.insert(CAUSE_HEADER, cause),
            (Ground::Busy, _) => headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
            _ => None,
        };
        response
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::broker::BUDGET_REFUSAL;

    use super::*;

    #[test]
    fn a_spent_budget_is_marked_as_the_sidecar_expects() {
        let response = Ground::Budget.because("it is spent").to_response(Form::Json);

        assert_eq!(response.headers()[REFUSAL_HEADER], BUDGET_REFUSAL);
        assert_eq!(response.headers()[CAUSE_HEADER], "it is spent");
    }

    #[test]
    fn a_message_cannot_end_the_status_line() {
        let response = Ground::Denied.because("a\r\nset-cookie: b").to_response(Form::StatusLine);

        assert!(response.extensions().get::<ReasonPhrase>().is_none());
    }
}
