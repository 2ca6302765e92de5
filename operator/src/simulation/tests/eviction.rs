//! Work holds back an eviction, and a drain always finishes.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;
use ptyard_api::Reason;
use ptyard_api::condition::UNPROTECTED;
use ptyard_protocol::link::Drain;
use serde_json::{Value, json};

use crate::environment::{Kind, Write};
use crate::simulation::cluster::AdmissionRule;
use crate::simulation::faults::at_every_write;
use crate::simulation::world::World;

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";

fn begin_job(world: &mut World) {
    let pod = world.pods().remove(0);
    world.cluster().in_sidecar(&pod, |sidecar| sidecar.set_job(true));
    world.settle();
}

fn end_job(world: &mut World) {
    let pod = world.pods().remove(0);
    world.cluster().in_sidecar(&pod, |sidecar| sidecar.set_job(false));
    world.settle();
}

fn budgets(world: &World) -> Vec<String> {
    world.cluster().api.all::<PodDisruptionBudget>().iter().map(|budget| budget.name_any()).collect()
}

fn annotation(world: &World, pod: &str, key: &str) -> Value {
    world.json(Kind::Pod, pod)["metadata"]["annotations"][key].take()
}

fn is_protected(world: &World) -> bool {
    let has_budget = budgets(world).len() == 1;
    assert_eq!(annotation(world, "ws-demo", DO_NOT_DISRUPT) == "true", has_budget);
    assert_eq!(annotation(world, "ws-demo", SAFE_TO_EVICT), if has_budget { "false" } else { "true" });
    has_budget
}

fn drain(world: &World) -> Option<Drain> {
    let pod = world.pods().remove(0);
    world.cluster().sidecars[&pod].settings.drain
}

#[test]
fn work_is_protected_until_it_ends() {
    at_every_write(
        || World::with_workspace(json!({})),
        |world| {
            assert!(!is_protected(world));
            begin_job(world);
            world.run_for(100);
            assert!(is_protected(world));

            let budget = world.json(Kind::Budget, &budgets(world)[0]);
            assert_eq!(budget["spec"]["minAvailable"], 1);
            assert_eq!(budget["spec"]["unhealthyPodEvictionPolicy"], "AlwaysAllow");
            assert_eq!(budget["metadata"]["ownerReferences"][0]["uid"], world.pods()[0]);

            end_job(world);
            world.run_for(11);
            assert!(!is_protected(world));
        },
    );
}

#[test]
fn the_grace_outlasts_a_leader() {
    at_every_write(
        || World::with_workspace(json!({"evictionGrace": "60s"})),
        |world| {
            begin_job(world);
            world.run_for(30);
            world.elect_new_leader();
            world.run_for(29);
            assert!(is_protected(world));

            world.run_for(2);
            world.elect_new_leader();
            world.run_for(600);
            assert!(!is_protected(world));
            assert_eq!(world.reason_of(UNPROTECTED), Some(Reason::GraceOver));
        },
    );
}

#[test]
fn a_row_of_short_jobs_costs_the_writes_of_one() {
    let mut world = World::with_workspace(json!({}));
    let before = world.cluster().writes.len();

    for _ in 0..20 {
        begin_job(&mut world);
        end_job(&mut world);
        world.run_for(2);
    }
    world.run_for(60);

    let kinds: Vec<Kind> = world.cluster().writes[before..].iter().map(|write| write.target.kind).collect();
    let for_protection: Vec<Kind> = kinds.into_iter().filter(|kind| *kind != Kind::Shell).collect();
    assert_eq!(for_protection, [Kind::Budget, Kind::Pod, Kind::Budget, Kind::Pod]);
}

#[test]
fn only_a_real_break_gives_work_a_new_grace() {
    for (pause, is_new) in [(1, false), (10, false), (16, true)] {
        let mut world = World::with_workspace(json!({"evictionGrace": "60s"}));
        begin_job(&mut world);
        world.run_for(59);
        end_job(&mut world);
        world.run_for(pause);

        world.elect_new_leader();
        begin_job(&mut world);
        world.run_for(2);
        assert_eq!(is_protected(&world), is_new, "after {pause} s");
    }
}

#[test]
fn a_drain_is_told_of_and_gets_the_pod_the_moment_that_it_is_idle() {
    let mut world = World::with_workspace(json!({"evictionGrace": "60s"}));
    let deadline_ms = world.cluster().now.wall.as_millisecond() + 60_000;
    begin_job(&mut world);
    assert_eq!(drain(&world), None);

    world.cluster().cordon();
    world.run_for(10);
    assert_eq!(drain(&world), Some(Drain { deadline_ms }));
    assert_eq!(world.events("demo", &Reason::DrainWaiting).len(), 1);

    end_job(&mut world);
    assert!(!is_protected(&world));
    assert_eq!(drain(&world), None);
}

