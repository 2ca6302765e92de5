//! Everything but the operator: the API server with its admission rules, one node, the sidecars and the clock.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use kube::core::Status;
use parking_lot::Mutex;
use ptyard_protocol::link::{Order, Report};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::api_server::ApiServer;
use super::fake_archive::FakeArchive;
use super::fake_brokers::FakeBrokers;
use super::fake_sidecar::FakeSidecar;
use super::invariants;
use crate::clock::Now;
use crate::environment::{Change, Event, Kind, Result, Target, Write};
use crate::ownership::is_deleting;
use crate::pod;
use crate::sidecar::Channel;

/// Answers some of the operator's writes with an error, as a quota or a webhook would.
pub struct AdmissionRule {
    pub applies: fn(&Write) -> bool,
    pub code: u16,
    pub message: &'static str,
}

/// The sidecar's end of one of the operator's links.
struct Wire {
    pod_uid: String,
    channel: Weak<Mutex<Channel>>,
    /// Nothing until it is connected.
    orders: Option<mpsc::Receiver<Order>>,
    delivered: usize,
}

pub struct Cluster {
    pub now: Now,
    pub api: ApiServer,
    pub rules: Vec<AdmissionRule>,
    /// By the UID of their pods.
    pub sidecars: BTreeMap<String, FakeSidecar>,
    pub certified_pods: HashSet<String>,
    /// While this is set, orders stay on their way.
    pub delays_orders: bool,
    pub archive: Option<FakeArchive>,
    pub brokers: FakeBrokers,
    /// While this is set, the sidecars that start are the first release's.
    pub starts_released_sidecars: bool,
    /// Whether the operator is refused the list of PodDisruptionBudgets.
    pub hides_budgets: bool,
    /// Whether the API server has the released CRD, and so drops `status.podStop`.
    pub has_released_crd: bool,
    is_draining: bool,
    wires: Vec<Wire>,
    reports: u64,

    /// Every write that the operator has tried.
    pub writes: Vec<Write>,
    pub events: Vec<Event>,
    /// The name of a Shell or AgentSession, for each time that its command or prompt has run.
    pub runs: Vec<String>,
}

impl Cluster {
    pub fn new() -> Self {
        Self {
            now: Now { wall: "2026-01-01T00:00:00Z".parse().unwrap(), instant: Instant::now() },
            api: ApiServer::default(),
            rules: Vec::new(),
            sidecars: BTreeMap::new(),
            certified_pods: HashSet::new(),
            delays_orders: false,
            archive: None,
            brokers: FakeBrokers::default(),
            starts_released_sidecars: false,
            hides_budgets: false,
            has_released_crd: false,
            is_draining: false,
            wires: Vec::new(),
            reports: 0,
            writes: Vec::new(),
            events: Vec::new(),
            runs: Vec::new(),
        }
    }

    /// Goes up with everything that would wake a reconciler.
    pub fn changes(&self) -> u64 {
        self.api.version + self.reports
    }

    pub fn wake_reconcilers(&mut self) {
        self.reports += 1;
    }

    pub fn advance(&mut self, by: Duration) {
        self.now = Now { wall: self.now.wall + by, instant: self.now.instant + by };
    }

    pub fn is_draining(&self) -> bool {
        self.is_draining
    }

    pub fn cordon(&mut self) {
        self.is_draining = true;
        self.reports += 1;
    }

    /// Has a pod's sidecar do something by itself, and report it.
    pub fn in_sidecar(&mut self, pod_uid: &str, act: impl FnOnce(&mut FakeSidecar) -> Report) {
        let report = act(self.sidecars.get_mut(pod_uid).unwrap());
        for wire in self.wires.iter().filter(|wire| wire.pod_uid == pod_uid && wire.orders.is_some()) {
            if let Some(channel) = wire.channel.upgrade() {
                channel.lock().received(report.clone());
            }
        }
        self.reports += 1;
    }

    /// A write of the operator's.
    pub fn write(&mut self, write: &Write) -> Result<Target> {
        self.writes.push(write.clone());
        if let Some(rule) = self.rules.iter().find(|rule| (rule.applies)(write)) {
            return Err(kube::Error::Api(Status::failure(rule.message, "").with_code(rule.code).boxed()).into());
        }

        let mut write = write.clone();
        if let Change::Status(Value::Object(status)) = &mut write.change
            && self.has_released_crd
        {
            status.remove("podStop");
            status.remove("expiredAt");
        }

        let before = self.api.clone();
        let written = self.api.write(&write, &self.now.stored())?;
        if write.change == Change::Delete {
            invariants::check_deletion(&before, &self.sidecars, &write.target);
        }
        invariants::check_pods(&self.api);
        invariants::check_tasks(&self.api);
        if let Some(archive) = &self.archive {
            invariants::check_archived(&self.api, archive);
        }
        Ok(written)
    }

