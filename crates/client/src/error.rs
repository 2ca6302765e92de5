use ptyard_protocol::ApiError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server answered, with a refusal or a failure.
    #[error(transparent)]
    Api(#[from] ApiError),
    /// There was no answer. A call that was on its way may have taken effect.
    #[error("the connection failed: {0}")]
    Transport(String),
    #[error("cannot configure the client: {0}")]
    Config(String),
    /// A resource did not reach the state that was waited for.
    #[error("{0}")]
    NotReady(String),
}

impl Error {
    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        if let Self::Api(error) = self { Some(error.code) } else { None }
    }

    /// Whether the same call may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Transport(_)) || matches!(self.code(), Some(429 | 500..=504))
    }

    pub(crate) fn transport(error: impl Into<tower::BoxError>) -> Self {
        Self::Transport(describe(&*error.into()))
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
    let (text, root) = (error.to_string(), std::iter::successors(error.source(), |cause| cause.source()).last());
    match root.map(ToString::to_string) {
        Some(root) if !text.contains(&root) => format!("{text}: {root}"),
        _ => text,
    }
}
