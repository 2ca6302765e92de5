//! Records outlive the pod, in the archive's default store. `tests/operator/archive.rs` has its other settings.

use ptyard_tests::*;
use serde_json::{Value, json};

#[tokio::test]
async fn records_are_read_with_no_pod_while_asleep_suspended_and_expired() {
    let ns = Namespace::new("archive").await;
    let night = NightShift::work(&ns).await;

    ns.put_to_sleep("demo").await;
    night.assert_all_can_be_read().await;
    assert_eq!(ns.status("Workspace", "demo").await["phase"], "Sleeping");

    ns.suspend("demo").await;
    night.assert_all_can_be_read().await;

    ns.patch("Workspace", "demo", json!({"spec": {"ttl": "1s"}})).await;
    ns.gone("PersistentVolumeClaim", "ws-demo").await;
    ns.patch("Workspace", "demo", json!({"spec": {"suspend": false}})).await;
    ns.phase("Workspace", "demo", "Expired").await;
    night.assert_all_can_be_read().await;

    assert!(holds(&ns.get("Workspace", "demo").await, "Archived"));
    assert_eq!(ns.pods_created(), 1);
}

#[tokio::test]
async fn records_belong_to_one_object_and_go_with_it() {
    let (ns, other) = tokio::join!(Namespace::new("owner"), Namespace::new("other"));
    let (night, other_night) = tokio::join!(NightShift::work(&ns), NightShift::work(&other));
    tokio::join!(ns.suspend("demo"), other_night.expire());

    // The objects have the same names in both.
    night.assert_all_can_be_read().await;
    another_namespace_reads_nothing(&ns, &other, &other_night.viewer).await;

    let job = ns.get("Shell", "demo.job").await;
    let conversation = ns.get("AgentSession", "demo").await;
    let workspace = ns.get("Workspace", "demo").await;
    a_namesake_starts_with_nothing(&ns, &job, &["logs", "demo/job"]).await;
    a_namesake_starts_with_nothing(&ns, &conversation, &["agent", "history", "demo"]).await;
    a_namesake_starts_with_nothing(&ns, &workspace, &["logs", "demo", "--setup"]).await;

    for object in [&job, &conversation, &workspace] {
        eventually_true("a deleted object's records to go", async || !archive::has_records_of(object).await).await;
    }
    other_night.assert_all_can_be_read().await;
}

async fn another_namespace_reads_nothing(ns: &Namespace, other: &Namespace, stranger: &User) {
    let get = async |ns: &Namespace, route: &str| {
        stranger.gateway.curl(&stranger.gateway.route(ns, route), &["-H", &stranger.bearer()], "").await
    };
    for route in ["shells/demo.job/log", "agentsessions/demo/log", "workspaces/demo/log/setup"] {
        assert_eq!(get(ns, route).await.code, 403, "for {route}");
        assert_eq!(get(other, route).await.code, 200, "for {route}");
    }

    // Nor do the ids of these records open them from where the stranger has rights.
    let job = ns.get("Shell", "demo.job").await;
    let conversation = ns.get("AgentSession", "demo").await;
    for route in [
        format!("shells/demo.job/log?uid={}", job["metadata"]["uid"].as_str().unwrap()),
        format!("shells/demo.job/log?sessionId={}", job["status"]["sessionId"].as_str().unwrap()),
        format!("agentsessions/demo/log?uid={}", conversation["metadata"]["uid"].as_str().unwrap()),
    ] {
        let response = get(other, &route).await;
        assert!(matches!(response.code, 404 | 410), "{route}: {response:?}");
        assert_lacks!(response.text, ns.name);
    }
}

/// Replaces an object with one of the same name and spec. `read` prints the old one's records.
async fn a_namesake_starts_with_nothing(ns: &Namespace, object: &Value, read: &[&str]) {
    let kind = object["kind"].as_str().unwrap();
    let name = object["metadata"]["name"].as_str().unwrap();
    assert_has!(ns.ptyard(read).await.ok(), ns.name);
    assert!(archive::has_records_of(object).await);

    ns.delete(kind, name).await;
    ns.gone(kind, name).await;
    let generation = ns.create(kind, name, object["spec"].clone()).await["metadata"]["generation"].take();
    ns.until_status(kind, name, |status| status["observedGeneration"] == generation).await;

    assert_lacks!(ns.ptyard(read).await.stdout, ns.name);
}

#[tokio::test]
async fn a_workspace_cannot_rewrite_what_is_archived() {
    let ns = Namespace::new("rewrite").await;
    let _night = NightShift::work(&ns).await;
    let read = async |arguments: &[&str]| ns.ptyard(arguments).await.ok();
    ns.put_to_sleep("demo").await;
    let log = read(&["logs", "demo/job"]).await;
    let cast = read(&["logs", "demo/job", "--cast"]).await;
    let history = read(&["agent", "history", "demo"]).await;

    // The files keep their lengths, and a new sidecar takes them for its own.
    let files = "find /.ptyard/state -type f -exec grep -lZ -e 'done in' -e 'failed in' {} +";
    ns.run("demo", &format!("{files} | xargs -0 sed -i 's/done in/lied in/; s/failed in/passed in/'")).await;
    ns.replace_pod("demo").await;
    assert_has!(read(&["agent", "history", "demo"]).await, "lied in");
    assert_has!(read(&["logs", "demo/job", "--cast"]).await, "passed in");

    read(&["prompt", "demo", "say later"]).await;
    ns.suspend("demo").await;

    assert_eq!(read(&["logs", "demo/job"]).await, log);
    assert_eq!(read(&["logs", "demo/job", "--cast"]).await, cast);
    let longer = read(&["agent", "history", "demo"]).await;
    assert!(longer.starts_with(&history), "{longer}\ndoes not start with\n{history}");
    assert_eq!(read(&["agent", "wait", "demo"]).await, "later\n");
}
