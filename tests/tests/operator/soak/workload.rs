//! A workspace under the faults, and what its clients have seen.
//!
//! Each run, prompt and job leaves its id in `/evidence/log`, on a volume that no fault fills.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;

use ptyard_client::Client;
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::endings::Endings;

/// Longer than the suite, in which the work never pauses.
pub const EVICTION_GRACE: &str = "1000h";

const ECHO_SCRIPT: &str = "stty -echo; echo ready; exec cat";
/// 400 kB a second, so that an outage of five seconds overruns the ring.
const COUNT_SCRIPT: &str = r#"exec python3 -uc 'import itertools, time
for n in itertools.count(0, 100):
    print(*(f"<{i}>".ljust(198) for i in range(n, n + 100)), sep="\n")
    time.sleep(0.05)'"#;

/// One of the five clients.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Typing,
    Watching,
    Runs,
    Prompts,
    Jobs,
}

const ACTIVITIES: [Activity; 5] =
    [Activity::Typing, Activity::Watching, Activity::Runs, Activity::Prompts, Activity::Jobs];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    /// Lines, runs, turns or jobs that came out right.
    Done(Activity),
    /// Sessions, runs, turns or jobs that went with the pod.
    Lost(Activity),
    /// Calls that were answered with this HTTP status.
    Refused(u16),
    Unanswered,
    TurnsFailedByAFullVolume,
    MarkedGaps,
    Reconnections,
}

/// What a client knows of a run, a prompt or a job that it asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    MayHaveRun,
    HasRun,
}

pub struct Workload<'a> {
    pub ns: &'a Namespace,
    pub name: &'static str,
    pub client: Client,
    pub endings: RefCell<Endings>,
    /// How often its container or pod has been killed. Nothing may be lost without that.
    deaths: Cell<u64>,
    counters: watch::Sender<BTreeMap<Counter, u64>>,
    /// By id. Nothing else may have run.
    requests: RefCell<BTreeMap<String, Fate>>,
    stopping: Cell<bool>,
}

impl<'a> Workload<'a> {
    pub async fn create(ns: &'a Namespace, name: &'static str, client: Client, storage: Value) -> Self {
        let evidence = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        ns.create("PersistentVolumeClaim", name, evidence).await;

        let mut spec = agents::scripted(&["--load"]);
        spec["storage"] = storage;
        spec["evictionGrace"] = json!(EVICTION_GRACE);
        spec["podTemplate"] = json!({"spec": {
            "volumes": [{"name": "evidence", "persistentVolumeClaim": {"claimName": name}}],
            "containers": [{"name": "workspace", "volumeMounts": [{"name": "evidence", "mountPath": "/evidence"}]}],
        }});
        ns.workspace(name, spec).await;

        for (shell, script) in [("echo", ECHO_SCRIPT), ("count", COUNT_SCRIPT)] {
            let spec =
                json!({"workspace": name, "command": ["sh", "-c", script], "restartPolicy": "Always", "record": true});
            ns.create("Shell", &format!("{name}.{shell}"), spec).await;
        }
        ns.ptyard(&["prompt", name, "say hello"]).await.ok();

        Self {
            ns,
            name,
            client,
            endings: RefCell::default(),
            deaths: Cell::new(0),
            counters: watch::Sender::default(),
            requests: RefCell::default(),
            stopping: Cell::new(false),
        }
    }

    /// The Shell that prints back what is typed, once it has said `ready`.
    pub fn echo_shell(&self) -> String {
        format!("{}.echo", self.name)
    }

    /// The Shell that prints numbered lines without end.
    pub fn count_shell(&self) -> String {
        format!("{}.count", self.name)
    }

    pub async fn pod(&self) -> Value {
        self.ns.running_pod(&format!("ws-{}", self.name)).await
    }

    pub fn add(&self, counter: Counter, amount: u64) {
        self.counters.send_modify(|counters| *counters.entry(counter).or_default() += amount);
    }

    pub fn count(&self, counter: Counter) -> u64 {
        self.counters.borrow().get(&counter).copied().unwrap_or(0)
    }

    pub fn deaths(&self) -> u64 {
        self.deaths.get()
    }

    /// Call it before the kill, so that no client sees a loss first.
    pub fn note_death(&self) {
        self.deaths.set(self.deaths() + 1);
        self.endings.borrow_mut().begin_risk();
    }

    /// Something went with the pod, which must have been killed for that.
    pub fn note_loss(&self, activity: Activity) {
        self.add(Counter::Lost(activity), 1);

        let losses = self.count(Counter::Lost(activity));
        assert!(losses <= self.deaths(), "{}: {activity:?} lost {losses} times in {} deaths", self.name, self.deaths());
    }

    pub fn note_request(&self, id: &str) {
        self.requests.borrow_mut().insert(id.into(), Fate::MayHaveRun);
    }

    pub fn note_success(&self, id: &str, activity: Activity) {
        self.requests.borrow_mut().insert(id.into(), Fate::HasRun);
        self.add(Counter::Done(activity), 1);
    }

    pub fn requests(&self) -> BTreeMap<String, Fate> {
        self.requests.borrow().clone()
    }

    /// Tells the clients to finish what they are doing, and return.
    pub fn stop(&self) {
        self.stopping.set(true);
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.get()
    }

    /// Returns once every client has got further twice, and so has begun and finished something since now.
    pub async fn recovered(&self) {
        for activity in ACTIVITIES.repeat(2) {
            self.goes_on(activity, 1).await;
        }
        self.endings.borrow_mut().end_risk();
    }

    /// Returns once this many more lines, runs, turns or jobs have come out right.
    pub async fn goes_on(&self, activity: Activity, amount: u64) {
        let done = Counter::Done(activity);
        let goal = self.count(done) + amount;

        let mut counters = self.counters.subscribe();
        let progress = counters.wait_for(|now| now.get(&done).is_some_and(|count| *count >= goal));
        within(&format!("{activity:?} to go on in {}", self.name), progress).await.unwrap();
    }
}

impl fmt::Display for Workload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, killed {} times: {:?}", self.name, self.deaths(), *self.counters.borrow())
    }
}
