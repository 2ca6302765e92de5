//! What works on any kind: getting its API, waiting for one object, and creating one if it is missing.

use std::fmt::Debug;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use kube::api::PostParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::client::Client;
use crate::error::Result;

/// Any namespaced kind that has a Rust type.
pub trait Object:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
    + Send
    + 'static
{
}

impl<K> Object for K
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    K: Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
{
}

impl Client {
    /// The objects of one kind in this client's namespace.
    pub fn api<K: Object>(&self) -> Result<Api<K>> {
        Ok(Api::namespaced(self.kube()?, self.namespace()))
    }

    /// Watches one object until `check` finds something, and returns that, or `None` if the time is up first. `check` is
    /// given `None` while the object does not exist.
    pub async fn wait_for<K: Object, T>(
        &self,
        name: &str,
        timeout: Duration,
        mut check: impl FnMut(Option<&K>) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut versions = watcher::watch_object(self.api::<K>()?, name).default_backoff().boxed();

        let watching = async {
            while let Some(version) = versions.next().await {
                let object = match version {
                    Ok(object) => object,
                    // A refusal, such as for a missing right, will not pass. The watcher retries anything else.
                    Err(watcher::Error::InitialListFailed(error @ kube::Error::Api(_))) => return Err(error.into()),
                    Err(_) => continue,
                };
                if let Some(found) = check(object.as_ref()) {
                    return Ok(Some(found));
                }
            }
            Ok(None)
        };
        tokio::time::timeout(timeout, watching).await.unwrap_or(Ok(None))
    }

    pub(super) async fn create_if_missing<K: Object>(&self, object: &K) -> Result<()> {
        match self.api::<K>()?.create(&PostParams::default(), object).await {
            Ok(_) => Ok(()),
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
