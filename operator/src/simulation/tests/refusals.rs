//! Whatever the API server refuses reaches a condition and an Event, is tried ever more rarely, and heals by itself.

use ptyard_api::condition::{self, UP_TO_DATE};
use ptyard_api::{Reason, WorkspacePhase};
use serde_json::json;

use crate::environment::{Change, Kind, Write};
use crate::simulation::cluster::AdmissionRule;
use crate::simulation::world::World;

/// The ways in which a write is turned down, and the reason that each is given.
const ANSWERS: [(u16, &str, Reason); 6] = [
    (403, "exceeded quota: none", Reason::QuotaExceeded),
    (403, "denied by policy", Reason::Forbidden),
    (404, "a webhook knows no such team", Reason::Forbidden),
    (409, "a webhook sees a conflict", Reason::Forbidden),
    (422, "the value is not valid", Reason::Invalid),
    (500, "failed calling webhook", Reason::RequestFailed),
];

fn creates(write: &Write, kind: Kind) -> bool {
    write.target.kind == kind && matches!(write.change, Change::Create(_))
}

fn patches(write: &Write, kind: Kind) -> bool {
    write.target.kind == kind && matches!(write.change, Change::Patch(_))
}

fn deletes(write: &Write, kind: Kind) -> bool {
    write.target.kind == kind && write.change == Change::Delete
}

fn count_writes(world: &World, matching: fn(&Write) -> bool) -> usize {
    world.cluster().writes.iter().filter(|write| matching(write)).count()
}

/// Runs for 20 s, with something changing three times in each.
fn run_among_changes(world: &mut World, kind: Kind, name: &str) {
    for second in 0..20 {
        for change in 0..3 {
            world.patch(kind, name, json!({"metadata": {"labels": {"noise": format!("{second}-{change}")}}}));
            world.settle();
        }
        world.run_for(1);
    }
}

#[test]
fn a_pool_whose_pods_are_refused_makes_one_claim_and_backs_off() {
    let is_pod = |write: &Write| creates(write, Kind::Pod);

    for (code, message, reason) in ANSWERS {
        let mut world = World::new();
        world.cluster().rules.push(AdmissionRule { applies: is_pod, code, message });
        world.create(Kind::Template, "t", json!({"warm": 3}));
        run_among_changes(&mut world, Kind::Template, "t");

        assert_eq!(count_writes(&world, |write| creates(write, Kind::Claim)), 1);
        assert_eq!(count_writes(&world, |write| deletes(write, Kind::Claim)), 0);
        assert!((2..=7).contains(&count_writes(&world, is_pod)));
        assert_eq!(world.reason(Kind::Template, "t"), reason);
        assert!(world.ready(Kind::Template, "t").message.contains(message));
        assert_eq!(world.events("t", &reason).len(), 1);

        world.cluster().rules.clear();
        world.run_for(60);
        assert_eq!(world.reason(Kind::Template, "t"), Reason::Ready);
        assert_eq!(world.claims().len(), 3);
    }
}

#[test]
fn the_claim_of_a_refused_warm_pod_goes_when_the_pool_is_emptied() {
    let mut world = World::new();
    let rule = AdmissionRule { applies: |write| creates(write, Kind::Pod), code: 403, message: "denied" };
    world.cluster().rules.push(rule);
    world.create(Kind::Template, "t", json!({"warm": 1}));
    world.run_for(5);

    world.patch(Kind::Template, "t", json!({"spec": {"warm": 0}}));
    world.run_for(1);
    assert!(world.claims().is_empty());
    assert_eq!(world.reason(Kind::Template, "t"), Reason::Ready);
}

struct Case {
    name: &'static str,
    prepare: fn() -> World,
    refused: fn(&Write) -> bool,
    /// Makes the operator want that write.
    provoke: fn(&World),
    /// Whether the workspace goes on taking calls and starting shells meanwhile.
    stays_usable: bool,
    healed: Reason,
}

fn running() -> World {
    World::with_workspace(json!({}))
}

fn with_pool() -> World {
    let mut world = World::new();
    world.create(Kind::Template, "t", json!({"warm": 1}));
    world.run_for(1);
    world
}

