//! Runs one task for each family of objects, and wakes it when any of them changes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use ptyard_api::{AgentTask, AgentTaskPhase, Reason, Workspace, condition};
use ptyard_cluster::cache::{Cache, Family, Head, Member};
use tokio::sync::Notify;
use tokio::task::{self, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use crate::backoff::Backoff;
use crate::broker::BrokerReconciler;
use crate::environment::{Error, Kubernetes};
use crate::metrics::{Metrics, ReconcileResult};
use crate::pool::PoolReconciler;
use crate::reconcile::{Context, Next, Reconciler};
use crate::task::QueueReconciler;
use crate::undecodable::UndecodableReconciler;
use crate::workspace::WorkspaceReconciler;

/// A reconcile that takes longer is stuck on the API server, and starts over.
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(60);
/// When a reconcile that failed is repeated, if no change brings one sooner.
const RETRY: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(30));
const PAUSE_AFTER_PANIC: Duration = Duration::from_millis(200);
/// A `ttl` can be longer than a timer can count.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

struct Task {
    id: task::Id,
    wake: Arc<Notify>,
}

struct Dispatcher {
    context: Arc<Context<Kubernetes>>,
    tasks: JoinSet<()>,
    running: HashMap<Family, Task>,
}

/// Runs until it is dropped, which ends every task and link.
pub async fn run(context: &Arc<Context<Kubernetes>>) {
    let cache = &context.environment.cache;
    let mut changed = cache.subscribe();
    let mut dispatcher = Dispatcher { context: context.clone(), tasks: JoinSet::new(), running: HashMap::new() };

    loop {
        let touched = cache.take_touched();
        let dependents = dependents(cache, &touched);
        let brokers = brokers(cache, &touched);
        let tasks = waiting_tasks(cache, &touched);
        for family in touched.into_iter().chain(dependents).chain(brokers).chain(tasks) {
            dispatcher.wake(family);
        }

        tokio::select! {
            _ = changed.changed() => {}
            Some(ended) = dispatcher.tasks.join_next_with_id() => match ended {
                Ok((id, ())) => dispatcher.task_finished(id),
                Err(error) => dispatcher.task_panicked(error).await,
            },
        }
    }
}

/// The workspaces that use a template which changed, or whose namespace has a budget which did.
fn dependents(cache: &Cache, touched: &HashSet<Family>) -> Vec<Family> {
    if !touched.iter().any(|family| matches!(family.head, Head::Template(_) | Head::OtherBudgets)) {
        return Vec::new();
    }

    let mut dependents = Vec::new();
    for workspace in cache.all::<Workspace>() {
        let family = |head| Family { namespace: workspace.namespace().unwrap_or_default(), head };
        let template = workspace.spec.template.clone().map(Head::Template);
        if template.into_iter().chain([Head::OtherBudgets]).any(|head| touched.contains(&family(head))) {
            dependents.push(family(Head::Workspace(workspace.name_any())));
        }
    }
    dependents
}

/// The brokers of each namespace in which a pod, its owner or a NetworkPolicy has changed. Each has a policy there.
fn brokers(cache: &Cache, touched: &HashSet<Family>) -> HashSet<Family> {
    let concerning =
        touched.iter().filter(|it| matches!(it.head, Head::Workspace(_) | Head::Template(_) | Head::OtherPolicies));
    let namespaces: HashSet<_> = concerning.map(|family| &family.namespace).collect();

    let mut brokers = HashSet::new();
    for namespace in namespaces {
        let policies = cache.find::<NetworkPolicy>(namespace, |policy| policy.head() != Head::OtherPolicies);
        brokers.extend(policies.iter().map(|policy| Family { namespace: namespace.clone(), head: policy.head() }));
    }
    brokers
}

