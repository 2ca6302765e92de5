//! What names records in the archive. They go by UID, so a new object never gets those of a deleted namesake.

use ptyard_protocol::routes::Kind;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorkspaceKey {
    pub namespace: String,
    pub uid: String,
}

/// A Shell or an AgentSession. Its name is kept so that the sweeper can look it up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectRef {
    pub kind: Kind,
    pub name: String,
    pub uid: String,
}
