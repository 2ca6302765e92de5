//! What the API server refuses, and what the operator does with what it should have.

use ptyard_tests::*;
use serde_json::{Value, json};

#[tokio::test]
async fn every_valid_name_works_and_the_rest_are_refused_with_the_rule() {
    let ns = Namespace::new("names").await;
    let longest = "a".repeat(63);
    tokio::join!(ns.workspace(&longest, json!({})), ns.workspace("1a", json!({})));
    assert_eq!(ns.run(&format!("{longest}/x"), "hostname").await.trim(), longest);

    for (kind, name, spec, rule) in [
        ("Workspace", &*"a".repeat(64), json!({}), "DNS label"),
        ("Workspace", "a.b", json!({}), "DNS label"),
        ("Workspace", "w", json!({"idleTimeout": "1 day"}), "must be a duration"),
        ("Workspace", "w", json!({"storage": {"size": "lots"}}), "positive quantity"),
        ("Workspace", "w", json!({"storage": {"ephemeral": true, "size": "1Gi"}}), "only one of"),
        ("Workspace", "w", json!({"sources": [{"git": "g", "path": "a/../.."}]}), "must be relative"),
        ("Workspace", "w", json!({"agent": {"permissions": {"edit": "Maybe"}}}), "Allow"),
        ("Shell", "other.x", json!({"workspace": "1a"}), "must start with its workspace's"),
        ("Shell", "s", json!({"workspace": "1a", "cols": 0}), "spec.cols"),
        ("Shell", "s", json!({"workspace": "1a", "workingDir": "/etc"}), "must be relative"),
        ("AgentSession", "other.x", json!({"workspace": "1a"}), "must start with its workspace's"),
        ("Workspace", "w", json!({"budget": {"cost": "$5"}}), "spec.budget.cost"),
        ("AccessBroker", &*"a".repeat(49), json!({}), "at most 48"),
        ("AccessBroker", "b", json!({"git": [{"url": "https://me@git.example.com/"}]}), "have no user"),
        ("AccessBroker", "b", json!({"git": [{"url": "https://git.example.com/", "push": ["main"]}]}), "whole ref"),
        ("AccessBroker", "b", json!({"budget": {"per": "daily"}}), "must be a duration"),
    ] {
        assert_has!(ns.try_create(kind, name, json!({"spec": spec})).await.unwrap_err(), rule);
    }

    ns.create("AgentSession", "1a", json!({"workspace": "1a"})).await;
    for (object, patch) in [
        ("shell/1a", r#"{"command":["a"]}"#),
        ("shell/1a", r#"{"workspace":"b"}"#),
        ("agentsession/1a", r#"{"prompt":"a"}"#),
    ] {
        let refusal = ns.kubectl(&format!(r#"patch {object} --type=merge -p {{"spec":{patch}}}"#)).await.refused();
        assert_has!(refusal, "cannot be changed");
    }
}

#[tokio::test]
async fn the_stored_crds_are_the_generated_ones() {
    let printed = kubectl(&format!("create --dry-run=client -o json -f {}", repository("crds"))).await.ok();
    let generated: Vec<Value> = serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect();
    assert_eq!(generated.len(), 6);

    for crd in generated {
        let name = crd["metadata"]["name"].as_str().unwrap();
        let mut stored = kubectl(&format!("get crd {name} -o json")).await.json()["spec"].take();

        // The API server adds these two, and must drop nothing.
        stored.as_object_mut().unwrap().remove("conversion");
        stored["names"].as_object_mut().unwrap().remove("listKind");
        assert_eq!(stored, crd["spec"]);
    }
}

#[tokio::test]
async fn an_undecodable_object_is_reported_and_stops_no_other() {
    let ns = Namespace::with_ephemeral_workspace("undecodable").await;
    ns.script("bad", "exec sleep 600", json!({})).await;
    ns.phase("Shell", "demo.bad", "Running").await;
    ns.patch_status("Shell", "demo.bad", json!({"restarts": 1u64 << 40})).await;
    ns.reason("Shell", "demo.bad", "Undecodable").await;

    ns.script("good", "pgrep -x sleep", json!({})).await;
    ns.when("Shell", "demo.good", "Complete").await;

    ns.ptyard(&["delete", "demo/bad"]).await.ok();
    ns.gone("Shell", "demo.bad").await;
    ns.run("demo", "while pgrep -x sleep >/dev/null; do read -t 0.1; done; true").await;
}