/// The queue of each namespace in which a task may now start, and its tasks that wait for a template or a broker.
fn waiting_tasks(cache: &Cache, touched: &HashSet<Family>) -> Vec<Family> {
    let mut has_other_change: HashMap<&str, bool> = HashMap::new();
    for family in touched {
        *has_other_change.entry(&family.namespace).or_default() |= !matches!(family.head, Head::Workspace(_));
    }

    let mut families = Vec::new();
    for (namespace, has_other_change) in has_other_change {
        let family = |head| Family { namespace: namespace.into(), head };
        let queued = cache.find::<AgentTask>(namespace, |task| task.phase() == AgentTaskPhase::Queued);
        if !queued.is_empty() {
            families.push(family(Head::Queue));
        }
        if has_other_change {
            families.extend(queued.iter().filter(|task| is_held_up(task)).map(|task| family(task.head())));
        }
    }
    families
}

fn is_held_up(task: &AgentTask) -> bool {
    task.status.as_ref().and_then(|status| condition::reason(&status.conditions)) != Some(Reason::Queued)
}

impl Dispatcher {
    fn wake(&mut self, family: Family) {
        if let Some(task) = self.running.get(&family) {
            task.wake.notify_one();
            return;
        }

        let context = self.context.clone();
        let namespace = family.namespace.clone();
        let wake = Arc::new(Notify::new());
        match family.head.clone() {
            Head::Workspace(name) => {
                let reconciler = WorkspaceReconciler::new(context, namespace, name, wake.clone());
                self.spawn(family, wake, reconciler);
            }
            Head::Template(name) => {
                let reconciler = PoolReconciler::new(context, namespace, name, wake.clone());
                self.spawn(family, wake, reconciler);
            }
            Head::Broker(name) => {
                let reconciler = BrokerReconciler::new(context, namespace, name, wake.clone());
                self.spawn(family, wake, reconciler);
            }
            Head::Queue => self.spawn(family, wake, QueueReconciler::new(context, namespace)),
            Head::OtherBudgets | Head::OtherPolicies => {}
            Head::Undecodable => self.spawn(family, wake, UndecodableReconciler::new(context, namespace)),
        }
    }

    fn spawn(&mut self, family: Family, wake: Arc<Notify>, reconciler: impl Reconciler) {
        let metrics = self.context.metrics.clone();
        let id = self.tasks.spawn(drive(reconciler, family.clone(), wake.clone(), metrics)).id();
        self.running.insert(family, Task { id, wake });
    }

    fn task_finished(&mut self, id: task::Id) {
        let Some((family, task)) = self.running.extract_if(|_, task| task.id == id).next() else { return };
        let woken_after_its_last_look = task.wake.notified().now_or_never().is_some();
        if woken_after_its_last_look {
            self.wake(family);
        }
    }

    async fn task_panicked(&mut self, error: task::JoinError) {
        let Some((family, _)) = self.running.extract_if(|_, task| task.id == error.id()).next() else { return };
        tracing::error!(?family, %error, "a reconciler crashed");
        sleep(PAUSE_AFTER_PANIC).await;
        self.wake(family);
    }
}

/// Reconciles now, and again whenever it is woken or its timer ends, until nothing is left of the family.
async fn drive<R: Reconciler>(mut reconciler: R, family: Family, wake: Arc<Notify>, metrics: Metrics) {
    let mut failures = 0;
    loop {
        let began = Instant::now();
        let result = timeout(RECONCILE_TIMEOUT, reconciler.reconcile()).await.unwrap_or(Err(Error::TimedOut));
        let label = match &result {
            Ok(_) => ReconcileResult::Ok,
            Err(Error::Stale) => ReconcileResult::Stale,
            Err(error) => {
                tracing::warn!(namespace = family.namespace, head = ?family.head, %error, "a reconcile failed");
                ReconcileResult::Error
            }
        };
        metrics.reconciled(R::KIND, label, began.elapsed());

        let delay = match result {
            Ok(Next::Finished) => return,
            Ok(Next::Wait(timer)) => {
                failures = 0;
                timer.delay()
            }
            Err(_) => {
                failures += 1;
                Some(RETRY.delay(failures - 1))
            }
        };
        match delay {
            Some(delay) => _ = timeout(delay.min(LONGEST_WAIT), wake.notified()).await,
            None => wake.notified().await,
        }
    }
}
