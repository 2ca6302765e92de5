//! Calls to a workspace with no pod, when the archive is down or there is none. Time is paused. The cluster tests
//! show an archive that answers.

use std::time::Duration;

use ptyard_api::{Shell, Workspace};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::fixture::{Fixture, session};

const TOKEN: &[(&str, &str)] = &[("authorization", "Bearer token")];

fn metadata(uid: &str, version: u32) -> Value {
    json!({"namespace": "n", "name": "demo", "uid": uid, "generation": 1, "resourceVersion": version.to_string()})
}

fn learn_workspace(gateway: &Fixture, version: u32, phase: &str, archived_reason: &str) {
    let archived = json!({
        "type": "Archived",
        "status": "Unknown",
        "reason": archived_reason,
        "message": "the cause",
        "lastTransitionTime": "2025-01-01T00:00:00Z",
    });
    let status = json!({"observedGeneration": 1, "phase": phase, "conditions": [archived]});

    let workspace = json!({"metadata": metadata("workspace-1", version), "spec": {}, "status": status});
    gateway.cache.learn::<Workspace>(serde_json::from_value(workspace).unwrap());
}

fn learn_finished_job(gateway: &Fixture) {
    let status = json!({"observedGeneration": 1, "phase": "Exited", "sessionId": "session-1"});
    let spec = json!({"workspace": "demo", "command": ["make"]});

    let shell = json!({"metadata": metadata("shell-1", 1), "spec": spec, "status": status});
    gateway.cache.learn::<Shell>(serde_json::from_value(shell).unwrap());
}

#[tokio::test(start_paused = true)]
async fn with_no_archive_a_read_is_refused_at_once() {
    let gateway = Fixture::new();
    learn_workspace(&gateway, 1, "Sleeping", "Collecting");
    let start = Instant::now();

    let answer = gateway.send(&session("GET", "workspaces/demo/log/setup"), TOKEN).await;
    assert_eq!(answer.json()["reason"], "Sleeping");
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn with_the_archive_down_an_error_names_both_facts_and_what_to_do() {
    let gateway = Fixture::with_archive_down();
    learn_workspace(&gateway, 1, "Suspended", "ArchiveDown");
    learn_finished_job(&gateway);

    for (method, route) in [("GET", "shells/demo/log"), ("POST", "shells/demo/exec/wait")] {
        let answer = gateway.send(&session(method, route), TOKEN).await;

        assert_eq!(answer.status, 503, "{route}");
        for part in ["is suspended", "the archive is unavailable", "`ptyard resume demo`"] {
            assert!(answer.body.contains(part), "{}", answer.body);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn with_the_archive_down_a_wait_wakes_the_workspace() {
    let gateway = Fixture::with_archive_down();
    learn_workspace(&gateway, 1, "Sleeping", "ArchiveDown");
    learn_finished_job(&gateway);

    let answer = gateway.send(&session("POST", "shells/demo/exec/wait"), TOKEN).await;
    assert_eq!(gateway.api_server.lock().patches, 1, "{}", answer.body);
}

#[tokio::test(start_paused = true)]
async fn a_read_waits_for_the_last_pull_but_not_for_ever() {
    let gateway = Fixture::with_archive_down();
    let line = session("GET", "workspaces/demo/log/setup");
    learn_workspace(&gateway, 1, "Suspended", "Collecting");

    let start = Instant::now();
    assert_eq!(gateway.send(&line, TOKEN).await.status, 503);
    assert_eq!(start.elapsed().as_secs(), 35);

    let start = Instant::now();
    let call = tokio::spawn(gateway.send(&line, TOKEN));
    sleep(Duration::from_secs(3)).await;
    learn_workspace(&gateway, 2, "Suspended", "ArchiveDown");

    assert_eq!(call.await.unwrap().status, 503);
    assert_eq!(start.elapsed().as_secs(), 3);
}

#[tokio::test(start_paused = true)]
async fn the_archive_is_not_asked_for_a_caller_without_the_right() {
    let gateway = Fixture::with_archive_down();
    learn_workspace(&gateway, 1, "Suspended", "Archived");
    gateway.api_server.lock().denies_access = true;

    assert_eq!(gateway.send(&session("GET", "workspaces/demo/log/setup"), TOKEN).await.status, 403);
    assert_eq!(gateway.api_server.lock().reads, 0);
}

#[tokio::test(start_paused = true)]
async fn the_archive_can_be_asked_for_while_a_pod_runs() {
    let cases = [
        (Fixture::with_archive_down(), "true", false, 503, "the archive is unavailable"),
        (Fixture::with_archive_down(), "yes", false, 400, "true or false"),
        (Fixture::with_archive_down(), "true", true, 403, "Forbidden"),
        (Fixture::new(), "true", false, 404, "no archive"),
    ];

    for (gateway, value, denies_access, code, text) in cases {
        learn_workspace(&gateway, 1, "Running", "Collecting");
        gateway.api_server.lock().denies_access = denies_access;

        let answer = gateway.send(&session("GET", &format!("workspaces/demo/log/setup?archived={value}")), TOKEN).await;
        assert_eq!(answer.status, code, "{}", answer.body);
        assert!(answer.body.contains(text), "{}", answer.body);
    }
}
