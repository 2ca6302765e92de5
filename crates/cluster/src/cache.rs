//! Every replica's view of the cluster, kept by watches and indexed by the workspace or template that an object belongs to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::core::DeserializeGuard;
use kube::core::error_boundary::InvalidObject;
use kube::runtime::watcher::{self, Event};
use kube::runtime::{WatchStreamExt, watcher as watch_objects};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use ptyard_api::{AgentSession, POOL_LABEL, Shell, WORKSPACE_LABEL, Workspace, WorkspaceTemplate};
use serde::de::DeserializeOwned;
use tokio::sync::{oneshot, watch};

/// Objects that are reconciled together.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family {
    pub namespace: String,
    pub head: Head,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Head {
    Workspace(String),
    Template(String),
    /// The namespace's objects that cannot be decoded, and so cannot say where they belong.
    Undecodable,
}

pub trait Member:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
    /// Set for kinds of which only ptyard's own are watched.
    const LABEL: Option<&'static str> = None;

    fn head(&self) -> Head {
        let label = |key| self.labels().get(key).cloned();
        label(POOL_LABEL).map_or_else(|| Head::Workspace(label(WORKSPACE_LABEL).unwrap_or_default()), Head::Template)
    }

    fn store(cache: &Cache) -> &Store<Self>;
}

macro_rules! members {
    ($($kind:ty: $field:ident { $($rest:item)* })*) => {$(
        impl Member for $kind {
            fn store(cache: &Cache) -> &Store<Self> {
                &cache.$field
            }
            $($rest)*
        }
    )*};
}

