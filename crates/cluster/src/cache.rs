//! Every replica's view of the cluster, kept by watches and indexed by the workspace or template that an object
//! belongs to.
//!
//! The controllers reconcile the [`Family`]s that have changed, and the gateway finds a call's pod here. The view can
//! lag behind the API server, so an object that is missing from it may exist.

mod broker_pod;
mod family;
mod flagged;
mod member;
mod store;
mod threat;

use std::collections::HashSet;
use std::sync::Arc;

pub use broker_pod::BrokerPod;
pub use family::{Family, Head};
use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::core::DeserializeGuard;
use kube::core::error_boundary::InvalidObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, Resource, ResourceExt};
pub use member::Member;
use member::Stores;
use parking_lot::{Mutex, MutexGuard};
use ptyard_api::{AccessBroker, AgentSession, AgentTask, Shell, Workspace, WorkspaceTemplate};
pub use store::version;
use store::{Entry, Key, Scope, Store};
use threat::{ClaimMetadata, Threat, Threats, TrimmedNode};
use tokio::sync::{oneshot, watch};

use crate::errors::describe;

/// The default is empty and watches nothing. Tests fill it with [`Cache::learn`].
#[derive(Default)]
pub struct Cache {
    stores: Stores,
    threats: Threats,
    /// The watched namespaces; none means all.
    namespaces: Vec<String>,
    changed: watch::Sender<()>,
    /// Families that changed since the controllers last looked. `None` on a replica that is not leading.
    touched: Mutex<Option<HashSet<Family>>>,
}

impl Cache {
    /// Starts the watches, and returns once each has listed everything. Those of optional kinds and threats may fail instead.
    pub async fn start(client: &Client, namespaces: Vec<String>) -> Arc<Self> {
        let scopes = if namespaces.is_empty() {
            vec![Scope::Cluster]
        } else {
            namespaces.iter().cloned().map(Scope::Namespace).collect()
        };
        let cache = Arc::new(Self { namespaces, ..Self::default() });

        let mut first_listings =
            vec![cache.spawn_threat_watch::<TrimmedNode>(Api::all(client.clone()), &Scope::Cluster)];
        for scope in &scopes {
            first_listings.extend([
                cache.spawn_watch::<Workspace>(client, scope),
                cache.spawn_watch::<WorkspaceTemplate>(client, scope),
                cache.spawn_watch::<Shell>(client, scope),
                cache.spawn_watch::<AgentSession>(client, scope),
                cache.spawn_watch::<AgentTask>(client, scope),
                cache.spawn_watch::<Pod>(client, scope),
                cache.spawn_watch::<PersistentVolumeClaim>(client, scope),
                cache.spawn_watch::<PodDisruptionBudget>(client, scope),
                cache.spawn_watch::<AccessBroker>(client, scope),
                cache.spawn_watch::<BrokerPod>(client, scope),
                cache.spawn_watch::<Deployment>(client, scope),
                cache.spawn_watch::<Service>(client, scope),
                cache.spawn_watch::<NetworkPolicy>(client, scope),
                cache.spawn_threat_watch::<ClaimMetadata>(api(client, scope), scope),
            ]);
        }
        futures::future::join_all(first_listings).await;

        cache
    }

