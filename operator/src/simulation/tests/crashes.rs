//! Each story is told again for every write in it and every way that a write can go wrong. It must end the same.

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::condition::{self, UP_TO_DATE};
use ptyard_api::{POOL_LABEL, RESTARTED_AT, Reason, WAKE_AT, WorkspacePhase};
use serde_json::{Value, json};

use crate::environment::Kind;
use crate::simulation::faults::at_every_write;
use crate::simulation::world::World;

fn job() -> Value {
    json!({"workspace": "demo", "command": ["deploy"]})
}

fn assert_phase(world: &World, phase: WorkspacePhase) {
    assert_eq!(world.status("demo").phase, Some(phase));
    assert_eq!(world.ready(Kind::Workspace, "demo").status, "True");
}

fn asleep() -> World {
    let mut world = World::with_workspace(json!({"idleTimeout": "60s"}));
    world.run_for(70);
    assert_phase(&world, WorkspacePhase::Sleeping);
    world
}

fn with_pool(size: u32) -> World {
    let mut world = World::new();
    world.create(Kind::Template, "t", json!({"warm": size, "workspace": {"setup": "make"}}));
    world.run_for(1);
    assert_eq!(world.json(Kind::Template, "t")["status"]["ready"], size);
    world
}

#[test]
fn a_new_workspace_gets_one_pod_and_runs_each_command_and_prompt_once() {
    at_every_write(World::new, |world| {
        world.create(Kind::Shell, "demo.job", job());
        world.create(Kind::AgentSession, "demo.fix", json!({"workspace": "demo", "prompt": "fix it"}));
        world.create(Kind::Workspace, "demo", json!({"setup": "make"}));
        world.run_for(10);

        assert_phase(world, WorkspacePhase::Running);
        assert_eq!(world.pods().len(), 1);
        assert_eq!(world.claims().len(), 1);
        assert_eq!(world.reason(Kind::Shell, "demo"), Reason::Running);
        assert_eq!(world.json(Kind::Shell, "demo.job")["status"]["exitCode"], 0);
        assert!(world.json(Kind::Shell, "demo.job")["metadata"]["ownerReferences"].is_array());

        let mut runs = world.cluster().runs.clone();
        runs.sort();
        assert_eq!(runs, ["demo.fix", "demo.job"]);
    });
}

#[test]
fn an_idle_workspace_falls_asleep_and_stays_so() {
    at_every_write(
        || World::with_workspace(json!({"idleTimeout": "60s"})),
        |world| {
            let claims = world.claims();
            world.run_for(59);
            assert_phase(world, WorkspacePhase::Running);

            world.run_for(10);
            assert_phase(world, WorkspacePhase::Sleeping);
            assert_eq!(world.json(Kind::Shell, "demo")["status"]["phase"], "Suspended");

            world.run_for(3600);
            assert!(world.pods().is_empty());
            assert_eq!(world.claims(), claims);
        },
    );
}

#[test]
fn a_busy_workspace_neither_sleeps_nor_expires() {
    at_every_write(
        || World::with_workspace(json!({"idleTimeout": "60s", "ttl": "90s"})),
        |world| {
            let pods = world.pods();
            world.cluster().sidecars.get_mut(&pods[0]).unwrap().busy = true;
            world.run_for(200);

            assert_phase(world, WorkspacePhase::Running);
            assert_eq!(world.pods(), pods);
        },
    );
}

#[test]
fn a_call_wakes_it_on_the_same_volume() {
    at_every_write(asleep, |world| {
        let claims = world.claims();
        world.request(WAKE_AT);
        world.run_for(10);

        assert_phase(world, WorkspacePhase::Running);
        assert_eq!(world.claims(), claims);
    });
}

#[test]
fn a_command_that_comes_while_the_sidecar_is_asked_to_sleep_runs_once() {
    let asked = || {
        let mut world = World::with_workspace(json!({"idleTimeout": "60s"}));
        world.cluster().delays_orders = true;
        world.run_for(70);
        world
    };
    at_every_write(asked, |world| {
        world.create(Kind::Shell, "demo.job", job());
        world.run_for(1);
        world.cluster().delays_orders = false;
        world.run_for(10);

        assert_eq!(world.cluster().runs, ["demo.job"]);
        assert_eq!(world.json(Kind::Shell, "demo.job")["status"]["exitCode"], 0);
    });
}