fn cases() -> Vec<Case> {
    let create: fn(&World) = |world| world.create(Kind::Workspace, "demo", json!({}));
    let create_warm: fn(&World) = |world| world.create(Kind::Workspace, "demo", json!({"template": "t"}));
    let create_shell: fn(&World) = |world| world.create(Kind::Shell, "demo.new", json!({"workspace": "demo"}));
    let blocking = |name, prepare, refused, provoke| Case {
        name,
        prepare,
        refused,
        provoke,
        stays_usable: false,
        healed: Reason::Running,
    };
    let harmless =
        |name, prepare, refused, provoke| Case { stays_usable: true, ..blocking(name, prepare, refused, provoke) };

    vec![
        blocking("the claim", World::new, |write| creates(write, Kind::Claim), create),
        blocking("the pod", World::new, |write| creates(write, Kind::Pod), create),
        blocking("a warm pod", with_pool, |write| patches(write, Kind::Pod), create_warm),
        blocking("a warm pod's claim", with_pool, |write| patches(write, Kind::Claim), create_warm),
        blocking("replacing", running, |write| deletes(write, Kind::Pod), |world| world.edit(json!({"image": "new"}))),
        harmless("the default Shell", World::new, |write| creates(write, Kind::Shell), create),
        harmless("a Shell's owner", running, |write| patches(write, Kind::Shell), create_shell),
        harmless("a Shell's status", running, |write| write.target.name == "demo.new", create_shell),
        harmless(
            "the claim's owner",
            running,
            |write| patches(write, Kind::Claim),
            |world| world.edit(json!({"storage": {"whenDeleted": "Delete"}})),
        ),
        harmless(
            "ending the default Shell",
            running,
            |write| deletes(write, Kind::Shell),
            |world| world.edit(json!({"defaultShell": false})),
        ),
        Case {
            healed: Reason::Expired,
            ..blocking(
                "an expired workspace's claim",
                || World::with_workspace(json!({"storage": {"whenDeleted": "Delete"}})),
                |write| deletes(write, Kind::Claim),
                |world| world.edit(json!({"ttl": "1s"})),
            )
        },
    ]
}

#[test]
fn every_refusal_reaches_the_workspaces_condition_and_an_event() {
    for case in cases() {
        for (code, message, reason) in ANSWERS {
            println!("{} with {reason}", case.name);
            let mut world = (case.prepare)();
            let earlier = count_writes(&world, case.refused);
            world.cluster().rules.push(AdmissionRule { applies: case.refused, code, message });
            (case.provoke)(&world);
            run_among_changes(&mut world, Kind::Workspace, "demo");

            let ready = world.ready(Kind::Workspace, "demo");
            assert_eq!(ready.status, "False");
            assert_eq!(ready.reason, reason.to_string());
            assert!(ready.message.contains(message), "{}", ready.message);
            assert_eq!(
                ready.observed_generation,
                world.json(Kind::Workspace, "demo")["metadata"]["generation"].as_i64()
            );
            assert_eq!(world.events("demo", &reason), [ready.message]);
            assert!((2..=7).contains(&(count_writes(&world, case.refused) - earlier)));

            if case.stays_usable {
                world.create(Kind::Shell, "demo.job", json!({"workspace": "demo", "command": ["job"]}));
                world.settle();
                assert_eq!(world.cluster().runs, ["demo.job"]);
                assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Running));
            }

            world.cluster().rules.clear();
            world.run_for(60);
            assert_eq!(world.reason(Kind::Workspace, "demo"), case.healed);
        }
    }
}

#[test]
fn one_failed_request_makes_no_workspace_unready() {
    let mut world = running();
    let rule = AdmissionRule { applies: |write| patches(write, Kind::Claim), code: 500, message: "etcd is slow" };
    world.cluster().rules.push(rule);
    world.edit(json!({"storage": {"whenDeleted": "Delete"}}));
    world.settle();
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);

    world.cluster().rules.clear();
    world.run_for(1);
    assert!(world.json(Kind::Claim, "ws-demo")["metadata"]["ownerReferences"].is_array());
}

