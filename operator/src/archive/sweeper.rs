//! Removes from the archive the records of objects that are gone, and of workspaces that expired long ago.
//!
//! The cache only says what may stay. Nothing is removed unless a read of the API server itself calls for that, and a
//! read that fails removes nothing.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use ptyard_api::{AgentSession, RESTARTED_AT, Shell, Workspace, is_requested};
use ptyard_cluster::archive::{self, Archive, ObjectRef, StoredWorkspace};
use ptyard_cluster::cache::{Cache, Member};
use ptyard_protocol::routes::Kind;
use tokio::time::sleep;

use crate::options::ArchiveOptions;

pub struct Sweeper {
    archive: Arc<Archive>,
    client: Client,
    cache: Arc<Cache>,
    retention: Duration,
    interval: Duration,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Archive(#[from] archive::Error),
    #[error("{}", ptyard_cluster::explain(.0))]
    Kubernetes(#[from] kube::Error),
}

impl Sweeper {
    pub fn new(archive: Arc<Archive>, client: Client, cache: Arc<Cache>, options: &ArchiveOptions) -> Self {
        Self { archive, client, cache, retention: options.archive_retention, interval: options.archive_sweep_interval }
    }

    /// Never returns.
    pub async fn run(&self) {
        loop {
            sleep(self.interval).await;
            if let Err(error) = self.sweep().await {
                tracing::warn!(%error, "cannot sweep the archive");
            }
        }
    }

    async fn sweep(&self) -> Result<(), archive::Error> {
        for stored in self.archive.workspaces().await? {
            let namespace = &stored.key.namespace;
            // The operator may not read there, so it cannot know what has gone.
            if !self.cache.watches(namespace) {
                continue;
            }

            if let Err(error) = self.sweep_workspace(&stored).await {
                tracing::warn!(namespace, workspace = stored.name, %error, "cannot sweep a workspace's records");
            }
        }
        Ok(())
    }

    async fn sweep_workspace(&self, stored: &StoredWorkspace) -> Result<(), Error> {
        let key = &stored.key;
        let name = stored.name.as_deref();
        let is_due = |workspace: &Workspace| {
            !stored.removed && has_outlived_retention(workspace, self.retention, Timestamp::now())
        };

        let cached = name.and_then(|name| self.cached::<Workspace>(&key.namespace, name, &key.uid));
        if cached.is_none_or(|workspace| is_due(&workspace)) {
            let Some(workspace) = self.live::<Workspace>(&key.namespace, name, &key.uid).await? else {
                tracing::info!(namespace = key.namespace, workspace = name, "deleting a deleted workspace's records");
                return Ok(self.archive.delete_workspace(key).await?);
            };
            if is_due(&workspace) {
                tracing::info!(namespace = key.namespace, workspace = name, "removing records after their retention");
                return Ok(self.archive.remove_records(key).await?);
            }
        }

        for object in &stored.objects {
            let exists = match object.kind {
                Kind::Shell => self.exists::<Shell>(&key.namespace, object).await?,
                Kind::AgentSession => self.exists::<AgentSession>(&key.namespace, object).await?,
                Kind::Workspace | Kind::AgentTask => true,
            };
            if !exists {
                self.archive.delete_object(key, &object.uid).await?;
            }
        }
        Ok(())
    }

    async fn exists<K: Member>(&self, namespace: &str, object: &ObjectRef) -> kube::Result<bool> {
        if self.cached::<K>(namespace, &object.name, &object.uid).is_some() {
            return Ok(true);
        }
        Ok(self.live::<K>(namespace, Some(&object.name), &object.uid).await?.is_some())
    }

    fn cached<K: Member>(&self, namespace: &str, name: &str, uid: &str) -> Option<Arc<K>> {
        self.cache.get::<K>(namespace, name).filter(|object| object.uid().as_deref() == Some(uid))
    }

    /// It lists, because the 404 of a `get` can also mean that the kind is not being served just now.
    async fn live<K: Member>(&self, namespace: &str, name: Option<&str>, uid: &str) -> kube::Result<Option<K>> {
        let field_selector = name.map(|name| format!("metadata.name={name}"));
        let parameters = ListParams { field_selector, ..ListParams::default() };

        let listed = Api::<K>::namespaced(self.client.clone(), namespace).list(&parameters).await?;
        Ok(listed.into_iter().find(|object| object.uid().as_deref() == Some(uid)))
    }
}

fn has_outlived_retention(workspace: &Workspace, retention: Duration, now: Timestamp) -> bool {
    let Some(status) = &workspace.status else { return false };
    let Some(expired_at) = &status.expired_at else { return false };
    if is_requested(workspace, RESTARTED_AT, &status.restarted_at) {
        return false;
    }

    Duration::try_from(now.duration_since(expired_at.0)).is_ok_and(|expired_for| expired_for >= retention)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn retention_counts_from_expiry_and_a_restart_ends_it() {
        let now = "2030-01-02T00:00:00Z".parse().unwrap();
        let day = Duration::from_secs(24 * 3600);
        let restart = json!({RESTARTED_AT: "now"});
        let cases = [
            (Value::Null, Value::Null, false),
            (json!("2030-01-01T00:00:01Z"), Value::Null, false),
            (json!("2030-01-01T00:00:00Z"), Value::Null, true),
            (json!("2030-01-01T00:00:00Z"), restart, false),
            (json!("2031-01-01T00:00:00Z"), Value::Null, false),
        ];

        for (expired_at, annotations, expected) in cases {
            let object =
                json!({"metadata": {"annotations": annotations}, "spec": {}, "status": {"expiredAt": expired_at}});
            let workspace = serde_json::from_value(object).unwrap();
            assert_eq!(has_outlived_retention(&workspace, day, now), expected, "for {expired_at}");
        }
    }
}
