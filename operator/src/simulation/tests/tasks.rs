//! Tasks from the queue to their verdicts. `invariants::check_tasks` also proves here that `maxTasks` is never exceeded.

use ptyard_api::{AgentTaskPhase, AgentTaskStatus, FRESH, RESTARTED_AT, Reason, WAKE_AT, WorkspacePhase};
use ptyard_protocol::broker::Role;
use serde_json::{Value, json};

use crate::environment::Kind;
use crate::simulation::cluster::AdmissionRule;
use crate::simulation::faults::at_every_write;
use crate::simulation::world::World;

fn with_template(max_tasks: u32) -> World {
    let mut world = World::new();
    let fields = json!({"broker": "team", "defaultShell": false, "sources": [{"git": "https://git.test/app"}]});
    world.create(Kind::Broker, "team", json!({"git": [{"url": "https://git.test/", "forge": "Gitea"}]}));
    world.create(Kind::Template, "t", json!({"maxTasks": max_tasks, "workspace": fields}));
    world.run_for(10);
    world
}

fn create(world: &World, name: &str, prompt: &str, priority: i32) {
    let deliver = json!({"branch": format!("agent/{name}"), "pullRequest": {}});
    world.create(
        Kind::Task,
        name,
        json!({"template": "t", "prompt": prompt, "priority": priority, "maxAttempts": 2, "deliver": deliver}),
    );
}

fn status(world: &World, name: &str) -> AgentTaskStatus {
    serde_json::from_value(world.json(Kind::Task, name)["status"].take()).unwrap()
}

fn annotate(world: &World, kind: Kind, name: &str, annotations: Value) {
    world.patch(kind, name, json!({"metadata": {"annotations": annotations}}));
}

#[test]
fn whatever_crashes_tasks_run_in_their_order_with_one_push_and_one_pull_request() {
    at_every_write(
        || with_template(1),
        |world| {
            create(world, "a", "pass later", 0);
            create(world, "b", "fail", 1);
            world.run_for(20);

            let expected = ["b attempt 1.1", "b attempt 1.2", "a attempt 1.1", "a attempt 1.2", "a commit", "a push"];
            assert_eq!(world.cluster().runs, expected);
            assert_eq!(world.cluster().brokers.pull_requests.iter().collect::<Vec<_>>(), ["agent/a"]);
            assert_eq!(world.reason(Kind::Task, "a"), Reason::Verified);
            assert_eq!(world.reason(Kind::Task, "b"), Reason::VerifyFailed);
            assert_eq!((status(world, "a").branch.as_deref(), status(world, "b").branch), (Some("agent/a"), None));
            assert_eq!(world.pods(), [""; 0]);
        },
    );
}

#[test]
fn waiting_tasks_have_no_objects_and_cause_no_writes_as_the_queue_moves() {
    let mut world = with_template(1);
    for name in ["a", "b", "c", "d"] {
        create(&world, name, "hang", 0);
    }
    world.run_for(10);
    assert_eq!((world.pods().len(), world.claims().len()), (1, 1));
    world.cluster().writes.clear();

    world.elect_new_leader();
    world.patch(Kind::Task, "a", json!({"spec": {"cancel": true}}));
    world.run_for(600);

    assert_eq!(world.cluster().runs, ["a attempt 1.1", "a stop", "b attempt 1.1"]);
    assert!(!world.cluster().writes.iter().any(|write| ["c", "d"].contains(&write.target.name.as_str())));
    assert_eq!(status(&world, "a").phase, Some(AgentTaskPhase::Cancelled));
}

#[test]
fn a_lost_pod_costs_an_attempt_and_a_finished_tasks_workspace_wakes_without_work() {
    let mut world = with_template(1);
    create(&world, "a", "hang", 0);
    world.run_for(10);
    let grants = world.cluster().brokers.grants();
    assert!(grants.len() == 1 && grants.values().all(|grant| grant.role == Role::Task && grant.push.is_none()));

    world.delete(Kind::Pod, "ws-a");
    world.run_for(60);
    let done = ["a attempt 1.1", "a attempt 1.2", "a commit", "a push"];
    assert_eq!(world.cluster().runs, done);
    assert_eq!(world.status("a").phase, Some(WorkspacePhase::Sleeping));

    annotate(&world, Kind::Workspace, "a", json!({WAKE_AT: "1"}));
    world.run_for(600);
    assert_eq!(world.status("a").phase, Some(WorkspacePhase::Running));
    assert!(
        world.cluster().brokers.grants().values().all(|grant| grant.push.is_none() && grant.pull_request.is_none())
    );
    world.run_for(600);
    assert_eq!(world.status("a").phase, Some(WorkspacePhase::Sleeping));
    assert_eq!(world.cluster().runs, done);
}

#[test]
fn a_retry_keeps_the_volume_and_a_fresh_one_replaces_it_once() {
    let finished = || {
        let mut world = with_template(1);
        create(&world, "a", "pass", 0);
        world.run_for(10);
        world
    };

    let retry = |world: &mut World, is_fresh: bool| {
        let claims = world.claims();
        annotate(world, Kind::Task, "a", json!({RESTARTED_AT: "1", FRESH: is_fresh.then_some("1")}));
        world.run_for(20);

        assert_eq!(world.cluster().runs[3..], ["a attempt 2.1", "a commit", "a push"]);
        assert_eq!(status(world, "a").delivery.unwrap().onto.as_deref(), Some("run-1"));
        assert_eq!(world.claims() != claims, is_fresh);
        assert_eq!((world.pods().len(), world.claims().len()), (0, 1));
    };

    retry(&mut finished(), false);
    at_every_write(finished, |world| retry(world, true));
}

#[test]
fn a_task_whose_pod_is_refused_says_so_and_times_out_leaving_no_pod() {
    let mut world = with_template(1);
    let refuse_pods = AdmissionRule { applies: |write| write.target.kind == Kind::Pod, code: 403, message: "no pods" };
    world.cluster().rules.push(refuse_pods);
    create(&world, "a", "pass", 0);
    world.run_for(60);
    assert!(world.ready(Kind::Task, "a").message.contains("no pods"));

    world.run_for(4 * 3600);
    world.cluster().rules.clear();
    world.run_for(120);

    assert_eq!(world.reason(Kind::Task, "a"), Reason::TimedOut);
    assert!(world.ready(Kind::Task, "a").message.contains("no pods"));
    assert_eq!(world.pods(), [""; 0]);
}
