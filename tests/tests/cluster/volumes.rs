//! A volume that is shared, deleted or adopted, and what status and Events say when a pod goes on purpose.

use ptyard_tests::*;
use serde_json::{Value, json};

/// The workspace `demo`, once this condition holds with this reason.
async fn until_reason(ns: &Namespace, kind: &str, reason: &str) -> Value {
    ns.until("Workspace", "demo", |workspace| holds(workspace, kind) && condition(workspace, kind)["reason"] == reason)
        .await
}

#[tokio::test]
async fn the_second_workspace_on_a_claim_touches_nothing_until_the_first_has_gone() {
    let ns = Namespace::new("shared-claim").await;
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    ns.create("PersistentVolumeClaim", "shared", claim).await;
    let spec = json!({"storage": {"existingClaim": "shared"}});
    ns.workspace("demo", spec.clone()).await;
    let once = ["run", "demo", "echo ran >>runs", "--id", "once"];
    ns.ptyard(&once).await.ok();

    ns.create("Workspace", "another", spec).await;
    assert_has!(ns.reason("Workspace", "another", "ClaimInUse").await, "demo");
    assert!(holds(&ns.get("Workspace", "another").await, "Stalled"));

    // The claim stays the first one's while it has no pod.
    ns.put_to_sleep("demo").await;
    assert!(ns.get("Pod", "ws-another").await.is_null());
    ns.ptyard(&once).await.ok();
    assert_eq!(ns.run("demo", "cat runs").await, "ran\n");

    ns.delete("Workspace", "demo").await;
    ns.when("Workspace", "another", "Ready").await;
    assert_eq!(ns.run("another", "cat runs").await, "ran\n");
}

#[tokio::test]
async fn a_deleted_claim_is_reported_at_once_and_keeps_the_workspace_awake() {
    let ns = Namespace::new("deleted-claim").await;
    tokio::join!(ns.workspace("demo", json!({})), ns.workspace("clock", json!({})));
    ns.run("demo", "echo mine >file").await;

    ns.delete("PersistentVolumeClaim", "ws-demo").await;
    until_reason(&ns, "VolumeLost", "ClaimTerminating").await;
    assert_has!(ns.event("demo", "ClaimTerminating").await, "ws-demo");

    // The other one measures out a time that is several times this one's timeout.
    ns.patch("Workspace", "demo", json!({"spec": {"idleTimeout": "1s"}})).await;
    ns.run("clock", "true").await;
    ns.patch("Workspace", "clock", json!({"spec": {"idleTimeout": "5s"}})).await;
    ns.phase("Workspace", "clock", "Sleeping").await;
    assert_eq!(ns.run("demo", "cat file").await, "mine\n");

    ns.patch("Workspace", "demo", json!({"spec": {"idleTimeout": null}})).await;
    ns.replace_pod("demo").await;
    until_reason(&ns, "VolumeLost", "NewVolume").await;
    ns.event("demo", "NewVolume").await;
    ns.ptyard(&["run", "demo", "test -e file"]).await.exits(1);
}

#[tokio::test]
async fn an_adopted_volume_is_reported_and_so_are_sources_that_differ_from_what_it_holds() {
    let ns = Namespace::new("adopted").await;
    let repository = git::Repository::new(&ns).await;
    let held = repository.source("https", json!({"path": "app"}));
    ns.workspace("demo", json!({"sources": [held]})).await;
    ns.run("demo", "echo mine >app/version.txt").await;
    ns.delete("Workspace", "demo").await;
    ns.gone("Pod", "ws-demo").await;

    let other = json!({"git": "https://ada:hunter2@localhost/other.git", "path": "app"});
    ns.workspace("demo", json!({"sources": [other]})).await;

    assert_has!(ns.event("demo", "VolumeAdopted").await, "ws-demo");
    let workspace = ns.when("Workspace", "demo", "SourcesDiffer").await;
    assert_has!(condition(&workspace, "SourcesDiffer")["message"], "app");
    assert!(!workspace["status"].to_string().contains("localhost/other"));
    assert_eq!(ns.run("demo", "cat app/version.txt").await, "mine\n");
    ns.ptyard(&["run", "demo", "grep hunter2 /.ptyard/state/setup*"]).await.exits(1);

    // The same repository with other credentials is no difference.
    let url = held["git"].as_str().unwrap().replace("https://", "https://grace:other@");
    ns.patch("Workspace", "demo", json!({"spec": {"sources": [{"git": url, "path": "app"}]}})).await;
    ns.until("Workspace", "demo", |workspace| holds(workspace, "Ready") && !holds(workspace, "SourcesDiffer")).await;
}

#[tokio::test]
async fn ordinary_sleep_is_no_cause_for_a_warning() {
    let ns = Namespace::new("words").await;
    let repository = git::Repository::new(&ns).await;
    let mut spec = agents::scripted(&[]);
    spec["sources"] = json!([repository.source("https", json!({}))]);
    ns.workspace("demo", spec).await;
    crate::bridge::turn(&ns, "demo", "say hello").await;

    ns.put_to_sleep("demo").await;
    for kind in ["Shell", "AgentSession"] {
        let message = ns.reason(kind, "demo", "Sleeping").await;
        assert!(!message.contains("suspend"), "the {kind} says {message:?}");
    }

    let awake = ns.until("Workspace", "demo", |workspace| {
        let ready = condition(workspace, "Ready");
        assert!(!ready.to_string().contains("cloning"), "{ready}");
        ready["reason"] == "Running"
    });
    tokio::join!(awake, ns.run("demo", "true"));

    let shell = ns.phase("Shell", "demo", "Running").await;
    assert_eq!(shell["previous"][0]["reason"], "Sleeping");
    for event in ns.list("Event", "").await {
        let is_ours = event["involvedObject"]["apiVersion"] == "ptyard.dev/v1alpha1";
        assert!(!is_ours || event["type"] == "Normal", "{event:#}");
    }
}

#[tokio::test]
async fn an_expired_workspace_says_whether_its_files_are_gone() {
    let ns = Namespace::new("files-gone").await;
    let deleted_at_expiry = json!({"storage": {"whenDeleted": "Delete"}});
    tokio::join!(ns.workspace("demo", deleted_at_expiry), ns.workspace("kept", json!({})));
    tokio::join!(ns.expire("demo"), ns.expire("kept"));

    assert!(ns.status("Workspace", "kept").await["filesDeleted"].is_null());
    assert!(!ns.reason("Workspace", "kept", "Expired").await.contains("gone"));
    ns.delete("PersistentVolumeClaim", "ws-kept").await;

    for name in ["demo", "kept"] {
        ns.until_status("Workspace", name, |status| status["filesDeleted"] == true).await;
        assert_has!(ns.reason("Workspace", name, "Expired").await, "files are gone");
        assert_has!(ns.ptyard(&["run", name, "true"]).await.exits(125).stderr, "files are gone");
    }
}
