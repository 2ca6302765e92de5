//! Why a request failed, in the terms that decide what to do next.

use std::sync::Arc;

use kube::core::Status;
use kube::core::response::reason;
use ptyard_cluster::{describe, explain};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The object changed since it was read. Its watch event brings another reconcile.
    #[error("the object has changed")]
    Stale,
    /// The API server will give the same answer until someone changes something.
    #[error("{message}")]
    Refused { refusal: Refusal, message: String },
    /// It may work next time, and it may have worked this time. A webhook that is down ends up here.
    #[error("{}", explain(.0))]
    Failed(#[source] Arc<kube::Error>),
    #[error("the API server did not answer in time")]
    TimedOut,
    /// The request could not be put together.
    #[error("{}", describe(&**.0))]
    Internal(#[source] Arc<dyn std::error::Error + Send + Sync>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Quota,
    Forbidden,
    Invalid,
}

impl Refusal {
    fn of(status: &Status) -> Option<Self> {
        match status.code {
            // Kubernetes marks a quota's refusal in no other way than by these words.
            403 if status.message.contains("exceeded quota") => Some(Self::Quota),
            403 | 404 | 409 => Some(Self::Forbidden),
            400 | 413 | 422 => Some(Self::Invalid),
            _ => None,
        }
    }
}

impl Error {
    pub fn internal(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Internal(Arc::new(source))
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        if let kube::Error::Api(status) = &error {
            // By the reason and not the code, which an admission webhook may choose for its refusal.
            if [reason::CONFLICT, reason::ALREADY_EXISTS, reason::NOT_FOUND].contains(&status.reason.as_str()) {
                return Self::Stale;
            }
            if let Some(refusal) = Refusal::of(status) {
                return Self::Refused { refusal, message: status.message.clone() };
            }
        }
        Self::Failed(Arc::new(error))
    }
}