    pub fn open_wire(&mut self, pod_uid: String) -> Arc<Mutex<Channel>> {
        let channel = Arc::new(Mutex::new(Channel::new(self.now.instant)));
        self.wires.push(Wire { pod_uid, channel: Arc::downgrade(&channel), orders: None, delivered: 0 });
        channel
    }

    /// Does one round of what goes on without the operator.
    pub fn tick(&mut self) {
        self.deliver_orders();
        self.api.collect_garbage(&self.now.stored());
        self.run_claims();
        self.run_pods();
        self.connect_wires();
        self.reports += self.brokers.tick(&mut self.api, self.now);
        if let Some(archive) = &mut self.archive {
            self.reports += archive.finish_pulls(&self.sidecars);
        }
    }

    fn run_claims(&mut self) {
        let pods = self.api.all::<Pod>();
        for claim in self.api.all::<PersistentVolumeClaim>() {
            let name = claim.name_any();
            if !pod::is_bound(&claim) {
                self.api.patch(Kind::Claim, &name, &json!({"status": {"phase": "Bound"}}));
            } else if is_deleting(&*claim) && !pods.iter().any(|pod| pod::claim_name(pod) == Some(&name)) {
                self.api.remove(Kind::Claim, &name);
            }
        }
    }

    fn run_pods(&mut self) {
        for pod in self.api.all::<Pod>() {
            let uid = pod.uid().unwrap();
            let has_volume = pod::claim_name(&pod).is_none_or(|it| self.api.get::<PersistentVolumeClaim>(it).is_some());

            if is_deleting(&*pod) {
                self.sidecars.remove(&uid);
                self.api.remove(Kind::Pod, &pod.name_any());
            } else if pod::has_ended(&pod) {
                self.sidecars.remove(&uid);
            } else if pod.status.is_none() && has_volume && self.certified_pods.contains(&uid) {
                self.start_pod(&pod.name_any(), uid);
            }
        }
    }

    fn start_pod(&mut self, name: &str, uid: String) {
        let container = json!({
            "name": "workspace", "image": "image", "imageID": "", "ready": true, "restartCount": 0,
            "state": {"running": {}},
        });
        let status = json!({
            "phase": "Running",
            "podIP": "192.0.2.1",
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [container],
        });
        self.api.patch(Kind::Pod, name, &json!({"spec": {"nodeName": "node"}, "status": status}));

        let mut sidecar = FakeSidecar::boot(format!("boot-of-{uid}"), self.now.wall.as_millisecond());
        sidecar.keeps_records = !self.starts_released_sidecars;
        self.sidecars.insert(uid, sidecar);
    }

    fn connect_wires(&mut self) {
        self.wires.retain(|wire| wire.channel.strong_count() > 0);
        for wire in &mut self.wires {
            let Some(channel) = wire.channel.upgrade() else { continue };
            match (self.sidecars.get(&wire.pod_uid), &wire.orders) {
                (Some(sidecar), None) => wire.orders = Some(channel.lock().connected(sidecar.hello())),
                (None, Some(_)) => {
                    wire.orders = None;
                    channel.lock().disconnected("connection refused".into(), self.now.instant);
                }
                _ => continue,
            }
            self.reports += 1;
        }
    }

    /// The orders of a link that has been dropped are lost with it.
    pub fn deliver_orders(&mut self) {
        if self.delays_orders {
            return;
        }

        for wire in &mut self.wires {
            let Some(channel) = wire.channel.upgrade() else { continue };
            let Some(orders) = &mut wire.orders else { continue };
            let Some(sidecar) = self.sidecars.get_mut(&wire.pod_uid) else { continue };

            while let Ok(order) = orders.try_recv() {
                invariants::check_order(&self.api, sidecar, &order, wire.delivered);
                wire.delivered += 1;
                for report in sidecar.obey(order, self.now.wall.as_millisecond()) {
                    channel.lock().received(report);
                    self.reports += 1;
                }
            }
            self.runs.append(&mut sidecar.ran);
        }
    }
}
