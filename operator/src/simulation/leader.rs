//! One operator process. It stands in for the dispatcher, and wakes every reconciler at any change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use ptyard_api::{AccessBroker, AgentSession, AgentTask, Shell, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::Head;

use super::api_server::{ApiServer, NAMESPACE};
use super::cluster::Cluster;
use super::simulated_environment::SimulatedEnvironment;
use crate::broker::BrokerReconciler;
use crate::environment::{Object, Result};
use crate::metrics::Metrics;
use crate::options::PodOptions;
use crate::pool::PoolReconciler;
use crate::reconcile::{Context, Next, Reconciler};
use crate::task::QueueReconciler;
use crate::workspace::WorkspaceReconciler;

const RETRY: Duration = Duration::from_millis(200);

/// Gives nothing if the process has crashed in it.
type Reconcile = Box<dyn FnMut() -> Option<Result<Next>>>;

struct Task {
    reconcile: Reconcile,
    /// The cluster's count of changes when it last began.
    seen: Option<u64>,
    due: Option<Instant>,
}

pub struct Leader {
    cluster: Arc<Mutex<Cluster>>,
    context: Arc<Context<SimulatedEnvironment>>,
    tasks: BTreeMap<Head, Task>,
}

impl Leader {
    pub fn new(cluster: Arc<Mutex<Cluster>>) -> Self {
        let environment = SimulatedEnvironment::new(cluster.clone());
        let metrics = Metrics::register(&mut Registry::default());
        Self { cluster, context: Context::new(environment, PodOptions::for_tests(), metrics), tasks: BTreeMap::new() }
    }

    pub fn environment(&self) -> &SimulatedEnvironment {
        &self.context.environment
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.tasks.values().filter_map(|task| task.due).min()
    }

    /// Gives one reconcile to each family that has cause for it. Says whether any had.
    pub fn reconcile(&mut self) -> bool {
        let heads = heads(&self.cluster.lock().api);
        self.tasks.retain(|head, _| heads.contains(head));

        let mut has_run = false;
        for head in heads {
            let changes = self.cluster.lock().changes();
            let now = self.cluster.lock().now.instant;
            let task = self.tasks.entry(head).or_insert_with_key(|head| new_task(&self.context, head));
            if task.seen == Some(changes) && task.due.is_none_or(|due| due > now) {
                continue;
            }

            has_run = true;
            task.seen = Some(changes);
            let delay = match (task.reconcile)() {
                Some(Ok(Next::Wait(timer))) => timer.delay(),
                Some(Ok(Next::Finished)) => None,
                Some(Err(_)) => Some(RETRY),
                None => break,
            };
            task.due = delay.map(|delay| now + delay);
        }
        has_run
    }
}

fn heads(api: &ApiServer) -> BTreeSet<Head> {
    fn of<K: Object>(api: &ApiServer) -> Vec<Head> {
        api.all::<K>().iter().map(|object| object.head()).collect()
    }
    let heads = [
        of::<Workspace>(api),
        of::<WorkspaceTemplate>(api),
        of::<Shell>(api),
        of::<AgentSession>(api),
        of::<AgentTask>(api),
        api.all::<AgentTask>().iter().map(|_| Head::Queue).collect(),
        of::<Pod>(api),
        of::<AccessBroker>(api),
        of::<NetworkPolicy>(api),
    ];
    heads.into_iter().flatten().filter(|head| *head != Head::OtherPolicies).collect()
}

fn new_task(context: &Arc<Context<SimulatedEnvironment>>, head: &Head) -> Task {
    let context = context.clone();
    let reconcile = match head.clone() {
        Head::Workspace(name) => polling(WorkspaceReconciler::new(context, NAMESPACE.into(), name, Arc::default())),
        Head::Template(name) => polling(PoolReconciler::new(context, NAMESPACE.into(), name, Arc::default())),
        Head::Broker(name) => polling(BrokerReconciler::new(context, NAMESPACE.into(), name, Arc::default())),
        Head::Queue => polling(QueueReconciler::new(context, NAMESPACE.into())),
        Head::Undecodable | Head::OtherBudgets | Head::OtherPolicies => {
            unreachable!("no object of those kinds here has such a head")
        }
    };
    Task { reconcile, seen: None, due: None }
}

/// Nothing in the simulation waits, so one poll runs a whole reconcile.
fn polling(mut reconciler: impl Reconciler) -> Reconcile {
    Box::new(move || reconciler.reconcile().now_or_never())
}
