//! What a reconciler may ask of the world.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::AccessBroker;
use ptyard_archive::Inventory;
use ptyard_cluster::cache::Family;
use ptyard_cluster::sidecars::Address;
use tokio::sync::Notify;

use super::error::Result;
use super::event::Event;
use super::pull::Pull;
use super::write::{Object, Target, Write};
use crate::broker_link::{BrokerAddress, BrokerLink};
use crate::clock::Now;
use crate::seed::Seed;
use crate::sidecar::Link;
use crate::verdict::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    Immediate,
    /// It is put off while the API server is busy with others.
    CanWait,
}

#[derive(Debug, Clone, PartialEq)]
pub enum WarningSearch {
    Done(Option<Cause>),
    Postponed,
}

/// The plain functions answer from the cache, which can be behind. The others ask the API server, and each answer
/// goes straight into the cache.
pub trait Environment: Send + Sync + 'static {
    fn now(&self) -> Now;

    fn seed(&self) -> Seed;

    fn get<K: Object>(&self, namespace: &str, name: &str) -> Option<Arc<K>>;

    fn members<K: Object>(&self, family: &Family) -> Vec<Arc<K>>;

    /// It looks at each of the namespace's objects of that kind.
    fn find<K: Object>(&self, namespace: &str, is_wanted: impl Fn(&K) -> bool) -> Vec<Arc<K>>;

    /// False if the operator may not list the namespace's PodDisruptionBudgets.
    fn sees_budgets(&self, namespace: &str) -> bool;

    fn is_node_draining(&self, name: &str) -> bool;

    /// Also for a claim that `get` does not give, because it is not ptyard's.
    fn is_claim_deleting(&self, namespace: &str, name: &str) -> bool;

    /// Whether an object of this name exists that `get` cannot give.
    fn is_undecodable<K: Object>(&self, namespace: &str, name: &str) -> bool;

    /// Reads past the cache, for a decision that a late watch event must not sway.
    fn read<K: Object>(&self, namespace: &str, name: &str) -> impl Future<Output = Result<Option<Arc<K>>>> + Send;

    /// The UIDs of a workspace's Shells or AgentSessions that are not being deleted, decodable or not.
    fn child_uids<K: Object>(
        &self,
        namespace: &str,
        workspace: &str,
    ) -> impl Future<Output = Result<Vec<String>>> + Send;

    /// The latest warning about an object. The kubelet and provisioners report some causes nowhere else.
    fn latest_warning(&self, about: &Target, urgency: Urgency) -> impl Future<Output = WarningSearch> + Send;

    /// Gives the version that the write has left.
    fn write(&self, write: &Write) -> impl Future<Output = Result<Target>> + Send;

    /// Gives a pod its certificate, unless it has one.
    fn create_certificate(&self, pod: &Pod) -> impl Future<Output = Result<()>> + Send;

    /// Gives a broker its first certificate in a Secret of this name, unless that exists.
    fn create_broker_certificate(&self, broker: &AccessBroker, name: &str) -> impl Future<Output = Result<()>> + Send;

    /// What a pod shows its broker while it has this owner. Every leader derives the same, and nobody else can.
    fn token(&self, pod_uid: &str, owner_uid: &str) -> String;

    /// Has these families reconciled, for a change that is in no object.
    fn wake(&self, families: Vec<Family>);

    /// Records an Event in the background.
    fn record(&self, event: Event);

    /// `wake` is notified whenever the link's state changes.
    fn open_link(&self, address: Address, wake: Arc<Notify>) -> Link;

    fn open_broker_link(&self, address: BrokerAddress, wake: Arc<Notify>) -> BrokerLink;

    fn has_archive(&self) -> bool;

    /// Copies a pod's records to the archive, if there is one. `wake` is notified once that is over.
    fn start_pull(&self, address: Address, inventory: Inventory, wake: Arc<Notify>) -> Option<Pull>;
}
