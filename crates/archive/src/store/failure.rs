//! Turns a store's errors into the archive's. Their text goes into status, so it names no URL.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use object_store::path::Path;
use ptyard_cluster::archive::Error;

use crate::json::cut;

const CAUSE_BYTES: usize = 200;

/// The codes with which S3 servers say that they have no room.
const FULL_CODES: &[&str] = &["QuotaExceeded", "InsufficientStorage", "XMinioStorageFull"];
const NO_BUCKET_CODE: &str = "NoSuchBucket";

/// The parts of a key before those that tell records apart within a workspace.
const WORKSPACE_PARTS: usize = 4;

pub fn damaged(key: &Path, cause: impl Display) -> Error {
    let name: Path = key.parts().skip(WORKSPACE_PARTS).collect();
    Error::Damaged(format!("{name}: {cause}"))
}

/// Whether the store works, and has nothing under the key.
pub fn is_absent(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::NotFound { .. }) && s3_code(&error.to_string()) != Some(NO_BUCKET_CODE)
}

pub fn failure(error: &(dyn std::error::Error + 'static)) -> Error {
    let causes = || std::iter::successors(Some(error), |cause| cause.source());
    let root = causes().last().unwrap_or(error).to_string();

    if let Some(code) = s3_code(&root) {
        let cause = format!("the bucket answers {}", harmless(code));
        return if FULL_CODES.contains(&code) { Error::Full(cause) } else { Error::Unavailable(cause) };
    }

    let mut kinds = causes().filter_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
    if kinds.any(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded)) {
        return Error::Full(harmless(&root));
    }
    Error::Unavailable(format!("its store fails: {}", harmless(&root)))
}

/// `object_store` gives an S3 server's error document only as text.
fn s3_code(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("<Code>")?;
    rest.split_once("</Code>").map(|(code, _)| code)
}

fn harmless(cause: &str) -> String {
    let words: Vec<_> = cause.split_whitespace().filter(|word| !word.contains("://")).collect();

    let mut text = words.join(" ").replace(char::is_control, "");
    cut(&mut text, CAUSE_BYTES);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generic(source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        failure(&object_store::Error::Generic { store: "test", source: source.into() })
    }

    #[test]
    fn a_failure_names_its_cause_and_no_url() {
        let denied = "status 403: <Error><Code>AccessDenied</Code><Resource>https://a/b</Resource></Error>";

        assert_eq!(generic(denied), Error::Unavailable("the bucket answers AccessDenied".into()));
        assert_eq!(generic("<Code>QuotaExceeded</Code>"), Error::Full("the bucket answers QuotaExceeded".into()));
        assert_eq!(generic("GET https://a/b\nfailed"), Error::Unavailable("its store fails: GET failed".into()));
        assert!(matches!(generic(io::Error::from(ErrorKind::StorageFull)), Error::Full(_)));
    }
}
