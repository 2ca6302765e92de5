//! Writes a conversation's checkpoints or a task's records, one answer of a sidecar at a time.
//!
//! Its content comes first, then the index, and last goes what the index no longer names.

use std::collections::HashSet;

use bytes::Bytes;
use ptyard_cluster::archive::Error;

use super::workspace::Workspace;
use crate::format::{
    Blob, CheckpointIndex, CheckpointUpdate, ContentFolder, ContentIndex, ObjectFolder, TaskIndex, TaskUpdate,
};

pub async fn checkpoints(workspace: &Workspace, conversation: &ObjectFolder) -> Result<Option<CheckpointIndex>, Error> {
    workspace.store.document(&conversation.checkpoints().index()).await
}

pub async fn task(workspace: &Workspace) -> Result<TaskIndex, Error> {
    Ok(workspace.store.document(&workspace.folder.task().index()).await?.unwrap_or_default())
}

pub async fn update_checkpoints(
    workspace: &Workspace,
    conversation: &ObjectFolder,
    update: CheckpointUpdate,
    content: Bytes,
) -> Result<(), Error> {
    let _lock = workspace.lock_object(conversation).await?;
    apply::<CheckpointIndex>(workspace, &conversation.checkpoints(), update, content).await
}

pub async fn update_task(workspace: &Workspace, update: TaskUpdate, content: Bytes) -> Result<(), Error> {
    let _lock = workspace.lock_own("task").await?;
    apply::<TaskIndex>(workspace, &workspace.folder.task(), update, content).await
}

async fn apply<T: ContentIndex>(
    workspace: &Workspace,
    folder: &ContentFolder,
    update: T::Update,
    content: Bytes,
) -> Result<(), Error> {
    let store = &workspace.store;
    let stored: Option<T> = store.document(&folder.index()).await?;
    let mut index = stored.clone().unwrap_or_default();
    index.apply(update);
    if stored.as_ref() == Some(&index) {
        return Ok(());
    }

    let known: HashSet<&str> = stored.iter().flat_map(T::blobs).map(|blob| blob.sha256.as_str()).collect();
    let added = index.blobs().find(|blob| !known.contains(blob.sha256.as_str())).cloned();
    if let Some(blob) = added {
        if blob != Blob::of(&content) {
            return Err(Error::Refused("the content does not match its checksum".into()));
        }
        workspace.put(&folder.blob(&blob)?, content).await?;
    }
    workspace.put(&folder.index(), index.encode().into()).await?;

    let mut named = HashSet::from([folder.index()]);
    for blob in index.blobs() {
        named.insert(folder.blob(blob)?);
    }
    let mut unused = store.list(folder.path()).await?;
    unused.retain(|object| !named.contains(&object.location));
    store.delete(unused).await
}
