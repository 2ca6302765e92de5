//! Errors as Kubernetes `Status` objects, so that kubectl and every client library show them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The reasons that clients act on, beside Kubernetes' own.
pub mod reason {
    pub const SLEEPING: &str = "Sleeping";
    pub const SUSPENDED: &str = "Suspended";
    pub const EXPIRED: &str = "Expired";
    pub const STALLED: &str = "Stalled";
    /// A session's output, or the session itself, went with its pod.
    pub const GONE: &str = "Gone";
    /// The workspace has no pod, and the archive's copy is behind and lacks the record.
    pub const NOT_ARCHIVED: &str = "NotArchived";
    /// The pod is of an earlier release, whose sidecar cannot serve the call.
    pub const RESTART_NEEDED: &str = "RestartNeeded";
}

/// A refused or failed call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApiError {
    /// The HTTP status.
    pub code: u16,
    /// A word for programs to match on.
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
}

/// One constructor for each common pair of a status and a reason.
macro_rules! constructors {
    ($($name:ident: $code:literal $reason:literal,)*) => {$(
        #[doc = concat!($code, ", `", $reason, "`.")]
        pub fn $name(message: impl Into<String>) -> Self {
            Self::new($code, $reason, message)
        }
    )*};
}

impl ApiError {
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self { code, reason: reason.into(), message: message.into() }
    }

    constructors! {
        bad_request: 400 "BadRequest",
        unauthorized: 401 "Unauthorized",
        forbidden: 403 "Forbidden",
        not_found: 404 "NotFound",
        method_not_allowed: 405 "MethodNotAllowed",
        conflict: 409 "Conflict",
        too_large: 413 "RequestEntityTooLarge",
        too_many: 429 "TooManyRequests",
        internal: 500 "InternalError",
        unavailable: 503 "ServiceUnavailable",
    }

    /// Whether the fault is the server's, and may pass, rather than the caller's.
    pub fn is_server_error(&self) -> bool {
        self.code >= 500
    }

    /// Whether it says that the workspace has no pod, and will get none unless someone acts.
    pub fn is_for_lack_of_pod(&self) -> bool {
        [reason::SLEEPING, reason::SUSPENDED, reason::EXPIRED, reason::STALLED].contains(&self.reason.as_str())
    }

    /// The response body.
    pub fn to_status(&self) -> String {
        // In order of key, so that the bytes do not depend on which features of serde_json a build has.
        let status = serde_json::json!({
            "apiVersion": "v1",
            "code": self.code,
            "kind": "Status",
            "message": self.message,
            "metadata": {},
            "reason": self.reason,
            "status": "Failure",
        });
        status.to_string()
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}
