//! Records reach the archive, and an archive that fails holds up nothing for longer than is promised.

use ptyard_api::condition::ARCHIVED;
use ptyard_api::{RESTARTED_AT, Reason, WAKE_AT, WorkspacePhase};
use serde_json::{Value, json};

use crate::environment::Kind;
use crate::simulation::fake_archive::ArchiveState;
use crate::simulation::faults::at_every_write;
use crate::simulation::world::World;

const DAY: u64 = 24 * 3600;

fn archiving(spec: Value) -> World {
    World::with_archive().and_workspace(spec)
}

fn run_job(world: &mut World, name: &str) {
    world.create(Kind::Shell, name, json!({"workspace": "demo", "command": ["job"]}));
    world.run_for(2);
}

fn is_archived(world: &World, shell: &str) -> bool {
    let id = world.json(Kind::Shell, shell)["status"]["sessionId"].take();
    world.archive().sessions.contains(id.as_str().unwrap())
}

fn status_writes(world: &World) -> usize {
    world.cluster().writes.iter().filter(|write| write.target.kind == Kind::Workspace).count()
}

#[test]
fn what_ends_is_pulled_once_and_costs_no_status_write() {
    let mut world = archiving(json!({}));
    world.run_for(60);
    assert_eq!(world.archive().pulls, 0, "nothing has ended");

    run_job(&mut world, "demo.job");
    assert!(is_archived(&world, "demo.job"));
    let writes = status_writes(&world);

    world.create(Kind::AgentSession, "demo.fix", json!({"workspace": "demo", "prompt": "fix it"}));
    world.run_for(600);
    assert!(world.archive().conversations.contains("demo.fix"));
    assert_eq!(world.archive().pulls, 2);
    assert_eq!(world.reason_of(ARCHIVED), Some(Reason::Collecting));

    world.elect_new_leader();
    world.run_for(600);
    assert_eq!(world.archive().pulls, 3);
    assert_eq!(status_writes(&world), writes);
}

#[test]
fn a_pod_that_is_put_away_hands_over_everything_first() {
    let cases = [
        (json!({"suspend": true}), Reason::Suspended),
        (json!({"idleTimeout": "1s"}), Reason::Sleeping),
        (json!({"ttl": "1s", "storage": {"whenDeleted": "Delete"}}), Reason::Expired),
    ];

    for (edit, reason) in cases {
        at_every_write(
            || archiving(json!({})),
            |world| {
                world.edit(edit.clone());
                world.run_for(4);

                assert!(world.pods().is_empty());
                assert_eq!(world.reason(Kind::Workspace, "demo"), reason);
                assert_eq!(world.reason_of(ARCHIVED), Some(Reason::Archived));
                assert_eq!(world.json(Kind::Shell, "demo")["status"]["reason"], reason.to_string());
                assert_eq!(world.cluster().certified_pods.len(), 1, "no pod was needed to collect");
                assert_eq!(world.warnings(), []);
            },
        );
    }
}

#[test]
fn a_restart_takes_no_time_and_the_lost_session_is_archived_with_its_cause() {
    at_every_write(
        || archiving(json!({})),
        |world| {
            world.request(RESTARTED_AT);
            world.run_for(1);

            assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
            assert_eq!(world.json(Kind::Shell, "demo")["status"]["previous"][0]["reason"], "Restarted");
            assert_eq!(world.archive().sessions.len(), 1);
            assert_eq!(world.reason_of(ARCHIVED), Some(Reason::Collecting));
        },
    );
}

#[test]
fn a_pod_that_has_wound_down_goes_although_the_edit_is_undone() {
    let mut world = archiving(json!({}));
    let pods = world.pods();
    world.set_archive(ArchiveState::Silent);
    world.edit(json!({"image": "another"}));
    world.run_for(1);
    assert!(world.cluster().sidecars[&pods[0]].usage.wound_down);

    world.edit(json!({"image": null}));
    world.elect_new_leader();
    world.run_for(5);
    assert_ne!(world.pods(), pods);
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
}

