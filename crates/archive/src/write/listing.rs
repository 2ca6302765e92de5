//! Tells the sweeper which workspaces and objects have records.

use futures::{StreamExt, stream};
use ptyard_cluster::archive::wire::{Listing, segment};
use ptyard_cluster::archive::{Error, StoredWorkspace, WorkspaceKey};

use crate::format::{Manifest, WorkspaceFolder, cluster_folder};
use crate::store::Store;

/// A page ends with the workspace that takes it past this many workspaces and objects.
const PAGE_ITEMS: usize = 512;
const CONCURRENT_READS: usize = 8;

pub async fn page(store: &Store, cluster: &str, after: Option<WorkspaceKey>) -> Result<Listing, Error> {
    let root = cluster_folder(cluster)?;
    let mut listing = Listing::default();
    let mut items = 0;

    for namespace in store.folders(&root).await? {
        // A folder that this code did not make is not ours to sweep.
        if segment(&namespace).is_err() || after.as_ref().is_some_and(|after| namespace < after.namespace) {
            continue;
        }

        let mut keys = Vec::new();
        for uid in store.folders(&root.clone().join(namespace.as_str())).await? {
            let key = WorkspaceKey { namespace: namespace.clone(), uid };
            if segment(&key.uid).is_ok() && after.as_ref().is_none_or(|after| key > *after) {
                keys.push(key);
            }
        }

        let mut workspaces = stream::iter(keys).map(|key| describe(store, cluster, key)).buffered(CONCURRENT_READS);
        while let Some(workspace) = workspaces.next().await.transpose()? {
            let Some(workspace) = workspace else { continue };
            items += 1 + workspace.objects.len();
            listing.workspaces.push(workspace);

            if items >= PAGE_ITEMS {
                listing.more = true;
                return Ok(listing);
            }
        }
    }
    Ok(listing)
}

/// `None` for a folder with nothing in it, which some S3 servers go on listing after a deletion.
async fn describe(store: &Store, cluster: &str, key: WorkspaceKey) -> Result<Option<StoredWorkspace>, Error> {
    let folder = WorkspaceFolder::new(cluster, &key)?;

    let workspace = match store.document(&folder.manifest()).await {
        Ok(Some(Manifest { name, removed, objects })) => StoredWorkspace { key, name: Some(name), removed, objects },
        Ok(None) if store.list(folder.path()).await?.is_empty() => return Ok(None),
        Ok(None) | Err(Error::Damaged(_)) => StoredWorkspace { key, name: None, removed: false, objects: Vec::new() },
        Err(error) => return Err(error),
    };
    Ok(Some(workspace))
}
