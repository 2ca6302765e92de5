//! Templates and their warm pools.

use ptyard_tests::*;
use serde_json::{Value, json};

/// A template's variables. The workspace has a `B` of its own.
fn env(a: &str) -> Value {
    json!([{"name": "A", "value": a}, {"name": "B", "value": "template"}])
}

async fn edit_template(ns: &Namespace, fields: Value) {
    ns.patch("WorkspaceTemplate", "t", json!({"spec": {"workspace": fields}})).await;
}

async fn await_not_up_to_date(ns: &Namespace, reason: &str) {
    ns.until("Workspace", "demo", |workspace| condition(workspace, "UpToDate")["reason"] == reason).await;
}

async fn await_warm_pods(ns: &Namespace, count: u32) {
    ns.until_status("WorkspaceTemplate", "t", |status| status["ready"] == count).await;
}

#[tokio::test]
async fn editing_a_template_restarts_nobody() {
    let ns = Namespace::new("template").await;
    ns.create("Workspace", "demo", json!({"template": "t", "env": [{"name": "B", "value": "own"}]})).await;
    ns.reason("Workspace", "demo", "TemplateNotFound").await;

    let fields = json!({"image": BUSYBOX, "env": env("1"), "setup": "echo first >>log"});
    ns.create("WorkspaceTemplate", "t", json!({"workspace": fields})).await;
    let before = ns.when("Workspace", "demo", "Ready").await;
    assert!(holds(&before, "UpToDate"));
    assert_eq!(ns.run("demo", "V=alive; echo $A $B; cat log").await, "1 own\nfirst\n");

    edit_template(&ns, json!({"env": env("2"), "setup": "echo second >>log"})).await;
    let is_outdated =
        |workspace: &Value| condition(workspace, "UpToDate")["status"] == "False" && holds(workspace, "Ready");
    ns.until("Workspace", "demo", is_outdated).await;
    assert_eq!(ns.run("demo", "echo $V").await, "alive\n");
    assert_eq!(ns.run("demo/new", "echo $A; cat log").await, "1\nfirst\n");

    ns.restart("Workspace", "demo").await;
    let after = ns.rebooted("demo", &before["status"]["bootId"]).await;
    assert!(holds(&after, "UpToDate"));
    assert_eq!(after["spec"], before["spec"]);
    assert_eq!(ns.run("demo", "V=alive; echo $A; cat log").await, "2\nfirst\nsecond\n");

    edit_template(&ns, json!({"suspend": true, "defaultShell": false, "env": env("3")})).await;
    await_not_up_to_date(&ns, "Outdated").await;
    ns.delete("WorkspaceTemplate", "t").await;
    await_not_up_to_date(&ns, "TemplateNotFound").await;
    assert_eq!(ns.run("demo", "echo $V").await, "alive\n");

    // A sidecar that restarts without its template serves shells, and holds back what needs the template's setup.
    faults::kill(&ns.running_pod("ws-demo").await).await;
    ns.reason("Workspace", "demo", "TemplateNotFound").await;
    ns.script("job", "true", json!({})).await;
    ns.reason("Shell", "demo.job", "TemplateNotFound").await;
    assert_eq!(ns.run("demo", "echo $A").await, "2\n");
}

#[tokio::test]
async fn a_warm_pod_is_claimed_once_with_its_setup_done_and_never_comes_back() {
    let ns = Namespace::new("warm").await;
    let repository = git::Repository::new(&ns).await;
    let fields = json!({
        "sources": [repository.source("https", json!({}))],
        "setup": "echo template >>~/setups",
        "storage": {"size": "1Gi"},
    });
    ns.create("WorkspaceTemplate", "t", json!({"warm": 2, "workspace": fields})).await;
    await_warm_pods(&ns, 2).await;

    let own_env =
        json!({"template": "t", "env": [{"name": "A", "value": "own"}], "storage": {"whenDeleted": "Delete"}});
    let own_sources = json!({
        "template": "t",
        "sources": [repository.source("https", json!({"ref": "feature"}))],
        "setup": "echo own >>~/setups",
    });
    let (a, b) = tokio::join!(ns.workspace("a", own_env), ns.workspace("b", own_sources));
    let pod_of_a = a["status"]["pod"].as_str().unwrap();
    assert_has!(ns.event("a", "WarmStart").await, pod_of_a);
    assert!(holds(&a, "UpToDate"));
    assert_has!(b["status"]["pod"], "-warm-");
    assert_ne!(b["status"]["pod"], pod_of_a);
    assert_eq!(ns.run("a", "echo $A $PTYARD_WORKSPACE $(cat version.txt ~/setups)").await, "own a 2 template\n");
    assert_eq!(ns.run("b", "echo $A $(cat version.txt ~/setups) | tee work").await, "feature template own\n");

    ns.workspace("c", json!({"template": "t", "resources": {"requests": {"cpu": "1m"}}})).await;
    assert_has!(ns.event("c", "ColdStart").await, "resources");

    ns.replace_pod("b").await;
    assert_eq!(ns.run("b", "cat work").await, "feature template own\n");

    ns.delete("Workspace", "a").await;
    for kind in ["Pod", "PersistentVolumeClaim"] {
        ns.gone(kind, pod_of_a).await;
    }

    // Emptying the pool takes its own pods and claims, and nobody else's.
    await_warm_pods(&ns, 2).await;
    ns.patch("WorkspaceTemplate", "t", json!({"spec": {"warm": 0}})).await;
    let is_empty = async || ns.list("PersistentVolumeClaim", "ptyard.dev/pool").await.is_empty();
    eventually_true("the pool to go", is_empty).await;
    assert_eq!(ns.list("PersistentVolumeClaim", "").await.len(), 2);
}

#[tokio::test]
async fn a_pod_that_is_not_ready_is_given_to_nobody() {
    let ns = Namespace::new("unready").await;
    let fields = json!({"setup": "test -n \"$GO\"", "storage": {"ephemeral": true}});
    ns.create("WorkspaceTemplate", "t", json!({"warm": 1, "workspace": fields})).await;
    ns.reason("WorkspaceTemplate", "t", "SetupFailed").await;

    let workspace = ns.workspace("demo", json!({"template": "t", "env": [{"name": "GO", "value": "1"}]})).await;
    assert_eq!(workspace["status"]["pod"], "ws-demo");
    assert_has!(ns.event("demo", "ColdStart").await, "no ready pod");
}
