//! What the indexes of checkpoints and of a task have in common: each names whole answers of a sidecar.

use ptyard_protocol::ApiError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::document::Document;

/// What a sidecar answered for one record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    Kept(Blob),
    /// A refusal that is about the record, such as that a patch is too large.
    Refused(ApiError),
}

impl Content {
    /// Whether no later pod could answer otherwise for the same patch. One whose image has no git refuses every patch.
    pub fn is_final(&self) -> bool {
        match self {
            Self::Kept(_) => true,
            Self::Refused(refusal) => refusal.code == 413,
        }
    }

    pub fn blob(&self) -> Option<&Blob> {
        match self {
            Self::Kept(blob) => Some(blob),
            Self::Refused(_) => None,
        }
    }
}

/// The `index.json` of a `ContentFolder`.
pub trait ContentIndex: Document + Default + Clone + PartialEq {
    /// It brings one blob at most.
    type Update: Serialize + DeserializeOwned;

    fn apply(&mut self, update: Self::Update);

    fn blobs(&self) -> impl Iterator<Item = &Blob>;
}
