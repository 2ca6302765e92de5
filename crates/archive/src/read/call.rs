//! One session call, which the gateway has authorized. Its refusals have a sidecar's wording.

use bytes::Bytes;
use http::HeaderMap;
use ptyard_cluster::archive::wire::CURRENT_SESSION_HEADER;
use ptyard_protocol::routes::Kind;
use ptyard_protocol::{ApiError, limits};
use serde::de::DeserializeOwned;

use super::admission::Place;
use super::reply::NoAnswer;
use crate::format::{ConversationIndex, ObjectFolder, ShellIndex, WorkspaceFolder};
use crate::store::Store;

/// Some Windows tools put this before the JSON that they send.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Call {
    pub store: Store,
    pub workspace: WorkspaceFolder,
    /// Of the object that the route belongs to.
    pub uid: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub place: Place,
}

/// An object's folder, with its index.
pub struct Records<T> {
    pub folder: ObjectFolder,
    pub index: T,
}

impl Call {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The session that the Shell's status names. The archive's latest may be an older one.
    pub(super) fn current_session(&self) -> Option<&str> {
        self.header(CURRENT_SESSION_HEADER)
    }

    pub(super) fn query<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        serde_urlencoded::from_str(&self.query)
            .map_err(|error| ApiError::bad_request(format!("the query is invalid: {error}")))
    }

    /// An empty body counts as `{}`.
    pub(super) fn body<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        let json = self.body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.body);
        let json = if json.is_empty() { b"{}" } else { json };

        serde_json::from_slice(json)
            .map_err(|error| ApiError::bad_request(format!("the request body is invalid: {error}")))
    }

    pub(super) async fn shell(&self) -> Result<Records<ShellIndex>, NoAnswer> {
        let folder = self.workspace.object(Kind::Shell, &self.uid)?;
        let index = self.store.document(&folder.index()).await?.ok_or(NoAnswer::NotArchived)?;
        Ok(Records { folder, index })
    }

    pub(super) async fn conversation(&self) -> Result<Records<ConversationIndex>, NoAnswer> {
        let folder = self.workspace.object(Kind::AgentSession, &self.uid)?;
        let index = self.store.document(&folder.index()).await?.ok_or(NoAnswer::NotArchived)?;
        Ok(Records { folder, index })
    }
}

/// The archive never waits, but refuses what a sidecar would.
pub fn check_timeout(timeout_ms: Option<u64>) -> Result<(), ApiError> {
    let limit = limits::TIMEOUT.as_millis();
    if timeout_ms.is_some_and(|timeout| u128::from(timeout) > limit) {
        return Err(ApiError::bad_request(format!("timeoutMs must be at most {limit}")));
    }
    Ok(())
}