#[test]
fn suspending_and_resuming_keep_the_volume() {
    at_every_write(
        || World::with_workspace(json!({"storage": {"whenDeleted": "Delete"}})),
        |world| {
            let claims = world.claims();
            world.edit(json!({"suspend": true}));
            world.run_for(10);
            assert_phase(world, WorkspacePhase::Suspended);
            assert!(world.pods().is_empty());

            world.edit(json!({"suspend": false}));
            world.run_for(10);
            assert_phase(world, WorkspacePhase::Running);
            assert_eq!(world.claims(), claims);
        },
    );
}

#[test]
fn expiry_deletes_only_what_the_spec_says_should_go() {
    struct Case {
        spec: Value,
        keeps_workspace: bool,
        keeps_claim: bool,
    }
    let deleted = json!({"whenDeleted": "Delete"});
    let cases = [
        Case { spec: json!({"ttl": "60s"}), keeps_workspace: true, keeps_claim: true },
        Case { spec: json!({"ttl": "60s", "storage": deleted}), keeps_workspace: true, keeps_claim: false },
        Case {
            spec: json!({"ttl": "60s", "idleTimeout": "20s", "storage": deleted}),
            keeps_workspace: true,
            keeps_claim: false,
        },
        Case { spec: json!({"ttl": "60s", "ttlAction": "Delete"}), keeps_workspace: false, keeps_claim: true },
    ];

    for Case { spec, keeps_workspace, keeps_claim } in cases {
        at_every_write(
            || World::with_workspace(spec.clone()),
            |world| {
                world.run_for(59);
                assert_eq!(world.claims().len(), 1);

                world.run_for(10);
                assert!(world.pods().is_empty());
                assert_eq!(world.claims().len(), usize::from(keeps_claim));
                if keeps_workspace {
                    assert_phase(world, WorkspacePhase::Expired);
                    assert_eq!(world.status("demo").volume_claim.is_some(), keeps_claim);
                } else {
                    assert!(world.json(Kind::Workspace, "demo").is_null());
                }
            },
        );
    }
}

#[test]
fn a_pod_is_replaced_once_on_the_same_volume() {
    let causes: [fn(&World); 4] = [
        |world| world.edit(json!({"image": "another"})),
        |world| world.request(RESTARTED_AT),
        |world| world.delete(Kind::Pod, "ws-demo"),
        |world| world.patch(Kind::Pod, "ws-demo", json!({"status": {"phase": "Failed", "reason": "Evicted"}})),
    ];

    for cause in causes {
        at_every_write(
            || World::with_workspace(json!({})),
            |world| {
                let claims = world.claims();
                let old_pods = world.pods();
                cause(world);
                world.run_for(10);

                assert_phase(world, WorkspacePhase::Running);
                assert_ne!(world.pods(), old_pods);
                assert_eq!(world.cluster().certified_pods.len(), 2, "one pod before and one after");
                assert_eq!(world.claims(), claims);

                let shell = world.json(Kind::Shell, "demo");
                assert_eq!(shell["status"]["restarts"], 1);
                assert_eq!(shell["status"]["previous"][0]["phase"], "Lost");
            },
        );
    }
}

#[test]
fn the_cause_of_an_eviction_is_never_lost() {
    at_every_write(
        || World::with_workspace(json!({})),
        |world| {
            let evicted = json!({"phase": "Failed", "reason": "Evicted", "message": "the disk is full"});
            world.patch(Kind::Pod, "ws-demo", json!({"status": evicted}));
            world.run_for(10);

            let cause = world.status("demo").last_termination;
            assert_eq!(cause.as_deref(), Some("the pod ended with Evicted: the disk is full"));
        },
    );
}

#[test]
fn editing_a_template_replaces_its_warm_pods_and_no_workspaces() {
    let in_use = || {
        let mut world = with_pool(1);
        world.create(Kind::Workspace, "demo", json!({"template": "t"}));
        world.run_for(2);
        world
    };
    at_every_write(in_use, |world| {
        let before = world.pods();
        let own = world.json(Kind::Pod, &world.status("demo").pod.unwrap())["metadata"]["uid"].take();
        world.patch(Kind::Template, "t", json!({"spec": {"workspace": {"image": "another"}}}));
        world.run_for(10);

        let survivors: Vec<_> = world.pods().into_iter().filter(|uid| before.contains(uid)).collect();
        assert_eq!(survivors, [own.as_str().unwrap()]);
        assert_eq!(world.json(Kind::Template, "t")["status"]["ready"], 1);
        assert_eq!(world.claims().len(), 2);
        assert_phase(world, WorkspacePhase::Running);
    });
}

