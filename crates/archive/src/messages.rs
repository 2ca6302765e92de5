//! What the collector and the archive say to each other. The paths follow a workspace's, as the client spells it.
//!
//! | Call | Body | Answer |
//! | --- | --- | --- |
//! | `PUT` on the workspace | [`Registration`] | [`Marks`] |
//! | `PUT marks` | [`Marks`] | |
//! | `PUT logs/{log}` | Text | |
//! | `GET shells/{uid}` | | The ids of its sealed sessions |
//! | `POST shells/{uid}/runs` | [`Runs`] | |
//! | `POST shells/{uid}/sessions/{id}/blobs` | Bytes | A `Blob` |
//! | `POST shells/{uid}/sessions` | A `StoredSession` | |
//! | `GET agentsessions/{uid}` | | Its [`Cursor`] |
//! | `POST agentsessions/{uid}` | An [`Append`] on one line, and then one line for each entry | |
//! | `GET agentsessions/{uid}/checkpoints` | | Its `CheckpointIndex`, or null |
//! | `POST agentsessions/{uid}/checkpoints` | A `CheckpointUpdate` on one line, and then its patch | |
//! | `GET task` | | The `TaskIndex` |
//! | `POST task` | A `TaskUpdate` on one line, and then its content | |

use std::collections::HashMap;

use ptyard_cluster::archive::ObjectRef;
use ptyard_protocol::records::{ConversationRecords, FinishedRun};
use serde::{Deserialize, Serialize};

use crate::format::{Cursor, TurnEvent};

/// The largest blob. A recording is stored in parts, and a screen of 1000×500 fits.
pub const BLOB_BYTES: usize = 4 * 1024 * 1024;
/// The largest body of any call. It fits a page of history that ends in the largest entry, and the largest patch.
pub const BODY_BYTES: usize = 24 * 1024 * 1024;

/// Opens a pull. Only the objects that have been named here can be written to.
#[derive(Debug, Serialize, Deserialize)]
pub struct Registration {
    pub name: String,
    pub objects: Vec<ObjectRef>,
}

/// By an object's UID or a log's name.
pub type Marks = HashMap<String, Mark>;

/// What a sidecar had when all of it was last archived, so that a pull can pass over what has not changed.
///
/// The archive holds these in memory only. Without one, a pull compares against the stored records.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub digest: String,
    /// For a conversation.
    pub cursor: Cursor,
}

/// Adds to a Shell's runs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Runs {
    /// The ids of the sessions that the operator names, oldest first. Only their runs are taken.
    pub sessions: Vec<String>,
    pub finished: Vec<FinishedRun>,
}

/// Adds to a conversation.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Append {
    /// The `seq` that the history must end at now, or another collector has come first.
    pub after: u64,
    pub cursor: Cursor,
    /// What the entries say about turns.
    pub events: Vec<TurnEvent>,
    /// Given once the history has caught up with them.
    pub records: Option<ConversationRecords>,
}
