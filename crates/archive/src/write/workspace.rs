//! The one writer of a workspace's folder.
//!
//! Objects are written side by side, each under its own lock. Registering and deleting exclude them all, so nothing is
//! ever written that the manifest does not lead the sweeper to.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use object_store::ObjectMeta;
use object_store::path::Path;
use ptyard_cluster::archive::Error;
use ptyard_protocol::routes::Kind;
use tokio::sync::{Mutex, OwnedMutexGuard, RwLock, RwLockReadGuard};

use crate::format::{Document, Log, LogKind, Manifest, ObjectFolder, WorkspaceFolder};
use crate::messages::{Marks, Registration};
use crate::shared::Shared;
use crate::store::Store;

pub struct Workspace {
    pub store: Store,
    pub folder: WorkspaceFolder,
    /// The most bytes in the folder.
    limit: u64,
    /// It holds the manifest from a registration until the next deletion, so that writes need not read it.
    structure: RwLock<Option<Manifest>>,
    objects: Shared<String, Mutex<()>>,
    /// At least the bytes in the folder, since replacing and deleting subtract nothing. `None` until it is counted.
    estimate: Mutex<Option<u64>>,
    /// The bytes of the writes under way, which a count may miss.
    writing: AtomicU64,
    marks: parking_lot::Mutex<Marks>,
}

/// The right to write one object's records.
pub struct ObjectLock<'a> {
    structure: RwLockReadGuard<'a, Option<Manifest>>,
    _object: OwnedMutexGuard<()>,
}

/// Adding.
impl Workspace {
    pub fn new(store: Store, folder: WorkspaceFolder, limit: u64) -> Self {
        Self {
            store,
            folder,
            limit,
            structure: RwLock::default(),
            objects: Shared::default(),
            estimate: Mutex::default(),
            writing: AtomicU64::default(),
            marks: parking_lot::Mutex::default(),
        }
    }

    pub async fn register(&self, registration: Registration) -> Result<Marks, Error> {
        for object in &registration.objects {
            self.folder.object(object.kind, &object.uid)?;
        }
        let mut structure = self.structure.write().await;
        *structure = None;

        let stored = self.manifest().await?;
        if stored.is_none() {
            self.marks.lock().clear();
        }

        let mut manifest = stored.clone().unwrap_or_default();
        manifest.register(registration.name, registration.objects)?;
        if stored.as_ref() != Some(&manifest) {
            self.save_manifest(&manifest).await?;
        }

        *structure = Some(manifest);
        Ok(self.marks.lock().clone())
    }

    pub async fn mark(&self, mut marks: Marks) -> Result<(), Error> {
        let structure = self.structure.read().await;
        let manifest = self.open_manifest(&structure).await?;

        let is_log = |name: &str| LogKind::ALL.iter().any(|kind| kind.name() == name);
        marks.retain(|name, _| is_log(name) || manifest.object(name).is_some());
        self.marks.lock().extend(marks);
        Ok(())
    }

    pub async fn merge_log(&self, kind: LogKind, text: &str) -> Result<(), Error> {
        let _lock = self.lock_own(kind.name()).await?;

        let key = self.folder.log(kind);
        let stored: Option<Log> = self.store.document(&key).await?;
        let mut log = stored.clone().unwrap_or_default();
        log.merge(text);

        if stored.as_ref() == Some(&log) {
            return Ok(());
        }
        self.put(&key, log.encode().into()).await
    }

