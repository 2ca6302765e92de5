//! Why a call to the archive failed. Each cause is one line with no URL and no output, so it may go into status.

use ptyard_protocol::ApiError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The archive, or the store behind it, does not answer.
    #[error("the archive is unavailable: {0}")]
    Unavailable(String),
    #[error("the archive is full: {0}")]
    Full(String),
    #[error("the workspace is at its limit in the archive: {0}")]
    OverLimit(String),
    /// The record is left as it is.
    #[error("a record in the archive cannot be read: {0}")]
    Damaged(String),
    /// Another writer, or the sweeper, came first.
    #[error("the archive has changed meanwhile: {0}")]
    Conflict(String),
    #[error("the archive refused the call: {0}")]
    Refused(String),
}

impl Error {
    /// The form in which the archive sends it.
    pub fn into_api_error(self) -> ApiError {
        match self {
            Self::Unavailable(cause) => ApiError::unavailable(cause),
            Self::Full(cause) => ApiError::new(507, "InsufficientStorage", cause),
            Self::OverLimit(cause) => ApiError::too_large(cause),
            Self::Damaged(cause) => ApiError::internal(cause),
            Self::Conflict(cause) => ApiError::conflict(cause),
            Self::Refused(cause) => ApiError::bad_request(cause),
        }
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        match error.code {
            409 => Self::Conflict(error.message),
            413 => Self::OverLimit(error.message),
            500 => Self::Damaged(error.message),
            507 => Self::Full(error.message),
            501.. => Self::Unavailable(error.message),
            _ => Self::Refused(error.message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_error_survives_the_wire() {
        for kind in [Error::Unavailable, Error::Full, Error::OverLimit, Error::Damaged, Error::Conflict, Error::Refused]
        {
            let error = kind("the cause".into());

            assert_eq!(Error::from(error.clone().into_api_error()), error);
        }
    }
}
