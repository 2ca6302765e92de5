//! What reconcilers share, and their ways to write to the cluster. Each write's answer goes straight into the cache.

use std::collections::HashSet;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use ptyard_cluster::cache::{Cache, Member};
use ptyard_cluster::sidecars::Sidecars;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::Options;
use crate::events::Events;
use crate::metrics::Metrics;

const FIELD_MANAGER: &str = "ptyard";
/// Requests that all reconciles together have in flight.
const REQUESTS: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The object changed since it was read. Its watch event brings another reconcile.
    #[error("the object has changed")]
    Stale,
    /// The API server will give the same answer until someone changes something.
    #[error("{message}")]
    Refused { code: u16, message: String },
    #[error("{0}")]
    Transient(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.is_conflict() || status.is_already_exists() || status.is_not_found() => {
                Self::Stale
            }
            kube::Error::Api(status) if matches!(status.code, 400 | 403 | 413 | 422) => {
                Self::Refused { code: status.code, message: status.message }
            }
            other => Self::Transient(ptyard_cluster::explain(&other)),
        }
    }
}

pub struct Context {
    pub options: Options,
    pub client: Client,
    pub cache: Arc<Cache>,
    pub sidecars: Arc<Sidecars>,
    pub events: Events,
    pub metrics: Metrics,
    /// The UIDs of warm pods that a reconcile is claiming now. It only saves conflicts; the conditional write decides.
    pub claiming: Mutex<HashSet<String>>,
    requests: Semaphore,
}

/// Deleting the owner deletes the object. Blocking that would take a right on finalizers.
pub fn owner(object: &impl Resource<DynamicType = ()>) -> OwnerReference {
    OwnerReference { block_owner_deletion: None, ..object.controller_owner_ref(&()).unwrap_or_default() }
}

pub fn is_owned_by(object: &impl Resource, owner: &impl Resource) -> bool {
    object.owner_references().iter().any(|reference| Some(&reference.uid) == owner.meta().uid.as_ref())
}

pub fn is_deleting(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

fn patching() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

impl Context {
    pub fn new(
        options: Options,
        client: Client,
        cache: Arc<Cache>,
        sidecars: Arc<Sidecars>,
        metrics: Metrics,
    ) -> Arc<Self> {
        let events = Events::start(client.clone(), options.identity.clone());
        Arc::new(Self {
            options,
            client,
            cache,
            sidecars,
            events,
            metrics,
            claiming: Mutex::default(),
            requests: Semaphore::new(REQUESTS),
        })
    }

    fn api<K: Member>(&self, object: &K) -> Api<K> {
        Api::namespaced(self.client.clone(), &object.namespace().unwrap_or_default())
    }

    pub async fn request<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
        let _slot = self.requests.acquire().await;
        Ok(request.await?)
    }

    /// Reads past the cache, for a decision that a late watch event must not sway.
    pub async fn read<K: Member>(&self, namespace: &str, name: &str) -> Result<Option<Arc<K>>> {
        let object = self.request(Api::<K>::namespaced(self.client.clone(), namespace).get_opt(name)).await?;
        Ok(object.map(|object| self.cache.learn(object)))
    }

    pub async fn create<K: Member + Serialize>(&self, object: &K) -> Result<Arc<K>> {
        let parameters = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
        Ok(self.cache.learn(self.request(self.api(object).create(&parameters, object)).await?))
    }

    /// A merge patch that applies only to the version that was read.
    pub async fn patch<K: Member>(&self, object: &K, mut patch: Value) -> Result<Arc<K>> {
        patch["metadata"]["resourceVersion"] = json!(object.resource_version());
        Ok(self
            .cache
            .learn(self.request(self.api(object).patch(&object.name_any(), &patching(), &Patch::Merge(patch))).await?))
    }

    /// Replaces the status of the version that was read.
    pub async fn write_status<K: Member>(&self, object: &K, status: &impl Serialize) -> Result<Arc<K>> {
        let operations = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": object.resource_version()},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let patch =
            Patch::<()>::Json(serde_json::from_value(operations).map_err(|error| Error::Transient(error.to_string()))?);
        Ok(self
            .cache
            .learn(self.request(self.api(object).patch_status(&object.name_any(), &patching(), &patch)).await?))
    }

    /// Deletes this object and no namesake; with `unchanged`, only as it was read.
    pub async fn delete<K: Member>(&self, object: &K, unchanged: bool) -> Result<()> {
        if is_deleting(object) {
            return Ok(());
        }
        let preconditions =
            Preconditions { uid: object.uid(), resource_version: object.resource_version().filter(|_| unchanged) };
        let parameters = DeleteParams::background().preconditions(preconditions);
        if let Some(going) =
            self.request(self.api(object).delete(&object.name_any(), &parameters)).await?.left().filter(is_deleting)
        {
            self.cache.learn(going);
        }
        Ok(())
    }
}