    /// For a record of the workspace itself, by a name that is no object's UID.
    pub(super) async fn lock_own(&self, name: &str) -> Result<ObjectLock<'_>, Error> {
        let lock = self.lock(name).await;
        self.open_manifest(&lock.structure).await?;
        Ok(lock)
    }

    pub(super) async fn lock_object(&self, object: &ObjectFolder) -> Result<ObjectLock<'_>, Error> {
        let lock = self.lock(&object.uid).await;

        let manifest = self.open_manifest(&lock.structure).await?;
        if manifest.object(&object.uid).is_none_or(|registered| registered.kind != object.kind) {
            return Err(Error::Conflict(format!("the records of this {} have been deleted", object.kind.name())));
        }
        Ok(lock)
    }

    /// Writes, if that keeps the workspace within its limit.
    pub(super) async fn put(&self, key: &Path, content: Bytes) -> Result<(), Error> {
        let bytes = content.len() as u64;
        self.reserve(bytes).await?;

        let result = self.store.put(key, content).await;
        self.writing.fetch_sub(bytes, Ordering::Relaxed);
        result
    }

    async fn reserve(&self, bytes: u64) -> Result<(), Error> {
        let mut estimate = self.estimate.lock().await;

        let used = match *estimate {
            Some(used) if used + bytes <= self.limit => used,
            _ => {
                let writing = self.writing.load(Ordering::Relaxed);
                let stored = self.store.list(self.folder.path()).await?;
                writing + stored.iter().map(|object| object.size).sum::<u64>()
            }
        };
        if used + bytes > self.limit {
            return Err(Error::OverLimit(format!("it may store {} bytes", self.limit)));
        }

        *estimate = Some(used + bytes);
        self.writing.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }

    async fn lock(&self, name: &str) -> ObjectLock<'_> {
        let structure = self.structure.read().await;
        let object = self.objects.get(name.into(), Mutex::default).lock_owned().await;
        ObjectLock { structure, _object: object }
    }

    async fn manifest(&self) -> Result<Option<Manifest>, Error> {
        self.store.document(&self.folder.manifest()).await
    }

    /// The manifest, unless the sweeper has come since the pull registered.
    async fn open_manifest<'a>(&self, held: &'a Option<Manifest>) -> Result<Cow<'a, Manifest>, Error> {
        if let Some(manifest) = held {
            return Ok(Cow::Borrowed(manifest));
        }

        match self.manifest().await? {
            Some(manifest) if !manifest.removed => Ok(Cow::Owned(manifest)),
            _ => Err(Error::Conflict("the records of this workspace have been deleted".into())),
        }
    }

    async fn save_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        self.store.put(&self.folder.manifest(), manifest.encode().into()).await
    }
}

/// Deleting. The manifest changes last, so that the sweeper comes back to what a crash has left, and so that a full
/// disk has room by then.
impl Workspace {
    pub async fn delete(&self) -> Result<(), Error> {
        let mut structure = self.structure.write().await;
        *structure = None;
        self.marks.lock().clear();

        self.delete_records(self.folder.path()).await?;
        self.store.delete(self.store.list(self.folder.path()).await?).await?;
        self.store.remove_remains(self.folder.path()).await
    }

    /// Leaves only a manifest that says that the records were removed.
    pub async fn remove_records(&self) -> Result<(), Error> {
        let mut structure = self.structure.write().await;
        *structure = None;
        self.marks.lock().clear();

        self.delete_records(self.folder.path()).await?;
        for name in self.store.folders(self.folder.path()).await? {
            self.store.remove_remains(&self.folder.path().clone().join(name)).await?;
        }

        let Some(Manifest { name, .. }) = self.manifest().await? else { return Ok(()) };
        self.save_manifest(&Manifest { name, removed: true, objects: Vec::new() }).await
    }

    pub async fn delete_object(&self, uid: &str) -> Result<(), Error> {
        let mut structure = self.structure.write().await;
        *structure = None;
        self.marks.lock().remove(uid);

        for kind in [Kind::Shell, Kind::AgentSession] {
            let object = self.folder.object(kind, uid)?;
            self.delete_records(object.path()).await?;
            self.store.remove_remains(object.path()).await?;
        }

        let Some(mut manifest) = self.manifest().await? else { return Ok(()) };
        if manifest.object(uid).is_none() {
            return Ok(());
        }
        manifest.objects.retain(|object| object.uid != uid);

        match self.save_manifest(&manifest).await {
            // The records are gone. The object stays listed until a later sweep finds room.
            Err(Error::Full(_)) => Ok(()),
            other => other,
        }
    }

    /// Deletes all in a folder but the manifest: first the indexes, and then the content that they name.
    async fn delete_records(&self, folder: &Path) -> Result<(), Error> {
        let manifest = self.folder.manifest();
        let mut objects = self.store.list(folder).await?;
        objects.retain(|object| object.location != manifest);

        let is_index = |object: &ObjectMeta| object.location.extension() == Some("json");
        let (indexes, content) = objects.into_iter().partition(is_index);
        self.store.delete(indexes).await?;
        self.store.delete(content).await
    }
}
