//! What the `.json` files have in common: one versioned object, replaced as a whole.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::atomic;
use crate::error::Error;
use crate::version::{self, VERSION, Versioned};

/// A record that is stored as one JSON file, in the folder of what it describes.
pub trait Document: Serialize + DeserializeOwned {
    const FILE_NAME: &'static str;

    /// Where the file is.
    fn path(folder: &Path) -> PathBuf {
        folder.join(Self::FILE_NAME)
    }

    /// The file's content.
    fn encode(&self) -> Result<Vec<u8>, Error> {
        Ok(serde_json::to_vec(&Versioned { version: VERSION, value: self })?)
    }

    /// Reads a file's content. The version is checked first, so that a newer format is not reported as a damaged one.
    fn decode(bytes: &[u8]) -> Result<Self, Error> {
        version::check(bytes)?;
        let object: Versioned<Self> = serde_json::from_slice(bytes)?;
        Ok(object.value)
    }

    fn load(folder: &Path) -> Result<Self, Error> {
        Self::decode(&fs::read(Self::path(folder))?)
    }

    /// Replaces the file atomically, and returns once it is on disk.
    fn save(&self, folder: &Path) -> Result<(), Error> {
        Ok(atomic::replace(&Self::path(folder), &self.encode()?)?)
    }
}
