//! The one error type of this crate. Its variants tell a caller whether a call may have taken effect.

use ptyard_protocol::ApiError;

/// The reason of a 404 from a cluster that does not serve the session API. The client gives it.
pub const NO_SESSION_API: &str = "NoSessionApi";
/// The reason of a 404 for a namespace that the operator does not serve. The gateway gives it.
pub const NOT_WATCHED: &str = "NotWatched";

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server answered, with a refusal or a failure.
    #[error(transparent)]
    Api(#[from] ApiError),
    /// There was no answer. A call that was on its way may have taken effect.
    #[error("the connection failed: {0}")]
    Transport(String),
    /// The kubeconfig or the settings are not usable. Nothing was sent.
    #[error("cannot configure the client: {0}")]
    Config(String),
    /// A resource did not reach the state that was waited for.
    #[error("{0}")]
    NotReady(String),
}

impl Error {
    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Api(error) => Some(error.code),
            _ => None,
        }
    }

    /// Whether the same call may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Api(error) => matches!(error.code, 429 | 500..=504),
            Self::Transport(_) => true,
            Self::Config(_) | Self::NotReady(_) => false,
        }
    }

    pub(crate) fn transport(cause: impl Into<tower::BoxError>) -> Self {
        Self::Transport(describe(cause.into().as_ref()))
    }

    pub(crate) fn config(cause: impl std::error::Error) -> Self {
        Self::Config(describe(&cause))
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => ApiError::new(status.code, &status.reason, status.message).into(),
            kube::Error::Service(cause) => Self::transport(cause),
            other => Self::transport(other),
        }
    }
}

/// The outermost error and the innermost, which are the two that say something.
pub(crate) fn describe(error: &dyn std::error::Error) -> String {
    let mut innermost = error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }

    let outer = error.to_string();
    let inner = innermost.to_string();
    if outer.contains(&inner) { outer } else { format!("{outer}: {inner}") }
}
