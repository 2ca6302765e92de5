//! A cluster with its leader, and what a test does to them as a user would.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use ptyard_api::condition::{self, Condition, READY};
use ptyard_api::{Reason, Workspace, WorkspaceStatus};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::fake_archive::{ArchiveState, FakeArchive};
use super::leader::Leader;
use super::simulated_environment::{Fault, Process};
use crate::environment::{Event, Kind, Object};

/// More rounds than any change needs, unless reconciles keep waking each other.
const ROUNDS: usize = 200;

pub struct World {
    cluster: Arc<Mutex<Cluster>>,
    leader: Leader,
}

impl World {
    pub fn new() -> Self {
        let cluster = Arc::new(Mutex::new(Cluster::new()));
        Self { leader: Leader::new(cluster.clone()), cluster }
    }

    /// With a ready workspace named `demo`.
    pub fn with_workspace(spec: Value) -> Self {
        Self::new().and_workspace(spec)
    }

    pub fn with_archive() -> Self {
        let world = Self::new();
        world.cluster().archive = Some(FakeArchive::default());
        world
    }

    /// Adds a ready workspace named `demo`.
    pub fn and_workspace(mut self, spec: Value) -> Self {
        self.create(Kind::Workspace, "demo", spec);
        self.settle();
        assert_eq!(self.ready(Kind::Workspace, "demo").status, "True");
        self
    }

    pub fn archive(&self) -> MappedMutexGuard<'_, FakeArchive> {
        MutexGuard::map(self.cluster(), |cluster| cluster.archive.as_mut().unwrap())
    }

    pub fn set_archive(&self, state: ArchiveState) {
        self.archive().state = state;
    }

    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock()
    }

    pub fn process(&self) -> MutexGuard<'_, Process> {
        self.leader.environment().process.lock()
    }

    /// Lets this many writes go well first.
    pub fn plan_fault(&self, fault: Fault, writes: usize) {
        self.process().planned = Some((fault, writes));
    }

    /// Gives the former one, which runs only when the test says so. A fault that is still to come strikes the new one.
    pub fn elect_new_leader(&mut self) -> Leader {
        let planned = self.process().planned.take();
        let former = std::mem::replace(&mut self.leader, Leader::new(self.cluster.clone()));
        self.process().planned = planned;
        former
    }

    /// One round of the cluster's work and of the operator's. Says whether anything happened.
    pub fn step(&mut self) -> bool {
        if self.process().has_crashed {
            self.elect_new_leader();
        }
        self.cluster().tick();
        let has_reconciled = self.leader.reconcile();

        let before = self.cluster().changes();
        if !self.process().has_crashed {
            self.cluster().deliver_orders();
        }
        has_reconciled || self.cluster().changes() != before
    }

    /// Runs until nothing more happens without time passing.
    pub fn settle(&mut self) {
        assert!((0..ROUNDS).any(|_| !self.step()), "the operator does not come to rest");
    }

    /// Lets time pass, from one of the operator's timers to the next.
    pub fn run_for(&mut self, seconds: u64) {
        let end = self.cluster().now.instant + Duration::from_secs(seconds);
        loop {
            self.settle();
            let now = self.cluster().now.instant;
            if now >= end {
                return;
            }
            let next = self.leader.next_timer().map_or(end, |timer| timer.min(end));
            self.cluster().advance(next - now);
        }
    }

    pub fn create(&self, kind: Kind, name: &str, spec: Value) {
        let now = self.cluster().now.stored();
        self.cluster().api.create(kind, json!({"metadata": {"name": name}, "spec": spec}), &now);
    }

    pub fn patch(&self, kind: Kind, name: &str, patch: Value) {
        self.cluster().api.patch(kind, name, &patch);
    }

    pub fn delete(&self, kind: Kind, name: &str) {
        let now = self.cluster().now.stored();
        self.cluster().api.delete(kind, name, &now);
    }

    /// Edits the spec of the workspace `demo`.
    pub fn edit(&self, spec: Value) {
        self.patch(Kind::Workspace, "demo", json!({"spec": spec}));
    }

    /// Gives an annotation of the workspace `demo` a new value.
    pub fn request(&self, annotation: &str) {
        let value = self.cluster().changes().to_string();
        self.patch(Kind::Workspace, "demo", json!({"metadata": {"annotations": {annotation: value}}}));
    }

    pub fn json(&self, kind: Kind, name: &str) -> Value {
        self.cluster().api.json(kind, name)
    }

    pub fn status(&self, workspace: &str) -> WorkspaceStatus {
        self.cluster().api.get::<Workspace>(workspace).unwrap().status.clone().unwrap()
    }

    pub fn ready(&self, kind: Kind, name: &str) -> Condition {
        let conditions = self.json(kind, name)["status"]["conditions"].take();
        let conditions: Vec<Condition> = serde_json::from_value(conditions).expect("the object has conditions");
        condition::find(&conditions, READY).unwrap().clone()
    }

    pub fn reason(&self, kind: Kind, name: &str) -> Reason {
        self.ready(kind, name).reason.as_str().into()
    }

    /// One of the conditions of the workspace `demo`.
    pub fn condition(&self, kind: &str) -> Option<Condition> {
        condition::find(&self.status("demo").conditions, kind).cloned()
    }

    pub fn reason_of(&self, kind: &str) -> Option<Reason> {
        self.condition(kind).map(|condition| condition.reason.as_str().into())
    }

    /// The reasons of all Warning Events so far.
    pub fn warnings(&self) -> Vec<Reason> {
        let cluster = self.cluster();
        cluster.events.iter().filter(|event| event.verdict.warning).map(|event| event.verdict.reason.clone()).collect()
    }

    /// Their UIDs.
    pub fn pods(&self) -> Vec<String> {
        self.uids::<Pod>()
    }

    pub fn claims(&self) -> Vec<String> {
        self.uids::<PersistentVolumeClaim>()
    }

    fn uids<K: Object>(&self) -> Vec<String> {
        self.cluster().api.all::<K>().iter().filter_map(|object| object.uid()).collect()
    }

    /// The messages of the Events about a Workspace or a template that have this reason.
    pub fn events(&self, name: &str, reason: &Reason) -> Vec<String> {
        let mut messages = Vec::new();
        for Event { regarding, verdict } in &self.cluster().events {
            // A default Shell has its workspace's name.
            let is_shell = regarding.kind.as_deref() == Some("Shell");
            if !is_shell && regarding.name.as_deref() == Some(name) && verdict.reason == *reason {
                messages.push(verdict.message.clone());
            }
        }
        messages
    }
}
