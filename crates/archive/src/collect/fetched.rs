//! One whole answer of a sidecar, to be stored as it is: a patch, or a record of a task.

use bytes::Bytes;
use http::StatusCode;
use http::header::ETAG;
use ptyard_protocol::{ApiError, warning};

use super::error::CollectError;
use super::source::{Download, Resource, Source};
use crate::format::{Blob, Content};
use crate::json::cut;

/// Refusals that are about the record, and not a failure of the sidecar.
const REFUSALS: [StatusCode; 4] =
    [StatusCode::NOT_FOUND, StatusCode::CONFLICT, StatusCode::GONE, StatusCode::PAYLOAD_TOO_LARGE];
const NOTICES: usize = 32;
/// Of a notice, and of a refusal's reason and message.
const TEXT_BYTES: usize = 2048;

pub struct Fetched<'a> {
    pub content: Content,
    /// Empty for a refusal.
    pub bytes: Bytes,
    /// It holds the place of `bytes` in the leader's memory.
    download: Download<'a>,
}

impl<'a> Fetched<'a> {
    pub async fn get(source: &Source<'a>, resource: Resource) -> Result<Self, CollectError> {
        let mut download = source.get_or_refusal(resource, &REFUSALS).await?;
        let bytes = download.bytes().await?;
        if download.status == StatusCode::OK {
            return Ok(Self { content: Content::Kept(Blob::of(&bytes)), bytes, download });
        }

        let mut refusal = ApiError { code: download.status.as_u16(), ..download.parse(&bytes)? };
        cut(&mut refusal.reason, TEXT_BYTES);
        cut(&mut refusal.message, TEXT_BYTES);
        Ok(Self { content: Content::Refused(refusal), bytes: Bytes::new(), download })
    }

    pub fn is_not_found(&self) -> bool {
        self.download.status == StatusCode::NOT_FOUND
    }

    /// Whether it says that it is another patch than the one with this id.
    pub fn is_other_than(&self, diff_id: &str) -> bool {
        self.download.headers.get(ETAG).is_some_and(|tag| *tag != format!("\"{diff_id}\""))
    }

    pub fn notices(&self) -> Vec<String> {
        bounded_notices(warning::texts(&self.download.headers).map(String::from))
    }
}

pub fn bounded_notices(notices: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut kept = Vec::new();
    for mut notice in notices.into_iter().take(NOTICES) {
        cut(&mut notice, TEXT_BYTES);
        kept.push(notice);
    }
    kept
}