#[test]
fn a_pool_fills_with_one_claim_for_each_pod() {
    at_every_write(World::new, |world| {
        world.create(Kind::Template, "t", json!({"warm": 2}));
        world.run_for(10);

        assert_eq!(world.json(Kind::Template, "t")["status"]["ready"], 2);
        assert_eq!(world.pods().len(), 2);
        assert_eq!(world.claims().len(), 2);
    });
}

#[test]
fn a_warm_pod_goes_to_one_of_two_workspaces_with_its_claim() {
    at_every_write(
        || with_pool(1),
        |world| {
            let warm_pod = world.pods().remove(0);
            for name in ["a", "b"] {
                world.create(Kind::Workspace, name, json!({"template": "t", "defaultShell": false}));
            }
            world.run_for(10);

            let mut takers = 0;
            for name in ["a", "b"] {
                assert_eq!(world.reason(Kind::Workspace, name), Reason::Running);
                let status = world.status(name);
                let labels = &world.json(Kind::Claim, &status.volume_claim.unwrap())["metadata"]["labels"];
                assert_eq!(labels["ptyard.dev/workspace"], name);
                assert!(labels[POOL_LABEL].is_null());
                takers += usize::from(world.json(Kind::Pod, &status.pod.unwrap())["metadata"]["uid"] == warm_pod);
            }
            assert_eq!(takers, 1);
            assert_eq!(world.json(Kind::Template, "t")["status"]["ready"], 1);
            assert_eq!(world.pods().len(), 3);
            assert_eq!(world.claims().len(), 3);
        },
    );
}

#[test]
fn a_command_that_its_ttl_removed_does_not_run_when_it_is_applied_again() {
    at_every_write(
        || World::with_workspace(json!({"defaultShell": false})),
        |world| {
            let mut spec = job();
            spec["ttlSecondsAfterFinished"] = json!(5);
            world.create(Kind::Shell, "demo.job", spec.clone());
            world.run_for(10);
            assert!(world.json(Kind::Shell, "demo.job").is_null());
            assert!(world.cluster().sidecars.values().all(|sidecar| sidecar.hello().shells.is_empty()));

            world.create(Kind::Shell, "demo.job", spec);
            world.run_for(10);
            assert_eq!(world.reason(Kind::Shell, "demo.job"), Reason::AlreadyRan);
            assert_eq!(world.cluster().runs, ["demo.job"]);
        },
    );
}

#[test]
fn a_new_leader_that_finds_all_in_order_writes_nothing() {
    let mut world = with_pool(1);
    world.create(Kind::Workspace, "demo", json!({"template": "t"}));
    world.run_for(10);
    let writes = world.cluster().writes.len();

    world.elect_new_leader();
    world.run_for(3600);
    assert_eq!(world.cluster().writes.len(), writes);
}

#[test]
fn pods_with_only_the_released_digests_are_kept_and_claimed() {
    let mut world = with_pool(1);
    world.create(Kind::Workspace, "cold", json!({"template": "t", "image": "own"}));
    world.run_for(10);
    let pods = world.pods();

    let released = json!({"ptyard.dev/own-digest-v2": null, "ptyard.dev/full-digest-v2": null});
    let objects = world.cluster().api.all::<Pod>();
    for pod in objects {
        world.patch(Kind::Pod, pod.metadata.name.as_ref().unwrap(), json!({"metadata": {"annotations": released}}));
    }
    world.elect_new_leader();
    world.create(Kind::Workspace, "demo", json!({"template": "t"}));
    world.run_for(10);

    assert!(pods.iter().all(|uid| world.pods().contains(uid)));
    assert_eq!(world.events("demo", &Reason::WarmStart).len(), 1);
    for name in ["cold", "demo"] {
        assert!(condition::is_true(&world.status(name).conditions, UP_TO_DATE), "{name}");
    }
}
