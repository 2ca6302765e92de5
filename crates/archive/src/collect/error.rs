//! Why the archive does not have everything after a pull.

use ptyard_cluster::archive;

/// Its text holds nothing that a sidecar wrote, so it may go into status.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CollectError {
    /// The archive is down or full, the workspace is over its limit, or a stored record is damaged.
    #[error(transparent)]
    Archive(#[from] archive::Error),
    #[error("cannot reach the workspace's sidecar: {0}")]
    SidecarUnreachable(String),
    /// It answered with an error, with nonsense, too much or too slowly.
    #[error("the workspace's sidecar did not hand over a record: {0}")]
    BadAnswer(String),
    /// Nothing failed, and another pull goes on from here.
    #[error("not everything is archived yet: {0}")]
    Unfinished(String),
}
