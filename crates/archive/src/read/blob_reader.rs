//! Reads a blob that may be too large to hold.

use bytes::Bytes;
use object_store::path::Path;
use ptyard_cluster::archive::Error;
use ring::digest::{Context, SHA256};

use crate::format::Blob;
use crate::store::{Store, damaged};

const PIECE_BYTES: u64 = 1024 * 1024;

pub struct BlobReader {
    store: Store,
    key: Path,
    blob: Blob,
    offset: u64,
    digest: Context,
}

impl BlobReader {
    pub fn new(store: Store, key: Path, blob: Blob) -> Self {
        Self { store, key, blob, offset: 0, digest: Context::new(&SHA256) }
    }

    pub fn has_ended(&self) -> bool {
        self.offset == self.blob.bytes
    }

    /// The last piece comes only if the whole matches its checksum.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        if self.has_ended() {
            return Ok(None);
        }

        let end = self.blob.bytes.min(self.offset + PIECE_BYTES);
        let piece = self.store.range(&self.key, self.offset..end).await?;
        self.digest.update(&piece);
        self.offset = end;

        if self.has_ended() && !self.blob.has_digest(self.digest.clone().finish()) {
            return Err(damaged(&self.key, "it does not match its checksum"));
        }
        Ok(Some(piece))
    }
}
