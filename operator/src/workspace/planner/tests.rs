//! Tables of what is observed and what the planner makes of it. `simulation` follows such plans through to their end.

mod sidecar_reports;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use ptyard_api::WorkspacePhase::{Expired, Pending, Running, Sleeping, Suspended};
use ptyard_api::{RESTARTED_AT, Reason, WAKE_AT, Workspace, WorkspacePhase, WorkspaceTemplate};
use ptyard_protocol::link::Order;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{decide, settings};
use crate::clock::Now;
use crate::options::PodOptions;
use crate::pod::PodDigest;
use crate::reconcile::Purpose::{self, DeleteClaim, DeletePod, DeleteWorkspace};
use crate::reconcile::{Knowledge, Step};
use crate::seed::Seed;
use crate::sidecar::{ConnectionId, LinkState, Outage, SidecarState};
use crate::workspace::children::Children;
use crate::workspace::desired::Desired;
use crate::workspace::memory::{Memory, SleepQuestion};
use crate::workspace::observed::{DefaultShell, Observed};
use crate::workspace::plan::{Decision, Plan};

/// The workspace was last used at the epoch, this many seconds ago.
const UNUSED_SECONDS: i64 = 100;

/// A decision, cut down to what these tables are about.
#[derive(Debug, PartialEq)]
enum Outcome {
    Wait,
    Stale,
    First(Purpose),
    Report(WorkspacePhase, Reason, Vec<Purpose>),
}

use Outcome::{First, Report};

fn typed<T: DeserializeOwned>(value: Value) -> Arc<T> {
    Arc::new(serde_json::from_value(value).unwrap())
}

fn owned_by(kind: &str, uid: &str) -> Value {
    json!([{"apiVersion": "ptyard.dev/v1alpha1", "kind": kind, "name": "demo", "uid": uid}])
}

