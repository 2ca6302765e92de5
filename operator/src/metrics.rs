//! The controllers' Prometheus metrics. No label holds a word that a sidecar chose, and only spending has objects' names.

use std::fmt::Debug;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use kube::{Resource, ResourceExt};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use ptyard_api::{AccessBroker, AgentSession, AgentTask, AgentTaskStatus, BrokeredUsage, Shell, Workspace};
use ptyard_cluster::cache::Cache;
use ptyard_protocol::broker::Usage;
use strum::Display;

use crate::stop_reason::StopReason;

type Label = (&'static str, String);

#[derive(Debug, Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
pub enum ReconcileResult {
    Ok,
    Stale,
    Error,
}

#[derive(Debug, Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
pub enum StartKind {
    Cold,
    Warm,
}

#[derive(Debug, Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
pub enum EventResult {
    Recorded,
    /// The queue was full.
    Dropped,
    /// The API server did not take it.
    Failed,
}

#[derive(Debug, Clone, Copy, Display)]
#[strum(serialize_all = "snake_case")]
pub enum PullOutcome {
    Ok,
    /// Nothing failed, and the next pull goes on from there.
    Unfinished,
    ArchiveDown,
    ArchiveFull,
    OverLimit,
    SidecarUnreachable,
    Error,
}

/// Clones count into the same series.
#[derive(Clone)]
pub struct Metrics {
    leader: Gauge,
    reconciles: Family<[Label; 2], Counter>,
    reconcile_seconds: Histogram,
    start_seconds: Family<[Label; 1], Histogram>,
    workspaces: Family<[Label; 1], Gauge>,
    sessions: Family<[Label; 2], Gauge>,
    tasks: Family<[Label; 1], Gauge>,
    task_verdicts: Family<[Label; 2], Counter>,
    task_seconds: Family<[Label; 1], Histogram>,
    turns: Family<[Label; 1], Counter>,
    events: Family<[Label; 1], Counter>,
    pulls: Family<[Label; 1], Counter>,
    pull_seconds: Histogram,
    tokens: Family<[Label; 3], Gauge>,
    cost: Family<[Label; 3], Gauge<f64, AtomicU64>>,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            leader: Gauge::default(),
            reconciles: Family::default(),
            reconcile_seconds: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            start_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0625, 2.0, 14))),
            workspaces: Family::default(),
            sessions: Family::default(),
            tasks: Family::default(),
            task_verdicts: Family::default(),
            task_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(1.0, 3.0, 11))),
            turns: Family::default(),
            events: Family::default(),
            pulls: Family::default(),
            pull_seconds: Histogram::new(exponential_buckets(0.004, 4.0, 9)),
            tokens: Family::default(),
            cost: Family::default(),
        };

        let Self {
            leader,
            reconciles,
            reconcile_seconds,
            start_seconds,
            workspaces,
            sessions,
            tasks,
            task_verdicts,
            task_seconds,
            turns,
            events,
            pulls,
            pull_seconds,
            tokens,
            cost,
        } = metrics.clone();
        registry.register("leader", "1 on the replica that reconciles", leader);
        registry.register("reconciles", "Reconciles by kind and result", reconciles);
        registry.register("reconcile_seconds", "How long a reconcile takes", reconcile_seconds);
        registry.register("start_seconds", "From wanting a pod to a ready workspace, cold or warm", start_seconds);
        registry.register("workspaces", "Workspaces by phase; every replica reports them all", workspaces);
        registry.register("sessions", "Shells and AgentSessions by phase; every replica reports them all", sessions);
        registry.register("tasks", "AgentTasks by phase; every replica reports them all", tasks);
        registry.register("task_verdicts", "Runs of AgentTasks that have ended, by phase and reason", task_verdicts);
        registry.register("task_seconds", "How long those runs were queued, and how long they ran", task_seconds);
        registry.register("turns", "Agent turns by stop reason", turns);
        registry.register("events", "Kubernetes Events by what became of them", events);
        registry.register("pulls", "Pulls of a workspace's records into the archive, by result", pulls);
        registry.register("pull_seconds", "How long a pull takes", pull_seconds);
        registry.register("usage_tokens", "The tokens in the status of each Workspace and AccessBroker", tokens);
        registry.register("usage_cost", "The cost in the status of each Workspace and AccessBroker", cost);
        metrics
    }

    pub fn set_leading(&self, leading: bool) {
        self.leader.set(leading.into());
    }

    pub fn reconciled(&self, kind: &str, result: ReconcileResult, took: Duration) {
        self.reconciles.get_or_create(&[("kind", kind.into()), ("result", result.to_string())]).inc();
        self.reconcile_seconds.observe(took.as_secs_f64());
    }

    pub fn started(&self, kind: StartKind, took: Duration) {
        self.start_seconds.get_or_create(&[("start", kind.to_string())]).observe(took.as_secs_f64());
    }

    pub fn turns_ended(&self, count: u32, reason: StopReason) {
        self.turns.get_or_create(&[("stop_reason", reason.to_string())]).inc_by(count.into());
    }

    /// A verdict's reason is always one of the operator's own words.
    pub fn task_finished(&self, status: &AgentTaskStatus) {
        let reason = status.reason.clone().unwrap_or_default();
        self.task_verdicts.get_or_create(&[phase_label(status.phase), ("reason", reason)]).inc();

        let stages =
            [("queued", &status.queued_at, &status.started_at), ("running", &status.started_at, &status.finished_at)];
        for (stage, start, end) in stages {
            if let (Some(start), Some(end)) = (start, end) {
                let seconds = end.0.duration_since(start.0).as_secs_f64();
                self.task_seconds.get_or_create(&[("stage", stage.into())]).observe(seconds);
            }
        }
    }

    pub fn event(&self, result: EventResult) {
        self.events.get_or_create(&[("result", result.to_string())]).inc();
    }

    pub fn pulled(&self, outcome: PullOutcome, took: Duration) {
        self.pulls.get_or_create(&[("result", outcome.to_string())]).inc();
        self.pull_seconds.observe(took.as_secs_f64());
    }

    /// Brings the gauges of objects up to date, for a scrape.
    pub fn count_objects(&self, cache: &Cache) {
        self.workspaces.clear();
        for workspace in cache.all::<Workspace>() {
            let phase = workspace.status.as_ref().and_then(|status| status.phase);
            self.workspaces.get_or_create(&[phase_label(phase)]).inc();
        }

        self.sessions.clear();
        for shell in cache.all::<Shell>() {
            let phase = shell.status.as_ref().and_then(|status| status.phase);
            self.sessions.get_or_create(&[("kind", "Shell".into()), phase_label(phase)]).inc();
        }
        for session in cache.all::<AgentSession>() {
            let phase = session.status.as_ref().and_then(|status| status.phase);
            self.sessions.get_or_create(&[("kind", "AgentSession".into()), phase_label(phase)]).inc();
        }

        self.tasks.clear();
        for task in cache.all::<AgentTask>() {
            self.tasks.get_or_create(&[phase_label(Some(task.phase()))]).inc();
        }

        self.tokens.clear();
        self.cost.clear();
        for workspace in cache.all::<Workspace>() {
            self.show_usage(&*workspace, workspace.status.as_ref().and_then(|status| status.usage.as_ref()));
        }
        for broker in cache.all::<AccessBroker>() {
            self.show_usage(&*broker, broker.status.as_ref().and_then(|status| status.usage.as_ref()));
        }
    }

    fn show_usage<K: Resource<DynamicType = ()>>(&self, object: &K, usage: Option<&BrokeredUsage>) {
        let Some(usage) = usage else { return };
        let namespace = object.namespace().unwrap_or_default();
        // Prometheus gives the label `namespace` to the pod that it scrapes.
        let labels = [("kind", K::kind(&()).into()), ("object_namespace", namespace), ("name", object.name_any())];

        self.tokens.get_or_create(&labels).set(usage.total_tokens);
        self.cost.get_or_create(&labels).set(Usage::from(usage).cost.approximate());
    }
}

fn phase_label<P: Debug + Default>(phase: Option<P>) -> Label {
    ("phase", format!("{:?}", phase.unwrap_or_default()))
}
