//! The real environment: the API server, the watch cache, the system's clocks and the sidecars.

use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{self as core, PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::DeserializeGuard;
use kube::{Api, Client, ResourceExt};
use ptyard_api::{AccessBroker, AgentSession, AgentTask, Reason, Shell, Workspace, WorkspaceTemplate};
use ptyard_archive::{Collector, Inventory};
use ptyard_cluster::archive::Archive;
use ptyard_cluster::cache::{BrokerPod, Cache, Family, version};
use ptyard_cluster::sidecars::{Address, Sidecars};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Mutex, Notify, Semaphore};

use super::error::{Error, Result};
use super::event::Event;
use super::event_queue::EventQueue;
use super::interface::{Environment, Urgency, WarningSearch};
use super::pull::Pull;
use super::puller::Puller;
use super::write::{Change, Kind, Object, Target, Write};
use crate::broker_link::{self, BrokerAddress, BrokerLink};
use crate::clock::Now;
use crate::metrics::Metrics;
use crate::ownership::is_deleting;
use crate::pod;
use crate::seed::Seed;
use crate::sidecar::Link;
use crate::verdict::Cause;

const FIELD_MANAGER: &str = "ptyard";
/// Requests that all reconciles together have in flight.
const REQUESTS: usize = 32;
/// The least time between two searches for warnings that can wait. For each, the API server reads every Event of the
/// namespace, so when many pods are slow at once, a search for each would slow the API server in turn.
const SEARCH_SPACING: Duration = Duration::from_secs(2);
const WARNINGS_PER_SEARCH: u32 = 50;

pub struct Kubernetes {
    pub client: Client,
    pub cache: Arc<Cache>,
    pub sidecars: Arc<Sidecars>,
    events: EventQueue,
    metrics: Metrics,
    /// Nothing if there is no archive.
    puller: Option<Arc<Puller>>,
    requests: Semaphore,
    /// When the next search that can wait may begin. It is locked during one.
    next_search: Mutex<Instant>,
}

impl Kubernetes {
    pub fn new(client: Client, cache: Arc<Cache>, sidecars: Arc<Sidecars>, identity: String, metrics: Metrics) -> Self {
        Self {
            events: EventQueue::start(client.clone(), identity, metrics.clone()),
            metrics,
            puller: None,
            client,
            cache,
            sidecars,
            requests: Semaphore::new(REQUESTS),
            next_search: Mutex::new(Instant::now()),
        }
    }

    pub fn with_archive(mut self, archive: Option<Arc<Archive>>) -> Self {
        if let Some(archive) = archive {
            let collector = Collector::new(archive, self.sidecars.clone());
            self.puller = Some(Arc::new(Puller::new(collector, self.metrics.clone())));
        }
        self
    }

