//! The controllers' Prometheus metrics. No label holds an object's name.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use ptyard_api::{AgentSession, Shell, Workspace};
use ptyard_cluster::cache::{Cache, Member};

type Labels<const N: usize> = [(&'static str, String); N];

/// A sidecar chooses the stop reason, so only known ones become labels.
const STOP_REASONS: [&str; 8] =
    ["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "error", "timeout", "lost"];

pub struct Metrics {
    pub leader: Gauge,
    reconciles: Family<Labels<2>, Counter>,
    reconcile_seconds: Histogram,
    start_seconds: Family<Labels<1>, Histogram>,
    workspaces: Family<Labels<1>, Gauge>,
    sessions: Family<Labels<2>, Gauge>,
    turns: Family<Labels<1>, Counter>,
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
            turns: Family::default(),
        };
        registry.register("leader", "1 on the replica that reconciles", metrics.leader.clone());
        registry.register("reconciles", "Reconciles by kind and result", metrics.reconciles.clone());
        registry.register("reconcile_seconds", "How long a reconcile takes", metrics.reconcile_seconds.clone());
        registry.register(
            "start_seconds",
            "From wanting a pod to a ready workspace, cold or warm",
            metrics.start_seconds.clone(),
        );
        registry.register(
            "workspaces",
            "Workspaces by phase; every replica reports them all",
            metrics.workspaces.clone(),
        );
        registry.register(
            "sessions",
            "Shells and AgentSessions by phase; every replica reports them all",
            metrics.sessions.clone(),
        );
        registry.register("turns", "Agent turns by stop reason", metrics.turns.clone());
        metrics
    }

    pub fn reconciled(&self, kind: &str, result: &str, took: Duration) {
        self.reconciles.get_or_create(&[("kind", kind.into()), ("result", result.into())]).inc();
        self.reconcile_seconds.observe(took.as_secs_f64());
    }

    pub fn started(&self, warm: bool, took: Duration) {
        self.start_seconds
            .get_or_create(&[("start", if warm { "warm" } else { "cold" }.into())])
            .observe(took.as_secs_f64());
    }

    pub fn turns_ended(&self, count: u32, stop_reason: Option<&str>) {
        let reason = stop_reason.filter(|reason| STOP_REASONS.contains(reason)).unwrap_or("other");
        self.turns.get_or_create(&[("stop_reason", reason.into())]).inc_by(count.into());
    }

    pub fn count_objects(&self, cache: &Cache) {
        fn phases<K: Member, P: std::fmt::Debug + Default>(
            cache: &Cache,
            phase: fn(&K) -> Option<P>,
        ) -> Vec<(&'static str, String)> {
            cache
                .all::<K>()
                .iter()
                .map(|object| ("phase", format!("{:?}", phase(object).unwrap_or_default())))
                .collect()
        }
        self.workspaces.clear();
        self.sessions.clear();
        for phase in phases::<Workspace, _>(cache, |it| it.status.as_ref()?.phase) {
            self.workspaces.get_or_create(&[phase]).inc();
        }
        let shells = phases::<Shell, _>(cache, |it| it.status.as_ref()?.phase);
        for (kind, phases) in
            [("Shell", shells), ("AgentSession", phases::<AgentSession, _>(cache, |it| it.status.as_ref()?.phase))]
        {
            phases.into_iter().for_each(|phase| _ = self.sessions.get_or_create(&[("kind", kind.into()), phase]).inc());
        }
    }
}