    pub fn watches(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|watched| watched == namespace)
    }

    pub fn get<K: Member>(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        self.store().get(&Key::new(namespace, name))
    }

    /// A family's objects of one kind, in order of name.
    pub fn members<K: Member>(&self, family: &Family) -> Vec<Arc<K>> {
        self.store().members(family)
    }

    pub fn all<K: Member>(&self) -> Vec<Arc<K>> {
        self.store().all()
    }

    /// It looks at each of the namespace's objects of that kind.
    pub fn find<K: Member>(&self, namespace: &str, is_wanted: impl Fn(&K) -> bool) -> Vec<Arc<K>> {
        self.store().find(namespace, is_wanted)
    }

    /// False while the API server refuses to list a kind that is optional.
    pub fn has_listed<K: Member>(&self, namespace: &str) -> bool {
        self.store::<K>().has_listed(&self.scope_of(namespace))
    }

    /// Whether the node is cordoned, or tainted for removal.
    pub fn is_node_draining(&self, name: &str) -> bool {
        self.threats.draining_nodes.lock().contains(&Key::cluster_wide(name))
    }

    /// It knows this of every claim, also of those that are not ptyard's.
    pub fn is_claim_deleting(&self, namespace: &str, name: &str) -> bool {
        self.threats.deleting_claims.lock().contains(&Key::new(namespace, name))
    }

    /// The objects that the other methods leave out, because they cannot be decoded.
    pub fn undecodable<K: Member>(&self, namespace: &str) -> Vec<InvalidObject> {
        self.store::<K>().undecodable(namespace)
    }

    /// Takes an object that the API server has just returned, ahead of its watch event.
    pub fn learn<K: Member>(&self, mut object: K) -> Arc<K> {
        object.meta_mut().managed_fields = None;
        let object = Arc::new(object);

        // No watch would ever update or remove an object without the label.
        if K::LABEL.is_some_and(|label| !object.labels().contains_key(label)) {
            return object;
        }

        let scope = self.scope_of(&object.namespace().unwrap_or_default());
        let entry = Entry::Decoded { object: object.clone(), head: object.head() };
        let touched = self.store().answered(&scope, Key::of(&*object), version(&*object), entry);
        self.announce(touched);

        object
    }

    /// Fires on any change.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// The families that changed since the last call. The first call gives them all.
    pub fn take_touched(&self) -> HashSet<Family> {
        let touched = self.touched.lock().replace(HashSet::new());
        touched.unwrap_or_else(|| self.stores.families())
    }

    /// Stops noting which families change, until [`Self::take_touched`] is called again.
    pub fn stop_noting(&self) {
        *self.touched.lock() = None;
    }

    fn scope_of(&self, namespace: &str) -> Scope {
        if self.namespaces.is_empty() { Scope::Cluster } else { Scope::Namespace(namespace.into()) }
    }

    fn store<K: Member>(&self) -> MutexGuard<'_, Store<K>> {
        K::store(&self.stores).lock()
    }

    /// Has these families reconciled.
    pub fn announce(&self, families: Vec<Family>) {
        if families.is_empty() {
            return;
        }

        if let Some(touched) = self.touched.lock().as_mut() {
            touched.extend(families);
        }
        self.changed.send_replace(());
    }

    /// The receiver closes once start-up need not wait for the watch any longer.
    fn spawn_watch<K: Member>(self: &Arc<Self>, client: &Client, scope: &Scope) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        tokio::spawn(self.clone().watch::<K>(api(client, scope), scope.clone(), sender));
        receiver
    }

    async fn watch<K: Member>(
        self: Arc<Self>,
        api: Api<DeserializeGuard<K>>,
        scope: Scope,
        listed: oneshot::Sender<()>,
    ) {
        let config = watcher::Config { label_selector: K::LABEL.map(String::from), ..watcher::Config::default() };
        let mut events = watcher::watcher(api, config).default_backoff().boxed();
        let mut listed = Some(listed);
        let mut listing = Vec::new();

        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Apply(object)) => self.applied(&scope, object),
                Ok(Event::Delete(object)) => self.deleted(&scope, &object),
                Ok(Event::Init) => listing.clear(),
                Ok(Event::InitApply(object)) => listing.push(object),
                Ok(Event::InitDone) => {
                    self.relisted(&scope, std::mem::take(&mut listing));
                    drop(listed.take());
                }
                Err(error) => {
                    tracing::warn!(kind = %K::kind(&()), error = describe(&error), "a watch failed");
                    if K::IS_OPTIONAL {
                        drop(listed.take());
                    }
                }
            }
        }
    }

    fn applied<K: Member>(&self, scope: &Scope, mut object: DeserializeGuard<K>) {
        object.meta_mut().managed_fields = None;
        let key = Key::of(&object);
        let version = version(&object);
        let earlier = self.store::<K>().get(&key);
        let is_news = match (&object.0, earlier) {
            (Ok(object), Some(earlier)) => object.differs_from(&earlier),
            _ => true,
        };
        let entry = match object.0 {
            Ok(object) => Entry::Decoded { head: object.head(), object: Arc::new(object) },
            Err(invalid) => Entry::Undecodable(Box::new(invalid)),
        };

        let touched = self.store().applied(scope, key, version, entry);
        if is_news {
            self.announce(touched);
        }
    }

    fn deleted<K: Member>(&self, scope: &Scope, object: &DeserializeGuard<K>) {
        let touched = self.store::<K>().deleted(scope, &Key::of(object), version(object));
        self.announce(touched);
    }

    fn relisted<K: Member>(&self, scope: &Scope, listing: Vec<DeserializeGuard<K>>) {
        let listed = listing.iter().map(Key::of).collect();
        let touched = self.store::<K>().retain_listed(scope, &listed);
        self.announce(touched);

        for object in listing {
            self.applied(scope, object);
        }

        // Reconciles have gone on without an optional kind, and may have planned for its absence.
        let is_first = self.store::<K>().note_listed(scope);
        if is_first && K::IS_OPTIONAL {
            self.announce(self.all::<Pod>().iter().map(|pod| family_of(pod)).collect());
        }
    }

    /// The receiver closes once the watch has listed everything, or has failed to.
    fn spawn_threat_watch<K: Threat>(self: &Arc<Self>, api: Api<K>, scope: &Scope) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        tokio::spawn(self.clone().watch_threats(api, scope.clone(), sender));
        receiver
    }

    async fn watch_threats<K: Threat>(self: Arc<Self>, api: Api<K>, scope: Scope, listed: oneshot::Sender<()>) {
        let flagged = K::flagged(&self.threats);
        let mut events = watcher::watcher(api, watcher::Config::default()).default_backoff().boxed();
        let mut listed = Some(listed);
        let mut listing = HashSet::new();

        while let Some(event) = events.next().await {
            let mut changed = Vec::new();
            match event {
                Ok(Event::Apply(object)) if object.is_threat() => changed = flagged.lock().add(Key::of(&object)),
                Ok(Event::Apply(object) | Event::Delete(object)) => changed = flagged.lock().remove(&Key::of(&object)),
                Ok(Event::Init) => listing.clear(),
                Ok(Event::InitApply(object)) => listing.extend(object.is_threat().then(|| Key::of(&object))),
                Ok(Event::InitDone) => {
                    changed = flagged.lock().replace(&scope, std::mem::take(&mut listing));
                    drop(listed.take());
                }
                Err(error) => {
                    tracing::warn!(kind = %K::kind(&()), error = describe(&error), "a watch failed");
                    drop(listed.take());
                }
            }
            self.announce_threats::<K>(&changed);
        }
    }

    fn announce_threats<K: Threat>(&self, changed: &[Key]) {
        if changed.is_empty() {
            return;
        }

        let mut families = Vec::new();
        for pod in self.all::<Pod>() {
            if changed.iter().any(|key| K::concerns(key, &pod)) {
                families.push(family_of(&pod));
            }
        }
        self.announce(families);
    }
}

