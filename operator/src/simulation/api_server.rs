//! Stores objects, with the versions, preconditions and graceful deletion of the real one.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use ptyard_api::{AccessBroker, AgentSession, AgentTask, Shell, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::BrokerPod;
use serde_json::{Value, json};

use crate::environment::{Change, Error, Kind, Object, Result, Target, Write};

pub const NAMESPACE: &str = "test";

#[derive(Clone)]
struct Stored {
    json: Arc<Value>,
    typed: Arc<dyn Any + Send + Sync>,
}

/// A clone is a snapshot.
#[derive(Clone, Default)]
pub struct ApiServer {
    objects: BTreeMap<(Kind, String), Stored>,
    /// Goes up with each change.
    pub version: u64,
}

impl ApiServer {
    pub fn get<K: Object>(&self, name: &str) -> Option<Arc<K>> {
        self.objects.get(&(K::KIND, name.into()))?.typed.clone().downcast().ok()
    }

    pub fn all<K: Object>(&self) -> Vec<Arc<K>> {
        self.objects.values().filter_map(|stored| stored.typed.clone().downcast().ok()).collect()
    }

    /// Null if there is no such object.
    pub fn json(&self, kind: Kind, name: &str) -> Value {
        self.objects.get(&(kind, name.into())).map_or(Value::Null, |stored| (*stored.json).clone())
    }

    pub fn write(&mut self, write: &Write, now: &Time) -> Result<Target> {
        let Target { kind, name, uid, version, .. } = &write.target;
        let current = self.json(*kind, name);
        let metadata = &current["metadata"];
        if metadata["uid"] != json!(uid) || metadata["resourceVersion"] != json!(version) {
            return Err(Error::Stale);
        }

        match &write.change {
            Change::Create(object) => self.create(*kind, object.clone(), now),
            Change::Patch(patch) => self.patch(*kind, name, patch),
            Change::Status(status) => self.update(*kind, name, |object| object["status"] = status.clone()),
            Change::Delete => self.delete(*kind, name, now),
        }

        let metadata = self.json(*kind, name)["metadata"].clone();
        let text = |field: &str| metadata[field].as_str().map(String::from);
        Ok(Target { uid: text("uid"), version: text("resourceVersion"), ..write.target.clone() })
    }

    pub fn create(&mut self, kind: Kind, mut object: Value, now: &Time) {
        let metadata = &mut object["metadata"];
        metadata["namespace"] = json!(NAMESPACE);
        metadata["uid"] = json!(format!("uid-{}", self.version));
        metadata["generation"] = json!(1);
        metadata["creationTimestamp"] = json!(now);
        self.store(kind, object);
    }

    pub fn patch(&mut self, kind: Kind, name: &str, patch: &Value) {
        self.update(kind, name, |object| json_patch::merge(object, patch));
    }

    /// Pods and claims linger until the node lets go of them.
    pub fn delete(&mut self, kind: Kind, name: &str, now: &Time) {
        match kind {
            Kind::Pod | Kind::Claim => self.patch(kind, name, &json!({"metadata": {"deletionTimestamp": now}})),
            _ => self.remove(kind, name),
        }
    }

    pub fn remove(&mut self, kind: Kind, name: &str) {
        self.objects.remove(&(kind, name.into()));
        self.version += 1;
    }

    /// Deletes the objects whose owners are all gone.
    pub fn collect_garbage(&mut self, now: &Time) {
        let exists = |uid: &Value| self.objects.values().any(|stored| stored.json["metadata"]["uid"] == *uid);
        let mut orphans = Vec::new();
        for (key, stored) in &self.objects {
            let metadata = &stored.json["metadata"];
            let Some(owners) = metadata["ownerReferences"].as_array() else { continue };
            let is_orphan = !owners.is_empty() && !owners.iter().any(|owner| exists(&owner["uid"]));
            if is_orphan && metadata["deletionTimestamp"].is_null() {
                orphans.push(key.clone());
            }
        }

        for (kind, name) in orphans {
            self.delete(kind, &name, now);
        }
    }

    /// A write that changes nothing leaves the version as it is.
    fn update(&mut self, kind: Kind, name: &str, change: impl FnOnce(&mut Value)) {
        let before = self.json(kind, name);
        assert!(!before.is_null(), "there is no {kind:?} {name}");
        let mut object = before.clone();
        change(&mut object);

        if object["spec"] != before["spec"] {
            object["metadata"]["generation"] = json!(before["metadata"]["generation"].as_i64().unwrap() + 1);
        }
        if object != before {
            self.store(kind, object);
        }
    }

    fn store(&mut self, kind: Kind, mut object: Value) {
        self.version += 1;
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());

        let typed = match kind {
            Kind::Workspace => decode::<Workspace>(&object),
            Kind::Template => decode::<WorkspaceTemplate>(&object),
            Kind::Shell => decode::<Shell>(&object),
            Kind::AgentSession => decode::<AgentSession>(&object),
            Kind::Task => decode::<AgentTask>(&object),
            Kind::Pod => decode::<Pod>(&object),
            Kind::Claim => decode::<PersistentVolumeClaim>(&object),
            Kind::Budget => decode::<PodDisruptionBudget>(&object),
            Kind::Broker => decode::<AccessBroker>(&object),
            Kind::BrokerPod => decode::<BrokerPod>(&object),
            Kind::Deployment => decode::<Deployment>(&object),
            Kind::Service => decode::<Service>(&object),
            Kind::Policy => decode::<NetworkPolicy>(&object),
        };
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        self.objects.insert((kind, name), Stored { json: Arc::new(object), typed });
    }
}

fn decode<K: Object>(object: &Value) -> Arc<dyn Any + Send + Sync> {
    Arc::new(K::deserialize(object).unwrap())
}
