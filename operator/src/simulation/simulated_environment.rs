//! One operator process's way to the simulated cluster, with the faults that can strike it.

use std::future::pending;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use parking_lot::Mutex;
use ptyard_api::AccessBroker;
use ptyard_archive::Inventory;
use ptyard_cluster::cache::{Family, Head};
use ptyard_cluster::sidecars::Address;
use tokio::sync::Notify;

use super::api_server::ApiServer;
use super::cluster::Cluster;
use crate::broker_link::{BrokerAddress, BrokerLink};
use crate::clock::Now;
use crate::digest::digest;
use crate::environment::{Environment, Error, Event, Object, Pull, Result, Target, Urgency, WarningSearch, Write};
use crate::ownership::is_deleting;
use crate::seed::Seed;
use crate::sidecar::Link;

/// What goes wrong at one write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The process dies. Its orders so far have arrived, and the write has not.
    CrashBefore,
    /// The process dies, and the write is the last thing that it has done.
    CrashAfter,
    /// The write is not made, and times out.
    LostRequest,
    /// The write is made, and times out.
    LostAnswer,
}

#[derive(Default)]
pub struct Process {
    /// The fault to come, and how many writes go well before it.
    pub planned: Option<(Fault, usize)>,
    pub has_crashed: bool,
    /// What the cache holds, if its watches have stopped.
    pub frozen_cache: Option<ApiServer>,
    /// The write that a fault kept from arriving.
    pub undelivered: Option<Write>,
}

pub struct SimulatedEnvironment {
    cluster: Arc<Mutex<Cluster>>,
    pub process: Mutex<Process>,
    random: Mutex<fastrand::Rng>,
}

impl SimulatedEnvironment {
    pub fn new(cluster: Arc<Mutex<Cluster>>) -> Self {
        let random = fastrand::Rng::with_seed(cluster.lock().changes());
        Self { cluster, process: Mutex::default(), random: Mutex::new(random) }
    }

    fn cache<T>(&self, read: impl FnOnce(&ApiServer) -> T) -> T {
        match &self.process.lock().frozen_cache {
            Some(frozen) => read(frozen),
            None => read(&self.cluster.lock().api),
        }
    }

    /// A process that has crashed never gets any further, which is how the leader knows.
    async fn with_faults<T>(&self, write: impl FnOnce(&mut Cluster) -> Result<T>) -> Result<T> {
        match self.try_write(write) {
            Some(result) => result,
            None => pending().await,
        }
    }

    fn try_write<T>(&self, write: impl FnOnce(&mut Cluster) -> Result<T>) -> Option<Result<T>> {
        let mut process = self.process.lock();
        if process.has_crashed {
            return None;
        }
        let cluster = &mut *self.cluster.lock();
        cluster.deliver_orders();

        let fault = match process.planned.take() {
            Some((fault, 0)) => fault,
            later => {
                process.planned = later.map(|(fault, writes)| (fault, writes - 1));
                return Some(write(cluster));
            }
        };
        if matches!(fault, Fault::CrashAfter | Fault::LostAnswer) {
            let _unheard = write(cluster);
        }
        process.has_crashed = matches!(fault, Fault::CrashBefore | Fault::CrashAfter);
        if process.has_crashed { None } else { Some(Err(Error::TimedOut)) }
    }
}

impl Environment for SimulatedEnvironment {
    fn now(&self) -> Now {
        self.cluster.lock().now
    }

    fn seed(&self) -> Seed {
        Seed(self.random.lock().u64(..))
    }

    fn get<K: Object>(&self, _namespace: &str, name: &str) -> Option<Arc<K>> {
        self.cache(|api| api.get(name))
    }

    fn members<K: Object>(&self, family: &Family) -> Vec<Arc<K>> {
        let mut members = self.cache(ApiServer::all::<K>);
        members.retain(|object| object.head() == family.head);
        members
    }

    fn find<K: Object>(&self, _namespace: &str, is_wanted: impl Fn(&K) -> bool) -> Vec<Arc<K>> {
        let mut objects = self.cache(ApiServer::all::<K>);
        objects.retain(|object| is_wanted(object));
        objects
    }

    fn sees_budgets(&self, _namespace: &str) -> bool {
        !self.cluster.lock().hides_budgets
    }

    fn is_node_draining(&self, _name: &str) -> bool {
        self.cluster.lock().is_draining()
    }

    fn is_claim_deleting(&self, _namespace: &str, name: &str) -> bool {
        self.cache(|api| api.get::<PersistentVolumeClaim>(name)).is_some_and(|claim| is_deleting(&*claim))
    }

    fn is_undecodable<K: Object>(&self, _namespace: &str, _name: &str) -> bool {
        false
    }

    async fn read<K: Object>(&self, _namespace: &str, name: &str) -> Result<Option<Arc<K>>> {
        Ok(self.cluster.lock().api.get(name))
    }

    async fn child_uids<K: Object>(&self, _namespace: &str, workspace: &str) -> Result<Vec<String>> {
        let head = Head::Workspace(workspace.into());
        let children = self.cluster.lock().api.all::<K>();
        Ok(children.iter().filter(|child| child.head() == head).filter_map(|child| child.uid()).collect())
    }

    async fn latest_warning(&self, _about: &Target, _urgency: Urgency) -> WarningSearch {
        WarningSearch::Done(None)
    }

    async fn write(&self, write: &Write) -> Result<Target> {
        if matches!(self.process.lock().planned, Some((Fault::CrashBefore | Fault::LostRequest, 0))) {
            self.process.lock().undelivered = Some(write.clone());
        }
        self.with_faults(|cluster| cluster.write(write)).await
    }

    async fn create_certificate(&self, pod: &Pod) -> Result<()> {
        self.with_faults(|cluster| {
            cluster.certified_pods.extend(pod.uid());
            Ok(())
        })
        .await
    }

    async fn create_broker_certificate(&self, _broker: &AccessBroker, _name: &str) -> Result<()> {
        self.with_faults(|_| Ok(())).await
    }

    fn token(&self, pod_uid: &str, owner_uid: &str) -> String {
        digest(&(pod_uid, owner_uid))
    }

    fn wake(&self, families: Vec<Family>) {
        if !families.is_empty() {
            self.cluster.lock().wake_reconcilers();
        }
    }

    fn record(&self, event: Event) {
        self.cluster.lock().events.push(event);
    }

    fn open_link(&self, address: Address, _wake: Arc<Notify>) -> Link {
        let channel = self.cluster.lock().open_wire(address.pod_uid.clone());
        Link::simulated(address, channel)
    }

    fn open_broker_link(&self, address: BrokerAddress, wake: Arc<Notify>) -> BrokerLink {
        let (link, far_end) = BrokerLink::new(address, wake, self.now().instant);
        self.cluster.lock().brokers.dialled(far_end);
        link
    }

    fn has_archive(&self) -> bool {
        self.cluster.lock().archive.is_some()
    }

    fn start_pull(&self, address: Address, inventory: Inventory, _wake: Arc<Notify>) -> Option<Pull> {
        Some(self.cluster.lock().archive.as_mut()?.start_pull(address.pod_uid, inventory))
    }
}
