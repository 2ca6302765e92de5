//! Reads, writes and deletes by key. A write replaces its key atomically, and is durable when it returns.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use ptyard_cluster::archive::Error;
use tokio::time::timeout;

use super::backend::Backend;
use super::failure::{damaged, failure, is_absent};
use crate::format::{Blob, Document};
use crate::metrics::Metrics;
use crate::settings::{Settings, StartError};

/// Below the time for which the gateway waits, so that people hear the cause.
const READ_TIMEOUT: Duration = Duration::from_secs(6);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// No record that is read whole is as large.
const RECORD_BYTES: u64 = 24 * 1024 * 1024;

#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    folder: Option<PathBuf>,
    metrics: Metrics,
}

/// Reading.
impl Store {
    pub fn open(settings: &Settings, metrics: Metrics) -> Result<Self, StartError> {
        let Backend { objects, folder } = Backend::open(settings)?;
        Ok(Self { objects, folder, metrics })
    }

    /// `None` only if there is no such record.
    pub async fn document<T: Document>(&self, key: &Path) -> Result<Option<T>, Error> {
        let Some(bytes) = self.get(key).await? else { return Ok(None) };
        T::decode(&bytes).map(Some).map_err(|error| damaged(key, error))
    }

    /// The bytes that an index names, checked. The key may hold more, from a write that the index never learned of.
    pub async fn blob(&self, key: &Path, blob: &Blob) -> Result<Bytes, Error> {
        let content = if blob.bytes == 0 { Bytes::new() } else { self.range(key, 0..blob.bytes).await? };

        if Blob::of(&content) != *blob {
            return Err(damaged(key, "it does not match its checksum"));
        }
        Ok(content)
    }

    /// A part of what an index names.
    pub async fn range(&self, key: &Path, range: Range<u64>) -> Result<Bytes, Error> {
        if range.end - range.start > RECORD_BYTES {
            return Err(damaged(key, "it is too large"));
        }

        match within(READ_TIMEOUT, self.objects.get_range(key, range.clone())).await? {
            Ok(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes),
            Ok(_) => Err(damaged(key, "it is cut short")),
            Err(error) if is_absent(&error) => Err(damaged(key, "it is gone")),
            // Stores refuse a range that starts beyond the end, each in its own way.
            Err(error) => match within(READ_TIMEOUT, self.objects.head(key)).await {
                Ok(Ok(object)) if object.size < range.end => Err(damaged(key, "it is cut short")),
                _ => Err(failure(&error)),
            },
        }
    }

    async fn get(&self, key: &Path) -> Result<Option<Bytes>, Error> {
        let found = match within(READ_TIMEOUT, self.objects.get(key)).await? {
            Ok(found) => found,
            Err(error) if is_absent(&error) => return Ok(None),
            Err(error) => return Err(failure(&error)),
        };
        if found.meta.size > RECORD_BYTES {
            return Err(damaged(key, "it is too large"));
        }

        within(READ_TIMEOUT, found.bytes()).await?.map(Some).map_err(|error| failure(&error))
    }

    /// Everything below a folder.
    pub async fn list(&self, folder: &Path) -> Result<Vec<ObjectMeta>, Error> {
        let listing = self.objects.list(Some(folder)).try_collect();
        within(LIST_TIMEOUT, listing).await?.map_err(|error| failure(&error))
    }

    /// The names of the folders in a folder, sorted.
    pub async fn folders(&self, folder: &Path) -> Result<Vec<String>, Error> {
        let listing = within(LIST_TIMEOUT, self.objects.list_with_delimiter(Some(folder))).await?;
        let listing = listing.map_err(|error| failure(&error))?;

        let mut names: Vec<_> = listing.common_prefixes.iter().filter_map(Path::filename).map(str::to_owned).collect();
        names.sort();
        Ok(names)
    }
}

/// Writing. These have no timeout of their own: a write that was given up could land after a newer one.
impl Store {
    pub async fn put(&self, key: &Path, content: Bytes) -> Result<(), Error> {
        let bytes = content.len() as u64;
        self.objects.put(key, content.into()).await.map_err(|error| failure(&error))?;

        self.metrics.written_bytes.inc_by(bytes);
        Ok(())
    }

    /// It needs no free space.
    pub async fn delete(&self, objects: Vec<ObjectMeta>) -> Result<(), Error> {
        let bytes = objects.iter().map(|object| object.size).sum();
        let keys = stream::iter(objects).map(|object| Ok(object.location)).boxed();

        let mut results = self.objects.delete_stream(keys);
        while let Some(result) = results.next().await {
            match result {
                Err(error) if !is_absent(&error) => return Err(failure(&error)),
                _ => {}
            }
        }

        self.metrics.deleted_bytes.inc_by(bytes);
        Ok(())
    }

    /// Removes the directories that deletions have emptied, and with them the drafts of writes that a crash cut
    /// short, which `object_store` neither lists nor deletes. A bucket has neither.
    pub async fn remove_remains(&self, folder: &Path) -> Result<(), Error> {
        let Some(root) = &self.folder else { return Ok(()) };
        let directory = root.join(folder.as_ref());

        match tokio::fs::remove_dir_all(directory).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(failure(&error)),
            _ => Ok(()),
        }
    }
}

async fn within<T>(limit: Duration, call: impl Future<Output = T>) -> Result<T, Error> {
    let silent = |_| Error::Unavailable(format!("its store did not answer within {} s", limit.as_secs()));
    timeout(limit, call).await.map_err(silent)
}