#[test]
fn an_edit_is_tried_at_once() {
    let mut world = World::new();
    let rule = AdmissionRule { applies: |write| creates(write, Kind::Pod), code: 403, message: "denied" };
    world.cluster().rules.push(rule);
    world.create(Kind::Workspace, "demo", json!({}));
    world.run_for(100);
    assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Failed));

    world.cluster().rules.clear();
    world.edit(json!({"image": "allowed"}));
    world.settle();
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
}

#[test]
fn a_refused_resize_is_asked_for_once_and_leaves_the_workspace_ready() {
    let resizes = |write: &Write| matches!(&write.change, Change::Patch(patch) if patch["spec"].is_object());
    let up_to_date = |world: &World| condition::find(&world.status("demo").conditions, UP_TO_DATE).unwrap().clone();
    let mut world = running();
    world.cluster().rules.push(AdmissionRule { applies: resizes, code: 403, message: "the class cannot grow" });

    world.edit(json!({"storage": {"size": "20Gi"}}));
    world.run_for(10);
    world.elect_new_leader();
    world.run_for(600);

    let message = "the claim keeps its size: the class cannot grow";
    assert_eq!(count_writes(&world, resizes), 1);
    assert_eq!(world.events("demo", &Reason::ResizeRefused), [message]);
    assert_eq!(world.events("demo", &Reason::Running).len(), 1);
    assert_eq!(up_to_date(&world).reason, "ResizeRefused");
    assert_eq!(up_to_date(&world).message, message);

    world.edit(json!({"storage": {"size": "10Gi"}}));
    world.settle();
    assert_eq!(up_to_date(&world).status, "True");
}

#[test]
fn a_status_that_cannot_be_written_is_still_an_event() {
    let mut world = running();
    let rule = AdmissionRule { applies: |write| write.target.kind == Kind::Workspace, code: 403, message: "denied" };
    world.cluster().rules.push(rule);
    world.edit(json!({"suspend": true}));
    world.run_for(10);

    assert_eq!(world.events("demo", &Reason::Forbidden), ["cannot write the status: denied"]);
    assert_eq!(world.pods().len(), 1);
}

#[test]
fn an_expired_workspace_stays_until_it_has_let_go_of_a_volume_that_is_to_be_retained() {
    let mut world = World::with_workspace(json!({"storage": {"whenDeleted": "Delete"}}));
    let claims = world.claims();
    let rule = AdmissionRule { applies: |write| patches(write, Kind::Claim), code: 403, message: "denied" };
    world.cluster().rules.push(rule);

    world.edit(json!({"storage": {"whenDeleted": "Retain"}, "ttl": "1s", "ttlAction": "Delete"}));
    world.run_for(60);
    assert_eq!(count_writes(&world, |write| deletes(write, Kind::Workspace)), 0);

    world.cluster().rules.clear();
    world.run_for(60);
    assert_eq!(count_writes(&world, |write| deletes(write, Kind::Workspace)), 1);
    assert_eq!(world.claims(), claims);
}

#[test]
fn a_running_shell_whose_status_is_refused_does_not_keep_its_workspace_awake() {
    let mut world = World::with_workspace(json!({"idleTimeout": "1m"}));
    let is_shells_status = |write: &Write| write.target.kind == Kind::Shell;
    world.cluster().rules.push(AdmissionRule { applies: is_shells_status, code: 403, message: "denied" });
    world.patch(Kind::Shell, "demo", json!({"status": {"observedGeneration": 0}}));

    world.run_for(120);
    assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Sleeping));
}

#[test]
fn a_refusal_shows_beside_other_trouble() {
    let mut world = World::new();
    let no_pods = AdmissionRule { applies: |write| creates(write, Kind::Pod), code: 403, message: "no pods" };
    let no_shells = AdmissionRule { applies: |write| creates(write, Kind::Shell), code: 403, message: "no shells" };
    world.cluster().rules.extend([no_pods, no_shells]);
    world.create(Kind::Workspace, "demo", json!({}));
    world.run_for(5);

    let message = world.ready(Kind::Workspace, "demo").message;
    assert!(message.contains("no pods") && message.contains("no shells"), "{message}");
}