#[test]
fn a_stop_waits_at_most_30_seconds_however_many_leaders_see_to_it() {
    for (state, reason) in [(ArchiveState::Down, Reason::ArchiveDown), (ArchiveState::Silent, Reason::CollectFailed)] {
        let mut world = archiving(json!({}));
        world.set_archive(state);
        world.edit(json!({"suspend": true}));
        for _ in 0..3 {
            world.run_for(9);
            assert_eq!(world.pods().len(), 1);
            world.elect_new_leader();
        }
        world.run_for(3);

        assert!(world.pods().is_empty());
        assert_eq!(world.ready(Kind::Workspace, "demo").status, "True");
        assert_eq!(world.reason_of(ARCHIVED), Some(reason.clone()));
        assert_eq!(world.warnings(), [reason]);
    }
}

#[test]
fn an_archive_that_is_back_in_time_gets_everything() {
    let mut world = archiving(json!({}));
    world.set_archive(ArchiveState::Down);
    world.edit(json!({"suspend": true}));
    world.run_for(15);

    world.set_archive(ArchiveState::Up);
    world.run_for(3);
    assert!(world.pods().is_empty());
    assert_eq!(world.reason_of(ARCHIVED), Some(Reason::Archived));
}

#[test]
fn a_failing_archive_holds_up_no_start() {
    let cases = [(ArchiveState::Down, 0), (ArchiveState::Full, 0), (ArchiveState::Silent, 5)];

    for (state, seconds) in cases {
        for request in [WAKE_AT, RESTARTED_AT] {
            let mut world = archiving(json!({"idleTimeout": "60s"}));
            let pods = world.pods();
            world.set_archive(state);
            if request == WAKE_AT {
                world.run_for(62);
                assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Sleeping));
            }

            world.request(request);
            world.run_for(seconds);
            assert_ne!(world.pods(), pods);
            assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running, "{state:?} {request}");
        }
    }
}

#[test]
fn an_outage_is_one_warning_backs_off_and_is_made_up_for() {
    let mut world = archiving(json!({}));
    world.set_archive(ArchiveState::Full);
    for number in 0..20 {
        run_job(&mut world, &format!("demo.job{number}"));
    }
    assert_eq!(world.reason_of(ARCHIVED), Some(Reason::ArchiveFull));
    assert_eq!(world.ready(Kind::Workspace, "demo").status, "True");
    assert_eq!(world.warnings(), [Reason::ArchiveFull]);
    assert!(world.archive().pulls <= 7);

    world.set_archive(ArchiveState::Up);
    world.run_for(30);
    assert_eq!(world.archive().sessions.len(), 20);
    assert_eq!(world.reason_of(ARCHIVED), Some(Reason::Collecting));
}

/// It has just expired, and the archive has missed a job and a conversation.
fn expired_with_archive_down() -> World {
    let mut world = archiving(json!({"idleTimeout": "10s", "ttl": "100s", "storage": {"whenDeleted": "Delete"}}));
    world.set_archive(ArchiveState::Down);
    world.create(Kind::AgentSession, "demo.fix", json!({"workspace": "demo", "prompt": "fix it"}));
    run_job(&mut world, "demo.job");
    world.run_for(98);
    assert_eq!(world.status("demo").phase, Some(WorkspacePhase::Sleeping));
    world
}

#[test]
fn an_expired_volume_goes_once_a_pod_has_collected_from_it() {
    at_every_write(expired_with_archive_down, |world| {
        let last_used_at = world.status("demo").last_used_at;
        world.set_archive(ArchiveState::Up);
        world.run_for(10);

        assert!(is_archived(world, "demo.job"));
        assert!(world.archive().conversations.contains("demo.fix"));
        assert_eq!(world.cluster().runs.len(), 2, "nothing ran again");
        assert!(world.pods().is_empty() && world.claims().is_empty());

        let status = world.status("demo");
        assert_eq!(world.reason_of(ARCHIVED), Some(Reason::Archived));
        assert_eq!(status.files_deleted, Some(true));
        assert_eq!(status.last_used_at, last_used_at);
        assert!(status.expired_at.is_some());
        assert_eq!(world.events("demo", &Reason::Running).len(), 1, "it stayed expired");
    });
}

#[test]
fn an_expired_volume_waits_a_day_at_most_and_mostly_with_no_pod() {
    let mut world = expired_with_archive_down();
    world.run_for(10);
    assert_eq!(world.pods().len(), 1);
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Expired);
    assert_eq!(world.status("demo").boot_id, None);

    world.elect_new_leader();
    world.run_for(DAY - 60);
    assert_eq!(world.claims().len(), 1);
    assert!(world.condition(ARCHIVED).unwrap().message.contains("the volume is kept for them until 2026-01-02"));
    assert!(world.cluster().certified_pods.len() < 60);

    world.run_for(90);
    assert!(world.pods().is_empty() && world.claims().is_empty());
    assert!(world.condition(ARCHIVED).unwrap().message.ends_with("they are gone with the volume"));
    assert_eq!(world.warnings(), [Reason::ArchiveDown]);
}