#[test]
fn a_pod_never_stays_under_two_budgets() {
    let mut world = World::with_workspace(json!({}));
    world.create(Kind::Budget, "unrelated", json!({"selector": {"matchLabels": {"app": "db"}}}));
    begin_job(&mut world);
    assert_eq!(budgets(&world).len(), 2);

    world.create(Kind::Budget, "everything", json!({"selector": {}}));
    world.settle();
    assert_eq!(budgets(&world), ["everything", "unrelated"]);
    assert_eq!(world.events("demo", &Reason::OtherBudget).len(), 1);

    world.delete(Kind::Budget, "everything");
    world.settle();
    assert_eq!(budgets(&world).len(), 2);
}

#[test]
fn a_budget_that_was_there_first_is_named_once() {
    let mut world = World::with_workspace(json!({}));
    world.create(Kind::Budget, "everything", json!({"selector": {}}));

    for _ in 0..2 {
        begin_job(&mut world);
        assert_eq!(budgets(&world), ["everything"]);
        end_job(&mut world);
        world.run_for(60);
    }
    assert_eq!(world.events("demo", &Reason::OtherBudget).len(), 1);
}

#[test]
fn a_refusal_is_reported_and_stalls_nothing() {
    let refusals: [fn(&World); 3] = [
        |world| {
            let applies = |write: &Write| write.target.kind == Kind::Budget;
            world.cluster().rules.push(AdmissionRule { applies, code: 403, message: "exceeded quota" });
        },
        |world| {
            let applies = |write: &Write| write.target.kind == Kind::Pod;
            world.cluster().rules.push(AdmissionRule { applies, code: 403, message: "denied" });
        },
        |world| world.cluster().hides_budgets = true,
    ];

    for refuse in refusals {
        let mut world = World::with_workspace(json!({"evictionGrace": "60s"}));
        refuse(&world);
        begin_job(&mut world);
        world.create(Kind::Shell, "demo.job", json!({"workspace": "demo", "command": ["job"]}));
        world.run_for(20);

        assert_eq!(world.cluster().runs, ["demo.job"]);
        assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
        assert_eq!(world.reason_of(UNPROTECTED), Some(Reason::ProtectionRefused));
        assert_eq!(world.warnings(), [Reason::ProtectionRefused]);

        world.elect_new_leader();
        world.run_for(41);
        assert!(budgets(&world).is_empty());
    }
}

#[test]
fn warm_pods_are_safe_to_evict_and_an_ephemeral_workspace_is_not() {
    let mut world = World::new();
    world.create(Kind::Template, "t", json!({"warm": 1, "workspace": {"storage": {"ephemeral": true}, "setup": "a"}}));
    world.run_for(1);
    let warm = world.cluster().api.all::<Pod>()[0].name_any();
    assert_eq!(annotation(&world, &warm, SAFE_TO_EVICT), "true");

    let as_released = json!({SAFE_TO_EVICT: null, "ptyard.dev/managed-annotations": null});
    world.patch(Kind::Pod, &warm, json!({"metadata": {"annotations": as_released}}));
    world.settle();
    assert_eq!(annotation(&world, &warm, SAFE_TO_EVICT), "true");

    world.create(Kind::Workspace, "demo", json!({"template": "t"}));
    world.settle();
    assert_eq!(annotation(&world, &warm, SAFE_TO_EVICT), Value::Null);
    assert!(budgets(&world).is_empty(), "its setup was done in the pool");
}

#[test]
fn an_eviction_is_reported_as_one() {
    let mut world = World::with_workspace(json!({}));
    let target = json!({"type": "DisruptionTarget", "status": "True", "message": "Eviction API: evicting"});
    world.patch(Kind::Pod, "ws-demo", json!({"status": {"conditions": [target]}}));
    world.delete(Kind::Pod, "ws-demo");
    world.elect_new_leader().reconcile();
    world.run_for(1);

    let cause = "the pod was evicted (Eviction API: evicting)";
    assert_eq!(world.status("demo").last_termination.as_deref(), Some(cause));
    assert_eq!(world.events("demo", &Reason::Evicted), [format!("{cause}; a new pod follows")]);
    assert_eq!(world.json(Kind::Shell, "demo")["status"]["previous"][0]["reason"], "Evicted");
}

#[test]
fn a_pod_that_outlasts_its_workspace_is_not_protected_for_ever() {
    let deletions: [fn(&World); 2] = [
        |world| {
            world.patch(Kind::Pod, "ws-demo", json!({"metadata": {"ownerReferences": null}}));
            world.delete(Kind::Workspace, "demo");
        },
        // As with another controller's finalizer.
        |world| {
            world.patch(Kind::Workspace, "demo", json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}))
        },
    ];

    for delete in deletions {
        let mut world = World::with_workspace(json!({}));
        begin_job(&mut world);
        assert!(is_protected(&world));

        delete(&world);
        world.settle();

        assert!(!is_protected(&world));
    }
}