    /// Makes a request once there is room for it.
    pub async fn request<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
        let _slot = self.requests.acquire().await;
        Ok(request.await?)
    }

    async fn write_as<K: Object>(&self, write: &Write) -> Result<Target> {
        let target = &write.target;
        let api = Api::<K>::namespaced(self.client.clone(), &target.namespace);
        let patch_params = PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };

        let written = match &write.change {
            Change::Create(object) => {
                let object = K::deserialize(object).map_err(Error::internal)?;
                let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
                self.request(api.create(&params, &object)).await?
            }
            Change::Patch(patch) => {
                let mut patch = patch.clone();
                patch["metadata"]["resourceVersion"] = json!(target.version);
                self.request(api.patch(&target.name, &patch_params, &Patch::Merge(patch))).await?
            }
            Change::Status(status) => {
                let operations = json!([
                    {"op": "replace", "path": "/metadata/resourceVersion", "value": target.version},
                    {"op": "add", "path": "/status", "value": status},
                ]);
                let patch = Patch::<()>::Json(Deserialize::deserialize(operations).map_err(Error::internal)?);
                self.request(api.patch_status(&target.name, &patch_params, &patch)).await?
            }
            Change::Delete => {
                let preconditions = Preconditions { uid: target.uid.clone(), resource_version: target.version.clone() };
                let params = DeleteParams::background().preconditions(preconditions);
                match self.request(api.delete(&target.name, &params)).await?.left() {
                    Some(object) if is_deleting(&object) => object,
                    // It has gone at once, which only the watch can tell the cache.
                    _ => return Ok(target.clone()),
                }
            }
        };
        Ok(Target::of(&*self.cache.learn(written)))
    }

    /// One that exists is left as it is.
    async fn create_secret(&self, secret: Secret) -> Result<()> {
        let api = Api::<Secret>::namespaced(self.client.clone(), &secret.namespace().unwrap_or_default());
        match self.request(api.create(&PostParams::default(), &secret)).await {
            Ok(_) | Err(Error::Stale) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// A search that fails finds nothing: a warning only adds detail.
    async fn search_warnings(&self, about: &Target) -> Option<Cause> {
        let fields = format!("involvedObject.uid={},type=Warning", about.uid.as_ref()?);
        let api = Api::<core::Event>::namespaced(self.client.clone(), &about.namespace);
        let events = api.list(&ListParams::default().fields(&fields).limit(WARNINGS_PER_SEARCH)).await.ok()?;

        let mut events = events.items;
        events.sort_by_key(version);
        // What the scheduler has to say is in the pod's status.
        events.into_iter().filter_map(cause_of).rfind(|cause| cause.reason != Reason::FailedScheduling)
    }
}

fn cause_of(event: core::Event) -> Option<Cause> {
    Some(Cause::new(event.reason?.as_str().into(), event.message?))
}

impl Environment for Kubernetes {
    fn now(&self) -> Now {
        Now { wall: jiff::Timestamp::now(), instant: Instant::now() }
    }

    fn seed(&self) -> Seed {
        Seed(fastrand::u64(..))
    }

    fn get<K: Object>(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        self.cache.get(namespace, name)
    }

    fn members<K: Object>(&self, family: &Family) -> Vec<Arc<K>> {
        self.cache.members(family)
    }

    fn find<K: Object>(&self, namespace: &str, is_wanted: impl Fn(&K) -> bool) -> Vec<Arc<K>> {
        self.cache.find(namespace, is_wanted)
    }

    fn sees_budgets(&self, namespace: &str) -> bool {
        self.cache.has_listed::<PodDisruptionBudget>(namespace)
    }

    fn is_node_draining(&self, name: &str) -> bool {
        self.cache.is_node_draining(name)
    }

    fn is_claim_deleting(&self, namespace: &str, name: &str) -> bool {
        self.cache.is_claim_deleting(namespace, name)
    }

    fn is_undecodable<K: Object>(&self, namespace: &str, name: &str) -> bool {
        self.cache.undecodable::<K>(namespace).iter().any(|object| object.metadata.name.as_deref() == Some(name))
    }

    async fn read<K: Object>(&self, namespace: &str, name: &str) -> Result<Option<Arc<K>>> {
        let api = Api::<K>::namespaced(self.client.clone(), namespace);
        let object = self.request(api.get_opt(name)).await?;
        Ok(object.map(|object| self.cache.learn(object)))
    }

    async fn child_uids<K: Object>(&self, namespace: &str, workspace: &str) -> Result<Vec<String>> {
        let api = Api::<DeserializeGuard<K>>::namespaced(self.client.clone(), namespace);
        let selector = ListParams::default().fields(&format!("spec.workspace={workspace}"));
        let children = self.request(api.list_metadata(&selector)).await?;
        Ok(children.iter().filter(|child| !is_deleting(*child)).filter_map(ResourceExt::uid).collect())
    }

    async fn latest_warning(&self, about: &Target, urgency: Urgency) -> WarningSearch {
        if urgency == Urgency::Immediate {
            return WarningSearch::Done(self.search_warnings(about).await);
        }

        let Ok(mut next_search) = self.next_search.try_lock() else { return WarningSearch::Postponed };
        if Instant::now() < *next_search {
            return WarningSearch::Postponed;
        }
        let warning = self.search_warnings(about).await;
        *next_search = Instant::now() + SEARCH_SPACING;
        WarningSearch::Done(warning)
    }

    async fn write(&self, write: &Write) -> Result<Target> {
        match write.target.kind {
            Kind::Workspace => self.write_as::<Workspace>(write).await,
            Kind::Template => self.write_as::<WorkspaceTemplate>(write).await,
            Kind::Shell => self.write_as::<Shell>(write).await,
            Kind::AgentSession => self.write_as::<AgentSession>(write).await,
            Kind::Task => self.write_as::<AgentTask>(write).await,
            Kind::Pod => self.write_as::<Pod>(write).await,
            Kind::Claim => self.write_as::<PersistentVolumeClaim>(write).await,
            Kind::Budget => self.write_as::<PodDisruptionBudget>(write).await,
            Kind::Broker => self.write_as::<AccessBroker>(write).await,
            Kind::BrokerPod => self.write_as::<BrokerPod>(write).await,
            Kind::Deployment => self.write_as::<Deployment>(write).await,
            Kind::Service => self.write_as::<Service>(write).await,
            Kind::Policy => self.write_as::<NetworkPolicy>(write).await,
        }
    }

    async fn create_certificate(&self, pod: &Pod) -> Result<()> {
        let authority = self.sidecars.authority();
        let identity = authority.for_pod(&pod.uid().unwrap_or_default()).map_err(Error::internal)?;
        self.create_secret(pod::certificate_secret(pod, pod::certificate_name(pod), &identity, authority.certificate()))
            .await
    }

    async fn create_broker_certificate(&self, broker: &AccessBroker, name: &str) -> Result<()> {
        let authority = self.sidecars.authority();
        let identity = authority.for_broker(&broker.uid().unwrap_or_default()).map_err(Error::internal)?;
        self.create_secret(pod::certificate_secret(broker, Some(name.into()), &identity, authority.certificate())).await
    }

    fn token(&self, pod_uid: &str, owner_uid: &str) -> String {
        self.sidecars.authority().broker_token(pod_uid, owner_uid)
    }

    fn wake(&self, families: Vec<Family>) {
        self.cache.announce(families);
    }

    fn record(&self, event: Event) {
        self.events.push(event);
    }

    fn open_link(&self, address: Address, wake: Arc<Notify>) -> Link {
        Link::open(self.sidecars.clone(), address, wake)
    }

    fn open_broker_link(&self, address: BrokerAddress, wake: Arc<Notify>) -> BrokerLink {
        let (link, far_end) = BrokerLink::new(address, wake, Instant::now());
        tokio::spawn(broker_link::maintain(self.sidecars.clone(), far_end));
        link
    }

    fn has_archive(&self) -> bool {
        self.puller.is_some()
    }

    fn start_pull(&self, address: Address, inventory: Inventory, wake: Arc<Notify>) -> Option<Pull> {
        Some(Pull::spawn(self.puller.clone()?.pull(address, inventory), wake))
    }
}
