//! Authorized calls that have no pod to go to. Time is paused, and moves only when every task is waiting.

use std::time::Duration;

use ptyard_api::{Shell, Workspace};
use ptyard_protocol::limits;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::fixture::{Answer, Fixture, RECHECK_INTERVAL, session};

const TOKEN: &[(&str, &str)] = &[("authorization", "Bearer token")];

fn metadata(name: &str) -> Value {
    json!({"namespace": "n", "name": name, "uid": format!("{name}-uid"), "generation": 1, "resourceVersion": "1"})
}

fn workspace(name: &str, spec: Value) -> Value {
    json!({"metadata": metadata(name), "spec": spec})
}

/// Puts an object in the API server, and not in the cache.
fn create(gateway: &Fixture, plural: &str, object: Value) {
    let name = object["metadata"]["name"].as_str().unwrap();
    let path = format!("/apis/ptyard.dev/v1alpha1/namespaces/n/{plural}/{name}");
    gateway.api_server.lock().objects.insert(path, object);
}

async fn until_all_tasks_wait() {
    sleep(Duration::from_millis(1)).await;
}

/// Calls the default Shell of a workspace so new that the cache lacks it.
async fn early_call(gateway: &Fixture, method: &str, route: &str) -> JoinHandle<Answer> {
    create(gateway, "workspaces", workspace("demo", json!({})));

    let call = tokio::spawn(gateway.send(&session(method, &format!("shells/demo/{route}")), TOKEN));
    until_all_tasks_wait().await;
    assert!(!call.is_finished());
    call
}

#[tokio::test(start_paused = true)]
async fn an_early_call_goes_on_when_the_default_shell_appears_and_does_not_poll() {
    let gateway = Fixture::new();
    let call = early_call(&gateway, "GET", "attach/ticket").await;
    let reads = gateway.api_server.lock().reads;

    gateway.cache.learn::<Workspace>(serde_json::from_value(workspace("other", json!({}))).unwrap());
    until_all_tasks_wait().await;

    let shell = json!({"metadata": metadata("demo"), "spec": {"workspace": "demo"}});
    gateway.cache.learn::<Shell>(serde_json::from_value(shell).unwrap());

    let answer = call.await.unwrap();
    assert!(answer.json()["ticket"].is_string(), "{}", answer.body);
    assert_eq!(gateway.api_server.lock().reads, reads);
}

#[tokio::test(start_paused = true)]
async fn a_shell_that_nobody_will_make_is_not_found_without_a_wait() {
    let gateway = Fixture::new();
    let template = json!({"metadata": metadata("bare"), "spec": {"workspace": {"defaultShell": false}}});
    create(&gateway, "workspacetemplates", template);
    create(&gateway, "workspaces", workspace("inherits", json!({"template": "bare"})));
    let start = Instant::now();

    for name in ["absent", "inherits"] {
        let answer = gateway.send(&session("POST", &format!("shells/{name}/exec/run")), TOKEN).await;
        assert_eq!(answer.status, 404, "for {name}");
    }
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_runs_out_gives_its_cause() {
    let gateway = Fixture::new();
    let start = Instant::now();

    let answer = early_call(&gateway, "POST", "exec/run").await.await.unwrap();
    assert_eq!(answer.status, 504);
    assert!(answer.body.contains("the operator has not acted"), "{}", answer.body);
    assert_eq!(start.elapsed().as_secs(), limits::STARTUP_WAIT.as_secs());
}

#[tokio::test(start_paused = true)]
async fn a_revoked_right_ends_a_call_at_the_next_check_and_is_not_reused() {
    let gateway = Fixture::new();
    let start = Instant::now();
    let call = early_call(&gateway, "POST", "exec/run").await;

    gateway.api_server.lock().denies_access = true;
    assert_eq!(call.await.unwrap().status, 403);
    assert_eq!(start.elapsed().as_secs(), RECHECK_INTERVAL.as_secs());

    let next_call = gateway.send(&session("POST", "shells/demo/exec/run"), TOKEN).await;
    assert_eq!(next_call.status, 403);
}

#[tokio::test(start_paused = true)]
async fn a_no_is_never_reused() {
    let gateway = Fixture::new();
    let line = session("GET", "shells/absent/log");

    gateway.api_server.lock().denies_access = true;
    assert_eq!(gateway.send(&line, TOKEN).await.status, 403);

    gateway.api_server.lock().denies_access = false;
    assert_eq!(gateway.send(&line, TOKEN).await.status, 404);
}

#[tokio::test(start_paused = true)]
async fn a_closing_gateway_answers_the_calls_that_wait() {
    let gateway = Fixture::new();
    let call = early_call(&gateway, "POST", "exec/run").await;

    gateway.state.closing.cancel();
    let answer = call.await.unwrap();
    assert_eq!(answer.status, 503);
    assert!(answer.body.contains("shutting down"), "{}", answer.body);
}
