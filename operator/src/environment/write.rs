//! A write to the API server, as a value that a plan can return and a test can look at.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;
use ptyard_api::{AccessBroker, AgentSession, AgentTask, Shell, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::{BrokerPod, Member};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Workspace,
    Template,
    Shell,
    AgentSession,
    Task,
    Pod,
    Claim,
    Budget,
    Broker,
    BrokerPod,
    Deployment,
    Service,
    Policy,
}

/// A kind of object that the operator watches and writes.
pub trait Object: Member + Serialize {
    const KIND: Kind;
}

impl Object for Workspace {
    const KIND: Kind = Kind::Workspace;
}

impl Object for WorkspaceTemplate {
    const KIND: Kind = Kind::Template;
}

impl Object for Shell {
    const KIND: Kind = Kind::Shell;
}

impl Object for AgentSession {
    const KIND: Kind = Kind::AgentSession;
}

impl Object for AgentTask {
    const KIND: Kind = Kind::Task;
}

impl Object for Pod {
    const KIND: Kind = Kind::Pod;
}

impl Object for PersistentVolumeClaim {
    const KIND: Kind = Kind::Claim;
}

impl Object for PodDisruptionBudget {
    const KIND: Kind = Kind::Budget;
}

impl Object for AccessBroker {
    const KIND: Kind = Kind::Broker;
}

impl Object for BrokerPod {
    const KIND: Kind = Kind::BrokerPod;
}

impl Object for Deployment {
    const KIND: Kind = Kind::Deployment;
}

impl Object for Service {
    const KIND: Kind = Kind::Service;
}

impl Object for NetworkPolicy {
    const KIND: Kind = Kind::Policy;
}

/// One version of one object. One that is still to be created has neither a UID nor a version.
#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub uid: Option<String>,
    pub version: Option<String>,
}

impl Target {
    pub fn of<K: Object>(object: &K) -> Self {
        Self {
            kind: K::KIND,
            namespace: object.namespace().unwrap_or_default(),
            name: object.name_any(),
            uid: object.uid(),
            version: object.resource_version(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Create(Value),
    /// A JSON merge patch.
    Patch(Value),
    /// Replaces the whole status.
    Status(Value),
    Delete,
}

/// Every write to an existing object applies only to the version that was observed. There is no other sort.
#[derive(Debug, Clone, PartialEq)]
pub struct Write {
    pub target: Target,
    pub change: Change,
}

impl Write {
    pub fn create(object: &impl Object) -> Self {
        Self { target: Target::of(object), change: Change::Create(json!(object)) }
    }

    pub fn patch(object: &impl Object, patch: Value) -> Self {
        Self { target: Target::of(object), change: Change::Patch(patch) }
    }

    pub fn status(object: &impl Object, status: &impl Serialize) -> Self {
        Self { target: Target::of(object), change: Change::Status(json!(status)) }
    }

    pub fn delete(object: &impl Object) -> Self {
        Self { target: Target::of(object), change: Change::Delete }
    }
}
