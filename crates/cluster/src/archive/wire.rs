//! The paths, headers and bodies that the archive's client and server share.
//!
//! Every path follows `/v1/{cluster}`, so that clusters which share a bucket never see or sweep each other's records.
//!
//! ```text
//! GET    /workspaces?after={namespace}/{uid}           a Listing
//! DELETE /workspaces/{namespace}/{uid}                 everything
//! DELETE /workspaces/{namespace}/{uid}/records         everything but a note that says so
//! DELETE /workspaces/{namespace}/{uid}/objects/{uid}   one object's records
//! ANY    /workspaces/{namespace}/{uid}/read/v1/…       a session route, at the path that it has on a sidecar
//! ```
//!
//! The collector's own calls are in the archive's crate.

use serde::{Deserialize, Serialize};

use super::error::Error;
use super::key::{ObjectRef, WorkspaceKey};

pub const WORKSPACES_PATH: &str = "/workspaces";

/// On a read: the Shell's current session, from its status.
pub const CURRENT_SESSION_HEADER: &str = "x-ptyard-current-session";
/// On the answer to a read: it is for the gateway's client, whatever its status. A read that the archive has no
/// records for is answered 204 without it.
pub const ANSWER_HEADER: &str = "x-ptyard-answer";

/// The longest namespace. UIDs and session ids are shorter.
const SEGMENT_BYTES: usize = 63;

/// One page of the archive's workspaces, in order of key.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub workspaces: Vec<StoredWorkspace>,
    pub more: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredWorkspace {
    pub key: WorkspaceKey,
    /// `None` where the record that holds it cannot be read. The workspace can still be deleted.
    pub name: Option<String>,
    /// Whether its records were removed after `archive.retention`, and none has come since.
    pub removed: bool,
    pub objects: Vec<ObjectRef>,
}

/// Checks a namespace, a UID or a session id. What passes is one segment of a path or a key, and needs no escaping.
pub fn segment(text: &str) -> Result<&str, Error> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if !is_plain || !(1..=SEGMENT_BYTES).contains(&text.len()) {
        let rule = format!("a namespace, UID or session id must be 1 to {SEGMENT_BYTES} letters, digits and dashes");
        return Err(Error::Refused(rule));
    }
    Ok(text)
}

/// What the paths of all calls about one workspace start with.
pub fn workspace_path(key: &WorkspaceKey) -> Result<String, Error> {
    Ok(format!("{WORKSPACES_PATH}/{}/{}", segment(&key.namespace)?, segment(&key.uid)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_names_are_segments() {
        for good in ["team-a", "0b0e6f3c-5a0e-4c56-9d0b-1f6f2a8f7c11", &"n".repeat(63)] {
            assert_eq!(segment(good), Ok(good));
        }
        for bad in ["", ".", "..", "a/b", "a%2Fb", "a?b", "a#1", "a\n", "é", &"n".repeat(64)] {
            assert!(segment(bad).is_err(), "for {bad:?}");
        }
    }
}