members! {
    Workspace: workspaces { fn head(&self) -> Head { Head::Workspace(self.name_any()) } }
    WorkspaceTemplate: templates { fn head(&self) -> Head { Head::Template(self.name_any()) } }
    Shell: shells { fn head(&self) -> Head { Head::Workspace(self.spec.workspace.clone()) } }
    AgentSession: agent_sessions { fn head(&self) -> Head { Head::Workspace(self.spec.workspace.clone()) } }
    Pod: pods { const LABEL: Option<&'static str> = Some(WORKSPACE_LABEL); }
    PersistentVolumeClaim: claims { const LABEL: Option<&'static str> = Some(WORKSPACE_LABEL); }
}

#[derive(Default)]
pub struct Cache {
    workspaces: Store<Workspace>,
    templates: Store<WorkspaceTemplate>,
    shells: Store<Shell>,
    agent_sessions: Store<AgentSession>,
    pods: Store<Pod>,
    claims: Store<PersistentVolumeClaim>,
    /// The watched namespaces; none means all.
    namespaces: Vec<String>,
    changed: watch::Sender<()>,
    /// Families that changed since the controllers last looked. Nothing on a replica that is not leading.
    touched: Mutex<Option<HashSet<Family>>>,
}

/// A namespace and a name.
type Name = (String, String);

pub struct Store<K>(Mutex<Objects<K>>);

struct Objects<K> {
    all: BTreeMap<Name, Result<Arc<K>, Box<InvalidObject>>>,
    members: BTreeMap<Family, BTreeSet<String>>,
    /// The highest resource version that each watch has delivered.
    seen: HashMap<Option<String>, u64>,
}

impl<K> Default for Store<K> {
    fn default() -> Self {
        Self(Mutex::new(Objects { all: BTreeMap::new(), members: BTreeMap::new(), seen: HashMap::new() }))
    }
}

fn name_of(object: &impl Resource) -> Name {
    (object.namespace().unwrap_or_default(), object.name_any())
}

/// Resource versions of one kind are increasing numbers.
pub fn version(object: &impl Resource) -> u64 {
    object.meta().resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or(0)
}

impl Cache {
    /// Starts the watches, and returns once each has listed everything.
    pub async fn start(client: &Client, namespaces: Vec<String>) -> Arc<Self> {
        let cache = Arc::new(Self { namespaces, ..Self::default() });
        let scopes =
            if cache.namespaces.is_empty() { vec![None] } else { cache.namespaces.iter().cloned().map(Some).collect() };
        let listed = scopes.iter().flat_map(|scope| {
            [
                cache.follow::<Workspace>(client, scope),
                cache.follow::<WorkspaceTemplate>(client, scope),
                cache.follow::<Shell>(client, scope),
                cache.follow::<AgentSession>(client, scope),
                cache.follow::<Pod>(client, scope),
                cache.follow::<PersistentVolumeClaim>(client, scope),
            ]
        });
        futures::future::join_all(listed).await;
        cache
    }

    fn follow<K: Member>(self: &Arc<Self>, client: &Client, scope: &Option<String>) -> oneshot::Receiver<()> {
        let api: Api<DeserializeGuard<K>> =
            scope.as_ref().map_or_else(|| Api::all(client.clone()), |it| Api::namespaced(client.clone(), it));
        let config = watcher::Config { label_selector: K::LABEL.map(String::from), ..watcher::Config::default() };
        let (cache, scope, (listed, done)) = (self.clone(), scope.clone(), oneshot::channel());
        tokio::spawn(async move {
            let (mut events, mut listed, mut listing) =
                (watch_objects(api, config).default_backoff().boxed(), Some(listed), Vec::new());
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Apply(object)) => cache.observe(&scope, object, true),
                    Ok(Event::Delete(object)) => cache.observe(&scope, object, false),
                    Ok(Event::Init) => listing.clear(),
                    Ok(Event::InitApply(object)) => listing.push(object),
                    Ok(Event::InitDone) => {
                        cache.relisted(&scope, std::mem::take(&mut listing));
                        listed.take().map(|listed| listed.send(()));
                    }
                    Err(error) => {
                        tracing::warn!(kind = %K::kind(&()), error = crate::describe(&error), "a watch failed")
                    }
                }
            }
        });
        done
    }

    fn relisted<K: Member>(&self, scope: &Option<String>, listing: Vec<DeserializeGuard<K>>) {
        let present: HashSet<Name> = listing.iter().map(name_of).collect();
        {
            let objects = &mut *K::store(self).0.lock();
            let gone = objects
                .all
                .keys()
                .filter(|name| scope.as_ref().is_none_or(|it| *it == name.0) && !present.contains(*name));
            gone.cloned().collect::<Vec<_>>().into_iter().for_each(|name| self.put(objects, name, None));
        }
        listing.into_iter().for_each(|object| self.observe(scope, object, true));
    }

    fn observe<K: Member>(&self, scope: &Option<String>, mut object: DeserializeGuard<K>, exists: bool) {
        let (objects, name, number) = (&mut *K::store(self).0.lock(), name_of(&object), version(&object));
        let seen = objects.seen.entry(scope.clone()).or_default();
        *seen = number.max(*seen);
        // The answer to a delete can have the very version of the deletion.
        let ahead =
            matches!(objects.all.get(&name), Some(Ok(known)) if version(&**known) >= number + u64::from(!exists));
        if !ahead {
            object.meta_mut().managed_fields = None;
            self.put(objects, name, exists.then(|| object.0.map(Arc::new).map_err(Box::new)));
        }
    }

    /// Takes an object that the API server has just returned, ahead of its watch event.
    pub fn learn<K: Member>(&self, mut object: K) -> Arc<K> {
        object.meta_mut().managed_fields = None;
        let (objects, name, number) = (&mut *K::store(self).0.lock(), name_of(&object), version(&object));
        let (object, scope) = (Arc::new(object), Some(name.0.clone()).filter(|_| !self.namespaces.is_empty()));
        // Once the watch has passed this version, it may also have delivered the object's deletion.
        let is_news = objects.seen.get(&scope).is_none_or(|seen| *seen < number);
        let watched = K::LABEL.is_none_or(|label| object.labels().contains_key(label));
        if is_news && watched && !matches!(objects.all.get(&name), Some(Ok(known)) if version(&**known) >= number) {
            self.put(objects, name, Some(Ok(object.clone())));
        }
        object
    }

    fn put<K: Member>(&self, objects: &mut Objects<K>, name: Name, entry: Option<Result<Arc<K>, Box<InvalidObject>>>) {
        let family = |entry: &Result<Arc<K>, Box<InvalidObject>>| Family {
            namespace: name.0.clone(),
            head: entry.as_ref().map_or(Head::Undecodable, |object| object.head()),
        };
        let (old, new) = (objects.all.remove(&name).as_ref().map(family), entry.as_ref().map(family));
        if let Some(old) = &old
            && objects.members.get_mut(old).is_some_and(|names| names.remove(&name.1) && names.is_empty())
        {
            objects.members.remove(old);
        }
        if let Some((family, entry)) = new.clone().zip(entry) {
            objects.members.entry(family).or_default().insert(name.1.clone());
            objects.all.insert(name, entry);
        }
        self.touched.lock().iter_mut().for_each(|touched| touched.extend(old.iter().chain(&new).cloned()));
        self.changed.send_replace(());
    }

    pub fn watches(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|watched| watched == namespace)
    }

    pub fn get<K: Member>(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        K::store(self).0.lock().all.get(&(namespace.into(), name.into()))?.as_ref().ok().cloned()
    }

    pub fn members<K: Member>(&self, family: &Family) -> Vec<Arc<K>> {
        let objects = K::store(self).0.lock();
        let entry = |name: &String| objects.all.get(&(family.namespace.clone(), name.clone()))?.as_ref().ok().cloned();
        objects.members.get(family).into_iter().flatten().filter_map(entry).collect()
    }

    pub fn all<K: Member>(&self) -> Vec<Arc<K>> {
        K::store(self).0.lock().all.values().flatten().cloned().collect()
    }

    pub fn undecodable<K: Member>(&self, namespace: &str) -> Vec<InvalidObject> {
        let objects = K::store(self).0.lock();
        let entry =
            |name: &String| objects.all.get(&(namespace.into(), name.clone()))?.as_ref().err().map(|it| (**it).clone());
        objects
            .members
            .get(&Family { namespace: namespace.into(), head: Head::Undecodable })
            .into_iter()
            .flatten()
            .filter_map(entry)
            .collect()
    }

    /// Fires on any change.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// The families that changed since the last call. The first call gives them all.
    pub fn take_touched(&self) -> HashSet<Family> {
        fn families<K>(store: &Store<K>) -> Vec<Family> {
            store.0.lock().members.keys().cloned().collect()
        }
        let touched = self.touched.lock().replace(HashSet::new());
        touched.unwrap_or_else(|| {
            let own = [
                families(&self.workspaces),
                families(&self.templates),
                families(&self.shells),
                families(&self.agent_sessions),
            ];
            own.into_iter().flatten().collect()
        })
    }

    /// Stops noting changes, until [`Self::take_touched`] is called again.
    pub fn stop_noting(&self) {
        *self.touched.lock() = None;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shell(version: u32, workspace: serde_json::Value) -> DeserializeGuard<Shell> {
        let metadata = json!({"namespace": "n", "name": "a", "resourceVersion": version.to_string()});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"workspace": workspace}})).unwrap()
    }

    #[test]
    fn neither_a_late_event_nor_a_late_response_turns_time_back() {
        let cache = Cache::default();
        cache.learn(shell(5, json!("w")).0.unwrap());
        cache.observe(&None, shell(4, json!("w")), true);
        assert_eq!(cache.get::<Shell>("n", "a").map(|shell| version(&*shell)), Some(5));

        cache.observe(&None, shell(7, json!("w")), false);
        cache.learn(shell(6, json!("w")).0.unwrap());
        assert!(cache.get::<Shell>("n", "a").is_none());
    }

    #[test]
    fn a_deletion_wins_over_an_answer_of_the_same_version() {
        let cache = Cache::default();
        cache.learn(shell(5, json!("w")).0.unwrap());
        cache.observe(&None, shell(5, json!("w")), false);
        assert!(cache.get::<Shell>("n", "a").is_none());
    }

    #[test]
    fn an_object_that_stops_decoding_leaves_its_family() {
        let (cache, family) = (Cache::default(), Family { namespace: "n".into(), head: Head::Workspace("w".into()) });
        cache.observe(&None, shell(1, json!("w")), true);
        assert_eq!((cache.members::<Shell>(&family).len(), cache.take_touched().len()), (1, 1));
        cache.observe(&None, shell(2, json!(7)), true);
        assert_eq!((cache.members::<Shell>(&family).len(), cache.undecodable::<Shell>("n").len()), (0, 1));
        assert_eq!(cache.take_touched().len(), 2);
    }
}