#[test]
fn a_restart_replaces_the_pod_that_collects_and_keeps_the_volume() {
    let mut world = expired_with_archive_down();
    world.run_for(10);
    let claims = world.claims();

    world.request(RESTARTED_AT);
    world.settle();
    assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
    assert_eq!(world.status("demo").expired_at, None);
    assert_eq!(world.claims(), claims);
    assert!(!world.condition(ARCHIVED).unwrap().message.contains("the volume is kept"));
}

#[test]
fn no_pod_collects_where_the_api_server_drops_the_time_of_expiry() {
    let mut world = expired_with_archive_down();
    world.cluster().has_released_crd = true;
    world.set_archive(ArchiveState::Full);
    world.run_for(600);

    assert!(world.pods().is_empty() && world.claims().is_empty());
    assert_eq!(world.cluster().certified_pods.len(), 1);
}

#[test]
fn a_pod_that_was_lost_before_its_pull_is_collected_at_expiry() {
    let mut world = archiving(json!({"ttl": "60s", "storage": {"whenDeleted": "Delete"}}));
    world.delete(Kind::Pod, "ws-demo");
    world.edit(json!({"suspend": true}));
    world.run_for(5);
    assert_eq!(world.reason_of(ARCHIVED), Some(Reason::PodLost));

    world.run_for(60);
    assert_eq!(world.reason_of(ARCHIVED), Some(Reason::Archived));
    assert!(world.claims().is_empty());
}

#[test]
fn nothing_waits_for_the_records_of_an_earlier_release() {
    let spec = json!({"idleTimeout": "10s", "ttl": "60s", "storage": {"whenDeleted": "Delete"}});

    let world = World::with_archive();
    world.cluster().starts_released_sidecars = true;
    let mut with_older_sidecar = world.and_workspace(spec.clone());
    run_job(&mut with_older_sidecar, "demo.job");
    assert!(is_archived(&with_older_sidecar, "demo.job"));

    let mut asleep_before_the_upgrade = World::with_workspace(spec);
    asleep_before_the_upgrade.run_for(20);
    assert_eq!(asleep_before_the_upgrade.condition(ARCHIVED), None);
    asleep_before_the_upgrade.cluster().archive = Some(Default::default());

    let cases = [(with_older_sidecar, Reason::OlderSidecar), (asleep_before_the_upgrade, Reason::NotCollected)];
    for (mut world, reason) in cases {
        world.set_archive(ArchiveState::Down);
        world.run_for(62);

        assert!(world.claims().is_empty());
        assert_eq!(world.cluster().certified_pods.len(), 1);
        assert_eq!(world.reason_of(ARCHIVED), Some(reason));
    }
}

#[test]
fn a_stop_ends_although_the_api_server_drops_its_record() {
    for (state, reason) in [(ArchiveState::Up, Reason::Archived), (ArchiveState::Down, Reason::ArchiveDown)] {
        let mut world = archiving(json!({}));
        world.cluster().has_released_crd = true;
        world.set_archive(state);
        world.edit(json!({"suspend": true}));
        world.run_for(30);

        assert!(world.pods().is_empty());
        assert_eq!(world.reason_of(ARCHIVED), Some(reason));
    }
}

#[test]
fn a_pod_whose_volume_the_next_will_not_have_gets_the_whole_wait() {
    let causes: [fn(&World); 2] = [
        |world| world.edit(json!({"storage": {"ephemeral": true}})),
        |world| {
            world.delete(Kind::Claim, "ws-demo");
            world.request(RESTARTED_AT);
        },
    ];

    for cause in causes {
        let mut world = archiving(json!({}));
        world.set_archive(ArchiveState::Silent);
        cause(&world);
        world.run_for(20);
        assert_eq!(world.cluster().certified_pods.len(), 1);

        world.run_for(10);
        assert_eq!(world.reason(Kind::Workspace, "demo"), Reason::Running);
        assert_eq!(world.cluster().certified_pods.len(), 2);
    }
}
