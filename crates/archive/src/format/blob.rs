//! Stored bytes, as an index names them.

use ring::digest::SHA256;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub sha256: String,
    pub bytes: u64,
}

impl Blob {
    pub fn of(content: &[u8]) -> Self {
        Self { sha256: digest(content), bytes: content.len() as u64 }
    }

    /// Whether a digest that was taken piece by piece is this blob's.
    pub fn has_digest(&self, digest: ring::digest::Digest) -> bool {
        self.sha256 == hex(digest)
    }
}

/// SHA-256, in hexadecimal.
pub fn digest(content: &[u8]) -> String {
    hex(ring::digest::digest(&SHA256, content))
}

fn hex(digest: ring::digest::Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