fn running_pod(name: &str, owners: Value, digests: &[&PodDigest]) -> Value {
    let annotations: Value = digests.iter().flat_map(|digest| digest.annotations()).collect();
    let container = json!({"name": "workspace", "state": {"running": {}}});
    json!({
        "metadata": {"name": name, "uid": name, "ownerReferences": owners, "annotations": annotations},
        "spec": {"volumes": [{"name": "ptyard-data", "persistentVolumeClaim": {"claimName": name}}]},
        "status": {
            "phase": "Running", "containerStatuses": [container], "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}

/// Builds an observation, one fact at a time.
struct Given(Observed);

impl Given {
    /// A workspace that has just been created, from a template.
    fn new(template: Value, mut spec: Value) -> Self {
        spec["template"] = json!("t");
        spec["defaultShell"] = json!(false);
        let workspace: Arc<Workspace> = typed(json!({"metadata": {"name": "demo", "uid": "uid"}, "spec": spec}));
        let template: Arc<WorkspaceTemplate> = typed(json!({"metadata": {"name": "t", "uid": "t"}, "spec": template}));
        let pod_options = PodOptions::for_tests();

        Self(Observed {
            now: Now { wall: Timestamp::from_second(UNUSED_SECONDS).unwrap(), instant: Instant::now() },
            seed: Seed(1),
            name: "demo".into(),
            status: Default::default(),
            desired: Desired::new(&workspace, Some(template), &pod_options).map(Arc::new),
            pod_options,
            workspace,
            task: None,
            pod: None,
            mounted_claim: None,
            is_claim_deleting: false,
            is_node_draining: false,
            claim_users: Default::default(),
            budgets: Some(Default::default()),
            brokering: Default::default(),
            pulls: None,
            pods: Vec::new(),
            claims: Vec::new(),
            warm_pods: Vec::new(),
            children: Children::default(),
            default_shell: DefaultShell::Missing,
            link: None,
            knowledge: Knowledge::default(),
            memory: Memory::default(),
        })
    }

    /// It has a claim and no pod.
    fn in_phase(phase: WorkspacePhase, spec: Value) -> Self {
        let mut given = Self::new(json!({}), spec);
        let status = json!({"phase": phase, "lastUsedAt": "1970-01-01T00:00:00Z", "volumeClaim": "ws-demo"});
        given.0.status = serde_json::from_value(status).unwrap();

        let is_owned = given.0.resolved().unwrap().deletes_volume();
        let owners = if is_owned { owned_by("Workspace", "uid") } else { json!([]) };
        given.0.claims = vec![typed(json!({"metadata": {"name": "ws-demo", "ownerReferences": owners}}))];
        given.0.knowledge.live.pods.insert("ws-demo".into(), None);
        given
    }

    fn running(spec: Value) -> Self {
        let mut given = Self::in_phase(Running, spec);
        given.0.status.pod = Some("ws-demo".into());
        given.0.status.boot_id = Some("boot".into());
        let sidecar = SidecarState { boot_id: "boot".into(), ..SidecarState::default() };
        given.0.link = Some(LinkState { sidecar: Some(sidecar), outage: None });

        let desired = given.desired();
        let digests = [&desired.own_digest, &desired.full_digest];
        given.with_pod(running_pod("ws-demo", owned_by("Workspace", "uid"), &digests))
    }

    fn desired(&self) -> Arc<Desired> {
        self.0.desired.clone().unwrap()
    }

    fn with_pod(mut self, pod: Value) -> Self {
        self.0.pod = Some(typed(pod));
        self.0.pods = self.0.pod.iter().cloned().collect();
        self
    }

    fn pod_patched(self, patch: Value) -> Self {
        let mut pod = json!(self.0.pod);
        json_patch::merge(&mut pod, &patch);
        self.with_pod(pod)
    }

    /// The specs change under the objects that were made from them.
    fn edited(mut self, template: Value, spec: Value) -> Self {
        let edited = Self::new(template, spec).0;
        self.0.workspace = edited.workspace;
        self.0.desired = edited.desired;
        self
    }

    fn annotated(mut self, key: &str) -> Self {
        Arc::make_mut(&mut self.0.workspace).metadata.annotations = Some([(key.into(), "new".into())].into());
        self
    }

    fn phase(mut self, phase: WorkspacePhase) -> Self {
        self.0.status.phase = Some(phase);
        self
    }

    fn agreed_to_sleep(mut self) -> Self {
        self.0.link.as_mut().unwrap().sidecar.as_mut().unwrap().usage.asleep = true;
        self
    }

    fn asked_to_sleep_on(mut self, connection: ConnectionId) -> Self {
        let asked_at = self.0.now.instant;
        self.0.memory.sleep_question = Some(SleepQuestion { number: 7, connection, asked_at });
        self.0.now.instant += Duration::from_secs(5);
        self
    }

    fn link_broken_for(mut self, seconds: u64) -> Self {
        self.0.link.as_mut().unwrap().outage = Some(Outage { since: self.0.now.instant, cause: "reset".into() });
        self.0.now.instant += Duration::from_secs(seconds);
        self
    }

    fn never_linked(mut self) -> Self {
        self.0.link = None;
        self.0.status.boot_id = None;
        self.0.knowledge.certified.insert("ws-demo".into());
        self
    }

    fn with_new_command(mut self) -> Self {
        let spec = json!({"workspace": "demo", "command": ["job"]});
        self.0.children.shells.push(typed(json!({"metadata": {"name": "job", "uid": "job"}, "spec": spec})));
        self
    }

    fn with_warm_pod(mut self, state: &str) -> Self {
        let mut pod =
            running_pod("warm", owned_by("WorkspaceTemplate", "t"), &[self.desired().warm_digest.as_ref().unwrap()]);
        pod["metadata"]["annotations"]["ptyard.dev/warm"] = json!(state);
        self.0.warm_pods.push(typed(pod));
        self
    }

    fn naming_pod(mut self, name: &str, live: Option<Value>) -> Self {
        self.0.status.pod = Some(name.into());
        self.0.knowledge.live.pods.insert(name.into(), live.map(typed::<Pod>));
        self
    }

    fn live_claim(mut self, name: &str, claim: Option<Value>) -> Self {
        self.0.knowledge.live.claims.insert(name.into(), claim.map(typed::<PersistentVolumeClaim>));
        self
    }

    fn plan(self) -> Box<Plan> {
        match decide(self.0) {
            Decision::Proceed(plan) => plan,
            _ => panic!("there is no whole plan"),
        }
    }

    fn outcome(self) -> Outcome {
        match decide(self.0) {
            Decision::Wait(_) => Outcome::Wait,
            Decision::Stale => Outcome::Stale,
            Decision::First(step) => First(step.purpose),
            Decision::Proceed(plan) => {
                let report = plan.status.finish(&DefaultShell::Missing, None);
                Report(report.status.phase.unwrap(), report.verdict.reason, purposes(&plan.deletions))
            }
        }
    }
}

fn purposes(steps: &[Step]) -> Vec<Purpose> {
    steps.iter().map(|step| step.purpose).collect()
}

fn check(cases: Vec<(&str, Given, Outcome)>) {
    for (name, given, expected) in cases {
        assert_eq!(given.outcome(), expected, "{name}");
    }
}

fn stays_running() -> Outcome {
    Report(Running, Reason::Running, vec![])
}

fn stops_for(phase: WorkspacePhase) -> Outcome {
    Report(phase, Reason::Stopping, vec![DeletePod])
}

#[test]
fn sleep_is_offered_only_to_an_idle_sidecar_that_has_no_question_or_work_pending() {
    let idle = || Given::running(json!({"idleTimeout": "60s"}));
    let cases = [
        ("idle for long enough", idle(), Some(60_000)),
        ("the ttl is the shorter", Given::running(json!({"idleTimeout": "60s", "ttl": "30s"})), Some(30_000)),
        ("not idle for long enough", Given::running(json!({"idleTimeout": "100s"})), None),
        ("no timeout", Given::running(json!({})), None),
        ("its files are in the pod", idle().pod_patched(json!({"spec": {"volumes": null}})), None),
        ("a command waits", idle().with_new_command(), None),
        ("the question is open", idle().asked_to_sleep_on(ConnectionId::default()), None),
        ("the question went with its connection", idle().asked_to_sleep_on(ConnectionId(9)), Some(60_000)),
    ];

    for (name, given, expected) in cases {
        let asked = match given.plan().sleep.map(|offer| offer.order()) {
            Some(Order::Sleep { idle_ms, .. }) => Some(idle_ms),
            _ => None,
        };
        assert_eq!(asked, expected, "{name}");
    }
}

#[test]
fn sleeping_and_waking() {
    let idle = || Given::running(json!({"idleTimeout": "60s"}));
    let asleep = || Given::in_phase(Sleeping, json!({"idleTimeout": "60s"}));
    let wakes = || First(Purpose::CreatePod);

    check(vec![
        ("idle, and not yet agreed", idle(), stays_running()),
        ("agreed", idle().agreed_to_sleep(), stops_for(Sleeping)),
        ("agreed, and then wanted", idle().agreed_to_sleep().annotated(WAKE_AT), stops_for(Sleeping)),
        ("an earlier leader heard it agree", idle().phase(Sleeping).never_linked(), stops_for(Sleeping)),
        ("asleep", asleep(), Report(Sleeping, Reason::Sleeping, vec![])),
        ("a call", asleep().annotated(WAKE_AT), wakes()),
        ("a restart", asleep().annotated(RESTARTED_AT), wakes()),
        ("a new command", asleep().with_new_command(), wakes()),
        ("the timeout is taken away", Given::in_phase(Sleeping, json!({})), wakes()),
    ]);
}

#[test]
fn suspending() {
    let inherited = json!({"workspace": {"suspend": true}});
    let suspended = || Report(Suspended, Reason::Suspended, vec![]);

    check(vec![
        ("by its own spec", Given::running(json!({"suspend": true})), stops_for(Suspended)),
        (
            "by its template, with a pod",
            Given::running(json!({})).edited(inherited.clone(), json!({})),
            stays_running(),
        ),
        ("by its template, with none", Given::new(inherited, json!({})), suspended()),
        ("a call", Given::in_phase(Suspended, json!({"suspend": true})).annotated(WAKE_AT), suspended()),
        ("resumed before the pod went", Given::running(json!({})).phase(Suspended), stops_for(Suspended)),
        ("resumed", Given::in_phase(Suspended, json!({})), First(Purpose::CreatePod)),
    ]);
}

#[test]
fn expiry_and_the_deletion_of_volumes() {
    let retained = json!({"ttl": "60s"});
    let deleted = json!({"ttl": "60s", "storage": {"whenDeleted": "Delete"}});
    let sleeps_first = json!({"ttl": "60s", "idleTimeout": "30s"});
    let expired = |deletions| Report(Expired, Reason::Expired, deletions);

    check(vec![
        ("only a sidecar can say so", Given::running(retained.clone()), stays_running()),
        (
            "not even one that is out of reach",
            Given::running(retained.clone()).link_broken_for(60),
            Report(Running, Reason::Unreachable, vec![]),
        ),
        ("the pod goes before the claim", Given::running(deleted.clone()).agreed_to_sleep(), stops_for(Expired)),
        ("it agreed to the idleTimeout", Given::running(sleeps_first.clone()).agreed_to_sleep(), stops_for(Sleeping)),
        ("while asleep", Given::in_phase(Sleeping, sleeps_first), expired(vec![])),
        ("while suspended", Given::in_phase(Suspended, json!({"ttl": "60s", "suspend": true})), expired(vec![])),
        (
            "not yet",
            Given::in_phase(Sleeping, json!({"ttl": "100s", "idleTimeout": "30s"})),
            Report(Sleeping, Reason::Sleeping, vec![]),
        ),
        ("whenDeleted: Delete", Given::in_phase(Expired, deleted.clone()), expired(vec![DeleteClaim])),
        ("changed to Retain", Given::in_phase(Expired, deleted).edited(json!({}), retained.clone()), expired(vec![])),
        (
            "an existing claim",
            Given::in_phase(Expired, json!({"ttl": "60s", "storage": {"existingClaim": "ws-demo"}})),
            expired(vec![]),
        ),
        (
            "ttlAction: Delete",
            Given::in_phase(Expired, json!({"ttl": "60s", "ttlAction": "Delete"})),
            expired(vec![DeleteWorkspace]),
        ),
        ("a call", Given::in_phase(Expired, retained.clone()).annotated(WAKE_AT), expired(vec![])),
        ("the ttl is taken away", Given::in_phase(Expired, json!({})), expired(vec![])),
        ("a restart", Given::in_phase(Expired, retained).annotated(RESTARTED_AT), First(Purpose::CreatePod)),
    ]);
}

#[test]
fn replacing_a_pod() {
    let running = || Given::running(json!({}));
    let new_image = || json!({"workspace": {"image": "new"}});
    let replaced = || Report(Pending, Reason::Replacing, vec![DeletePod]);
    let cannot_pull = json!({"name": "workspace", "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    let stuck = || {
        running()
            .never_linked()
            .pod_patched(json!({"status": {"phase": "Pending", "containerStatuses": [cannot_pull]}}))
    };

    check(vec![
        ("nothing has changed", running(), stays_running()),
        ("its own image", running().edited(json!({}), json!({"image": "new"})), replaced()),
        ("its own agent", running().edited(json!({}), json!({"agent": {"turnTimeout": "1m"}})), stays_running()),
        ("a restart", running().annotated(RESTARTED_AT), replaced()),
        ("its template's image", running().edited(new_image(), json!({})), stays_running()),
        ("it cannot start", stuck(), Report(WorkspacePhase::Failed, Reason::ImagePullBackOff, vec![])),
        ("it cannot start, and the template is repaired", stuck().edited(new_image(), json!({})), replaced()),
        (
            "the new spec is invalid",
            running().edited(json!({}), json!({"podTemplate": {"typo": 1}})),
            Report(Running, Reason::InvalidPodTemplate, vec![]),
        ),
        (
            "it is going already",
            running().pod_patched(json!({"metadata": {"deletionTimestamp": "1970-01-01T00:01:00Z"}})),
            Report(Pending, Reason::Replacing, vec![]),
        ),
        ("it has ended", running().pod_patched(json!({"status": {"phase": "Failed"}})), First(Purpose::FindWarning)),
        ("its link has only just broken", running().link_broken_for(4), Outcome::Wait),
    ]);
}

#[test]
fn taking_a_warm_pod() {
    let new = |spec| Given::new(json!({"warm": 1}), spec);
    let cold_start = || First(Purpose::WriteStatus);
    let taken_by = |uid| json!({"metadata": {"name": "warm", "ownerReferences": owned_by("Workspace", uid)}});
    let just_taken = || {
        let given = new(json!({}));
        let desired = given.desired();
        let pod = running_pod("warm", owned_by("Workspace", "uid"), &[&desired.own_digest, &desired.full_digest]);
        given.with_pod(pod).pod_patched(json!({"metadata": {"annotations": {"ptyard.dev/warm": "claimed"}}}))
    };

    check(vec![
        ("one is ready", new(json!({})).with_warm_pod("ready"), First(Purpose::TakeWarmPod)),
        ("none is ready", new(json!({})).with_warm_pod("waiting"), cold_start()),
        ("its own image", new(json!({"image": "own"})).with_warm_pod("ready"), cold_start()),
        (
            "it has a volume",
            Given::in_phase(Pending, json!({})).edited(json!({"warm": 1}), json!({})).with_warm_pod("ready"),
            cold_start(),
        ),
        (
            "a cold start has begun",
            new(json!({})).with_warm_pod("ready").naming_pod("ws-demo", None).live_claim("ws-demo", None),
            First(Purpose::CreateClaim),
        ),
        ("an earlier leader took it", new(json!({})).naming_pod("warm", Some(taken_by("uid"))), Outcome::Stale),
        ("another workspace took it", new(json!({})).naming_pod("warm", Some(taken_by("other"))), cold_start()),
        ("its claim follows", just_taken(), First(Purpose::ReadClaim)),
        ("its claim is there", just_taken().live_claim("warm", Some(json!({}))), First(Purpose::TakeWarmClaim)),
        (
            "its claim is gone",
            just_taken().live_claim("warm", None),
            Report(Pending, Reason::Replacing, vec![DeletePod]),
        ),
    ]);
}

#[test]
fn what_belongs_to_another_is_left_alone() {
    let name_taken = || Report(WorkspacePhase::Failed, Reason::NameTaken, vec![]);
    let mut earlier_pod = Given::running(json!({}))
        .pod_patched(json!({"metadata": {"ownerReferences": owned_by("Workspace", "earlier")}}))
        .never_linked();
    earlier_pod.0.pod = None;

    check(vec![
        ("a claim", Given::new(json!({}), json!({})).live_claim("ws-demo", Some(json!({}))), name_taken()),
        ("a pod", Given::in_phase(Pending, json!({})).naming_pod("ws-demo", Some(json!({}))), name_taken()),
        ("an earlier Workspace's pod", earlier_pod, Report(Pending, Reason::Replacing, vec![])),
    ]);
}

/// If this changes, an upgrade makes every running sidecar go through its sources and setup again.
#[test]
fn the_revision_is_the_released_one() {
    let own = json!({"sources": [{"git": "g", "ref": "main", "secretRef": {"name": "s"}}], "setup": "make"});
    assert_eq!(settings::revision(&Given::new(json!({}), own).0.workspace), "29c68742af7a333a");
}
