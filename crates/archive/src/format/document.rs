//! What the `.json` records have in common: one object whose first member is `version`, replaced as a whole.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// It never quotes the record, since it goes into status.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DocumentError {
    #[error("it has format version {0}, and this release reads {VERSION}")]
    UnknownVersion(u32),
    #[error("it is not the JSON that it should be")]
    Malformed,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

pub trait Document: Serialize + DeserializeOwned {
    fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(&Versioned { version: VERSION, value: self }).expect("a record has only text for keys")
    }

    fn decode(bytes: &[u8]) -> Result<Self, DocumentError> {
        let Version { version } = serde_json::from_slice(bytes).map_err(|_| DocumentError::Malformed)?;
        if version != VERSION {
            return Err(DocumentError::UnknownVersion(version));
        }
        serde_json::from_slice(bytes).map_err(|_| DocumentError::Malformed)
    }
}
