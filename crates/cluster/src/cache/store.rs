//! The cached objects of one kind, by name and by family. No I/O.
//!
//! Objects arrive from watches and from the API server's answers, in any order. Neither may turn time back.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use kube::core::error_boundary::InvalidObject;
use kube::{Resource, ResourceExt};

use super::family::{Family, Head};

/// An object's resource version. Those of one kind are increasing numbers.
pub fn version(object: &impl Resource) -> u64 {
    let version = object.meta().resource_version.as_deref();
    version.and_then(|version| version.parse().ok()).unwrap_or(0)
}

/// What one watch covers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Scope {
    Cluster,
    Namespace(String),
}

impl Scope {
    pub(super) fn covers(&self, key: &Key) -> bool {
        match self {
            Self::Cluster => true,
            Self::Namespace(namespace) => *namespace == key.namespace,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    namespace: String,
    name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn cluster_wide(name: &str) -> Self {
        Self::new("", name)
    }

    pub fn of(object: &impl Resource) -> Self {
        Self { namespace: object.namespace().unwrap_or_default(), name: object.name_any() }
    }
}

pub enum Entry<K> {
    Decoded { object: Arc<K>, head: Head },
    Undecodable(Box<InvalidObject>),
}

impl<K> Entry<K> {
    fn decoded(&self) -> Option<&Arc<K>> {
        match self {
            Self::Decoded { object, .. } => Some(object),
            Self::Undecodable(_) => None,
        }
    }

    fn family(&self, key: &Key) -> Family {
        let head = match self {
            Self::Decoded { head, .. } => head.clone(),
            Self::Undecodable(_) => Head::Undecodable,
        };
        Family { namespace: key.namespace.clone(), head }
    }
}

/// Each method that changes the store returns the families that the change touched.
pub struct Store<K> {
    entries: BTreeMap<Key, Entry<K>>,
    by_family: BTreeMap<Family, BTreeSet<Key>>,
    /// The highest resource version that each watch has delivered.
    delivered: HashMap<Scope, u64>,
    /// The watches that have listed everything at least once.
    listed: HashSet<Scope>,
}

impl<K> Default for Store<K> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), by_family: BTreeMap::new(), delivered: HashMap::new(), listed: HashSet::new() }
    }
}

impl<K: Resource> Store<K> {
    /// A watch says that an object was created or changed.
    pub(super) fn applied(&mut self, scope: &Scope, key: Key, version: u64, entry: Entry<K>) -> Vec<Family> {
        self.note_delivered(scope, version);
        self.insert_if_newer(key, version, entry)
    }

    /// A watch says that an object was deleted.
    pub(super) fn deleted(&mut self, scope: &Scope, key: &Key, version: u64) -> Vec<Family> {
        self.note_delivered(scope, version);

        // The answer to a delete can have the very version of the deletion, so only a later one outlives it.
        if self.version_of(key).is_some_and(|known| known > version) {
            return Vec::new();
        }
        self.remove(key).into_iter().collect()
    }

    /// A watch has listed its scope again, and what it did not find is gone.
    pub(super) fn retain_listed(&mut self, scope: &Scope, listed: &HashSet<Key>) -> Vec<Family> {
        let is_gone = |key: &&Key| scope.covers(key) && !listed.contains(key);
        let gone: Vec<Key> = self.entries.keys().filter(is_gone).cloned().collect();

        let mut touched = Vec::new();
        for key in gone {
            touched.extend(self.remove(&key));
        }
        touched
    }

    /// The API server has answered a request with this object.
    pub(super) fn answered(&mut self, scope: &Scope, key: Key, version: u64, entry: Entry<K>) -> Vec<Family> {
        // Once the watch has passed this version, it may also have delivered the object's deletion.
        if self.delivered.get(scope).is_some_and(|delivered| *delivered >= version) {
            return Vec::new();
        }
        self.insert_if_newer(key, version, entry)
    }

    pub(super) fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.entries.get(key)?.decoded().cloned()
    }

    pub(super) fn all(&self) -> Vec<Arc<K>> {
        self.entries.values().filter_map(Entry::decoded).cloned().collect()
    }

    pub(super) fn find(&self, namespace: &str, is_wanted: impl Fn(&K) -> bool) -> Vec<Arc<K>> {
        let entries = self.entries.range(Key::new(namespace, "")..).take_while(|(key, _)| key.namespace == namespace);
        entries.filter_map(|(_, entry)| entry.decoded()).filter(|object| is_wanted(object)).cloned().collect()
    }

    pub(super) fn members(&self, family: &Family) -> Vec<Arc<K>> {
        self.entries_of(family).filter_map(Entry::decoded).cloned().collect()
    }

    pub(super) fn undecodable(&self, namespace: &str) -> Vec<InvalidObject> {
        let family = Family { namespace: namespace.into(), head: Head::Undecodable };

        let mut objects = Vec::new();
        for entry in self.entries_of(&family) {
            if let Entry::Undecodable(object) = entry {
                objects.push(InvalidObject::clone(object));
            }
        }
        objects
    }

    pub(super) fn families(&self) -> impl Iterator<Item = Family> {
        self.by_family.keys().cloned()
    }

    /// Says whether it is the first time.
    pub(super) fn note_listed(&mut self, scope: &Scope) -> bool {
        self.listed.insert(scope.clone())
    }

    pub(super) fn has_listed(&self, scope: &Scope) -> bool {
        self.listed.contains(scope)
    }

    fn entries_of(&self, family: &Family) -> impl Iterator<Item = &Entry<K>> {
        let keys = self.by_family.get(family).into_iter().flatten();
        keys.filter_map(|key| self.entries.get(key))
    }

    fn version_of(&self, key: &Key) -> Option<u64> {
        let object = self.entries.get(key)?.decoded()?;
        Some(version(object.as_ref()))
    }

    fn note_delivered(&mut self, scope: &Scope, version: u64) {
        let delivered = self.delivered.entry(scope.clone()).or_default();
        *delivered = version.max(*delivered);
    }

    fn insert_if_newer(&mut self, key: Key, version: u64, entry: Entry<K>) -> Vec<Family> {
        if self.version_of(&key).is_some_and(|known| known >= version) {
            return Vec::new();
        }

        let old_family = self.remove(&key);
        let new_family = entry.family(&key);
        self.by_family.entry(new_family.clone()).or_default().insert(key.clone());
        self.entries.insert(key, entry);

        old_family.into_iter().chain([new_family]).collect()
    }

    /// Returns the family that the object was in.
    fn remove(&mut self, key: &Key) -> Option<Family> {
        let family = self.entries.remove(key)?.family(key);

        if let Some(keys) = self.by_family.get_mut(&family) {
            keys.remove(key);
            if keys.is_empty() {
                self.by_family.remove(&family);
            }
        }
        Some(family)
    }
}
