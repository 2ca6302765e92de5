//! A leader that has lost its lease, and does not know it yet, deletes nothing that is in use.

use std::time::Duration;

use ptyard_api::{RESTARTED_AT, Reason, WorkspacePhase};
use serde_json::json;

use crate::environment::{Change, Error, Kind, Write};
use crate::simulation::leader::Leader;
use crate::simulation::simulated_environment::Fault;
use crate::simulation::world::World;

/// The leader's watches stop at this moment, and another takes over.
fn freeze_leader(world: &mut World) -> Leader {
    let snapshot = world.cluster().api.clone();
    world.process().frozen_cache = Some(snapshot);
    world.elect_new_leader()
}

fn assert_deletes_nothing(world: &mut World, mut former: Leader) {
    let pods = world.pods();
    let claims = world.claims();

    assert!(former.reconcile());
    drop(former);
    world.run_for(5);
    assert_eq!(world.pods(), pods);
    assert_eq!(world.claims(), claims);
}

#[test]
fn an_edit_that_was_undone_costs_no_pod() {
    let cases = [(json!({"suspend": true}), json!({"suspend": null})), (json!({"image": "b"}), json!({"image": null}))];
    for (edit, undo) in cases {
        let mut world = World::with_workspace(json!({}));
        world.edit(edit);
        let former = freeze_leader(&mut world);
        world.edit(undo);
        world.settle();

        assert_deletes_nothing(&mut world, former);
    }
}

fn asleep_with_ttl() -> World {
    let mut world = World::new();
    let fields = json!({"idleTimeout": "20s", "ttl": "60s", "storage": {"whenDeleted": "Delete"}});
    world.create(Kind::Template, "t", json!({"workspace": fields}));
    world.create(Kind::Workspace, "demo", json!({"template": "t"}));
    world.run_for(50);
    assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Sleeping));
    world
}

#[test]
fn a_workspace_that_was_restarted_before_it_expired_keeps_its_claim() {
    let mut world = asleep_with_ttl();
    let former = freeze_leader(&mut world);
    world.request(RESTARTED_AT);
    world.run_for(12);

    assert_deletes_nothing(&mut world, former);
}

#[test]
fn a_ttl_that_the_template_no_longer_has_deletes_no_claim() {
    let mut world = asleep_with_ttl();
    let mut former = freeze_leader(&mut world);
    world.patch(Kind::Template, "t", json!({"spec": {"workspace": {"ttl": null}}}));
    world.cluster().advance(Duration::from_secs(20));

    former.reconcile();
    assert!(world.json(Kind::Claim, "ws-demo")["metadata"]["deletionTimestamp"].is_null());
    assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Sleeping));
}

#[test]
fn a_ttl_that_the_template_no_longer_has_begins_no_expiry() {
    let mut world = World::with_archive();
    world.create(Kind::Template, "t", json!({"workspace": {"idleTimeout": "20s", "ttl": "60s"}}));
    world.create(Kind::Workspace, "demo", json!({"template": "t"}));
    world.run_for(50);

    let mut former = freeze_leader(&mut world);
    world.patch(Kind::Template, "t", json!({"spec": {"workspace": {"ttl": null}}}));
    world.cluster().advance(Duration::from_secs(20));

    former.reconcile();
    assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Sleeping));
}

#[test]
fn a_pool_that_has_grown_again_keeps_its_pods() {
    let mut world = World::new();
    world.create(Kind::Template, "t", json!({"warm": 1}));
    world.run_for(1);
    world.patch(Kind::Template, "t", json!({"spec": {"warm": 0}}));
    let former = freeze_leader(&mut world);
    world.patch(Kind::Template, "t", json!({"spec": {"warm": 1}}));
    world.settle();

    assert_deletes_nothing(&mut world, former);
}

/// Runs the story up to the leader's first deletion, which it has sent and which has not arrived.
fn deletion_on_its_way(story: impl Fn() -> World) -> (World, Write) {
    for writes in 0..20 {
        let mut world = story();
        world.plan_fault(Fault::CrashBefore, writes);
        while !world.process().has_crashed {
            assert!(world.step(), "the story ends with no deletion");
        }

        let undelivered = world.process().undelivered.take();
        if let Some(write) = undelivered.filter(|write| write.change == Change::Delete) {
            return (world, write);
        }
    }
    panic!("the story has no deletion among its first writes");
}

#[test]
fn a_deletion_that_arrives_late_misses_the_claim_of_a_restarted_workspace() {
    let (mut world, deletion) = deletion_on_its_way(|| {
        let world = asleep_with_ttl();
        world.cluster().advance(Duration::from_secs(20));
        world
    });
    world.request(RESTARTED_AT);
    world.run_for(5);
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);

    assert_eq!(deletion.target.kind, Kind::Claim);
    assert!(matches!(world.cluster().write(&deletion), Err(Error::Stale)));
}

#[test]
fn a_deletion_that_arrives_late_misses_the_pod_of_a_resumed_workspace() {
    let (mut world, deletion) = deletion_on_its_way(|| {
        let world = World::with_workspace(json!({}));
        world.edit(json!({"suspend": true}));
        world
    });
    world.edit(json!({"suspend": false}));
    world.run_for(5);
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);

    assert_eq!(deletion.target.kind, Kind::Pod);
    assert!(matches!(world.cluster().write(&deletion), Err(Error::Stale)));
}