fn family_of(pod: &Pod) -> Family {
    Family { namespace: pod.namespace().unwrap_or_default(), head: pod.head() }
}

fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(client: &Client, scope: &Scope) -> Api<K> {
    match scope {
        Scope::Cluster => Api::all(client.clone()),
        Scope::Namespace(namespace) => Api::namespaced(client.clone(), namespace),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shell(version: u32, workspace: Value) -> DeserializeGuard<Shell> {
        let metadata = json!({"namespace": "n", "name": "a", "resourceVersion": version.to_string()});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"workspace": workspace}})).unwrap()
    }

    fn cached_version(cache: &Cache) -> Option<u64> {
        cache.get::<Shell>("n", "a").map(|shell| version(&*shell))
    }

    #[test]
    fn neither_a_late_event_nor_a_late_response_turns_time_back() {
        let cache = Cache::default();

        cache.learn(shell(5, json!("w")).0.unwrap());
        cache.applied(&Scope::Cluster, shell(4, json!("w")));
        assert_eq!(cached_version(&cache), Some(5));

        cache.deleted(&Scope::Cluster, &shell(7, json!("w")));
        cache.learn(shell(6, json!("w")).0.unwrap());
        assert_eq!(cached_version(&cache), None);
    }

    #[test]
    fn a_deletion_wins_over_an_answer_of_the_same_version() {
        let cache = Cache::default();

        cache.learn(shell(5, json!("w")).0.unwrap());
        cache.deleted(&Scope::Cluster, &shell(5, json!("w")));
        assert_eq!(cached_version(&cache), None);
    }

    #[test]
    fn a_new_listing_removes_what_it_lacks_from_its_own_scope_only() {
        let cache = Cache::default();
        let scope = Scope::Namespace("n".into());
        cache.applied(&scope, shell(1, json!("w")));

        cache.relisted::<Shell>(&Scope::Namespace("other".into()), Vec::new());
        assert_eq!(cached_version(&cache), Some(1));

        cache.relisted::<Shell>(&scope, Vec::new());
        assert_eq!(cached_version(&cache), None);
    }

    #[test]
    fn a_budget_is_a_workspaces_only_if_a_pod_owns_it_and_its_status_wakes_nobody() {
        let budget = |version: u32, owners: Value| -> DeserializeGuard<PodDisruptionBudget> {
            let metadata = json!({
                "namespace": "n", "name": "b", "resourceVersion": version.to_string(),
                "labels": {"ptyard.dev/workspace": "w"}, "ownerReferences": owners,
            });
            serde_json::from_value(json!({"metadata": metadata, "spec": {"minAvailable": 1}})).unwrap()
        };
        let family = |head| Family { namespace: "n".into(), head };
        let cache = Cache::default();
        cache.take_touched();

        cache.applied(&Scope::Cluster, budget(1, json!([])));
        assert_eq!(cache.take_touched(), [family(Head::OtherBudgets)].into());

        cache.applied(&Scope::Cluster, budget(2, json!([])));
        assert_eq!(cache.take_touched(), HashSet::new());

        cache
            .applied(&Scope::Cluster, budget(3, json!([{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "p"}])));
        assert_eq!(cache.members::<PodDisruptionBudget>(&family(Head::Workspace("w".into()))).len(), 1);
    }

    #[test]
    fn an_object_that_stops_decoding_leaves_its_family() {
        let cache = Cache::default();
        let family = Family { namespace: "n".into(), head: Head::Workspace("w".into()) };

        cache.applied(&Scope::Cluster, shell(1, json!("w")));
        assert_eq!(cache.members::<Shell>(&family).len(), 1);
        assert_eq!(cache.take_touched().len(), 1);

        cache.applied(&Scope::Cluster, shell(2, json!(7)));
        assert_eq!(cache.members::<Shell>(&family).len(), 0);
        assert_eq!(cache.undecodable::<Shell>("n").len(), 1);
        assert_eq!(cache.take_touched().len(), 2);
    }
}
