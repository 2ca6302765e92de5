//! Routes that show or change files also need the rights to the files of their object's workspace.

use ptyard_api::{AgentSession, Workspace};
use serde_json::{Value, json};

use super::fixture::{Fixture, session};

const TOKEN: &[(&str, &str)] = &[("authorization", "Bearer token")];
const READING: &[&str] = &["get workspaces/proxy demo", "create workspaces/proxy demo"];
const WRITING: &[&str] =
    &["update workspaces/proxy demo", "delete workspaces/proxy demo", "create workspaces/proxy demo"];

fn metadata(name: &str) -> Value {
    json!({"namespace": "n", "name": name, "uid": name.replace('.', "-"), "generation": 1, "resourceVersion": "1"})
}

/// The suspended workspace of the task `demo`, with a conversation whose name suggests another workspace.
fn gateway() -> Fixture {
    let gateway = Fixture::with_archive_down();

    let mut workspace = json!({"metadata": metadata("demo"), "spec": {}});
    workspace["status"] = json!({"observedGeneration": 1, "phase": "Suspended"});
    workspace["metadata"]["ownerReferences"] = json!([{"apiVersion": "ptyard.dev/v1alpha1", "kind": "AgentTask", "name": "demo", "uid": "t", "controller": true}]);
    gateway.cache.learn::<Workspace>(serde_json::from_value(workspace).unwrap());

    let conversation = json!({"metadata": metadata("other.fix"), "spec": {"workspace": "demo"}});
    gateway.cache.learn::<AgentSession>(serde_json::from_value(conversation).unwrap());
    gateway
}

#[tokio::test(start_paused = true)]
async fn each_right_is_needed_before_the_pod_or_the_archive_is_asked() {
    let cases = [
        ("GET", "agentsessions/other.fix/log/diff", "get agentsessions/log other.fix", READING, 503),
        ("GET", "agentsessions/other.fix/log/diff?archived=true", "get agentsessions/log other.fix", READING, 503),
        ("GET", "agentsessions/other.fix/log/checkpoints", "get agentsessions/log other.fix", READING, 503),
        ("POST", "agentsessions/other.fix/exec/undo", "create agentsessions/exec other.fix", WRITING, 409),
        ("GET", "agentsessions/other.fix/log/commands", "get agentsessions/log other.fix", &[], 409),
        ("POST", "agentsessions/other.fix/exec/interrupt", "create agentsessions/exec other.fix", &[], 409),
        ("GET", "agenttasks/demo/log/diff", "get agenttasks/log demo", READING, 503),
        ("GET", "agenttasks/demo/log/summary", "get agenttasks/log demo", &[], 503),
        ("GET", "agenttasks/demo/log/verify", "get agenttasks/log demo", &[], 503),
    ];

    for (method, route, own, on_files, allowed) in cases {
        let rights = [&[own], on_files].concat();
        let status_with = async |granted: Vec<&'static str>| {
            let gateway = gateway();
            gateway.api_server.lock().granted = Some(granted);
            gateway.send(&session(method, route), TOKEN).await.status
        };

        assert_eq!(status_with(rights.clone()).await, allowed, "for {route}");
        for lacking in &rights {
            let others = rights.iter().copied().filter(|right| right != lacking).collect();
            assert_eq!(status_with(others).await, 403, "for {route} without {lacking}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_log_ticket_opens_a_diff_only_while_its_user_may_read_the_files() {
    let gateway = gateway();
    let own = "get agentsessions/log other.fix";
    gateway.api_server.lock().granted = Some(vec![own]);
    let ticket = gateway.send(&session("GET", "agentsessions/other.fix/log/ticket"), TOKEN).await.json();
    let bearer = format!("Bearer ticket.ptyard.dev.{}", ticket["ticket"].as_str().unwrap());
    let read = async |route: &str| {
        gateway.send(&session("GET", &format!("agentsessions/other.fix/{route}")), &[("authorization", &bearer)]).await
    };

    assert_eq!(read("log").await.status, 503);
    let refused = read("log/diff").await;
    assert_eq!(refused.status, 403);
    assert!(refused.json()["message"].as_str().unwrap().contains("workspaces/proxy \"demo\""), "{}", refused.body);

    gateway.api_server.lock().granted = Some([&[own], READING].concat());
    assert_eq!(read("log/diff").await.status, 503);
}

#[tokio::test(start_paused = true)]
async fn only_a_caller_with_the_routes_own_right_learns_that_an_object_is_missing() {
    let gateway = gateway();
    let line = session("GET", "agentsessions/absent/log/diff");

    gateway.api_server.lock().granted = Some(Vec::new());
    assert_eq!(gateway.send(&line, TOKEN).await.status, 403);

    gateway.api_server.lock().granted = Some(vec!["get agentsessions/log absent"]);
    assert_eq!(gateway.send(&line, TOKEN).await.status, 404);
}

#[tokio::test(start_paused = true)]
async fn a_tasks_uid_is_compared_with_its_workspaces_owner() {
    for (route, code) in
        [("demo/log/summary?uid=t", 503), ("demo/log/summary?uid=later", 404), ("queued/log/diff", 404)]
    {
        let answer = gateway().send(&session("GET", &format!("agenttasks/{route}")), TOKEN).await;
        assert_eq!(answer.status, code, "for {route}: {}", answer.body);
    }
}
