//! `If-Match` and `If-None-Match`, with which a client avoids undoing someone else's change.

use cap_std::fs::Metadata;
use ptyard_protocol::ApiError;

use super::metadata;
use super::resolved_path::ResolvedPath;

/// Each is a list of entity tags, or `*` for any file that exists.
#[derive(Default)]
pub struct Preconditions {
    pub if_match: Option<String>,
    pub if_none_match: Option<String>,
}

impl Preconditions {
    /// `current` is what is at the path now, if anything is.
    pub fn check(&self, path: &ResolvedPath, current: Option<&Metadata>) -> Result<(), ApiError> {
        let failed = |problem: &str| Err(ApiError::new(412, "PreconditionFailed", format!("{path} {problem}")));

        let Some(current) = current else {
            return if self.if_match.is_some() { failed("does not exist") } else { Ok(()) };
        };
        let etag = metadata::etag(current);
        if self.if_match.as_ref().is_some_and(|tags| !includes(tags, &etag)) {
            return failed("has changed since it was read");
        }
        if self.if_none_match.as_ref().is_some_and(|tags| includes(tags, &etag)) {
            return failed("already exists");
        }
        Ok(())
    }
}

fn includes(tags: &str, etag: &str) -> bool {
    tags.split(',').map(str::trim).any(|tag| tag == "*" || tag == etag)
}
