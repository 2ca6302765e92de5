//! Writes a Shell's records. A session's blobs come first, and count once the session has been put in the index.
//!
//! Blobs are named for their content. So two collectors, or one that tries again, write the same keys.

use std::collections::HashSet;

use bytes::Bytes;
use ptyard_cluster::archive::Error;

use super::workspace::Workspace;
use crate::format::{Blob, Document, ObjectFolder, ShellIndex, StoredSession};
use crate::messages::Runs;

pub async fn sealed_sessions(workspace: &Workspace, shell: &ObjectFolder) -> Result<Vec<String>, Error> {
    let index = load(workspace, shell).await?;
    Ok(index.sessions.iter().filter(|session| session.sealed).map(|session| session.id().to_owned()).collect())
}

pub async fn put_blob(
    workspace: &Workspace,
    shell: &ObjectFolder,
    session_id: &str,
    content: Bytes,
) -> Result<Blob, Error> {
    let blob = Blob::of(&content);
    let key = shell.blob(session_id, &blob)?;
    let _lock = workspace.lock_object(shell).await?;

    let index = load(workspace, shell).await?;
    let is_stored = index.session(session_id).is_some_and(|session| session.blobs().any(|stored| *stored == blob));
    if !is_stored && !index.is_sealed(session_id) {
        workspace.put(&key, content).await?;
    }
    Ok(blob)
}

pub async fn put_session(workspace: &Workspace, shell: &ObjectFolder, session: StoredSession) -> Result<(), Error> {
    let store = &workspace.store;
    let id = session.id().to_owned();
    let folder = shell.session(&id)?;
    let _lock = workspace.lock_object(shell).await?;

    let stored = load(workspace, shell).await?;
    let mut index = stored.clone();
    let dropped = index.put_session(session);

    let mut named = HashSet::new();
    for blob in index.session(&id).into_iter().flat_map(StoredSession::blobs) {
        named.insert(shell.blob(&id, blob)?);
    }
    let (present, unused): (Vec<_>, Vec<_>) =
        store.list(&folder).await?.into_iter().partition(|object| named.contains(&object.location));

    if index != stored {
        if present.len() < named.len() {
            return Err(Error::Conflict("another collector has written this session".into()));
        }
        workspace.put(&shell.index(), index.encode().into()).await?;
    }

    store.delete(unused).await?;
    for session in dropped {
        let folder = shell.session(session.id())?;
        store.delete(store.list(&folder).await?).await?;
        store.remove_remains(&folder).await?;
    }
    Ok(())
}

pub async fn put_runs(workspace: &Workspace, shell: &ObjectFolder, runs: Runs) -> Result<(), Error> {
    let _lock = workspace.lock_object(shell).await?;

    let stored = load(workspace, shell).await?;
    let mut index = stored.clone();
    index.put_runs(runs.finished, &runs.sessions);

    if index == stored {
        return Ok(());
    }
    workspace.put(&shell.index(), index.encode().into()).await
}

async fn load(workspace: &Workspace, shell: &ObjectFolder) -> Result<ShellIndex, Error> {
    Ok(workspace.store.document(&shell.index()).await?.unwrap_or_default())
}
