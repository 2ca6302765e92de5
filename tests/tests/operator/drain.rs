//! A real `kubectl drain`. It cordons the cluster's one node, on which no other test could then start a pod.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::FutureExt;
use ptyard_tests::*;
use serde_json::json;

use crate::installation::alone;

#[tokio::test]
async fn a_drain_takes_an_idle_workspace_at_once_and_waits_for_a_turn() {
    let _alone = alone().await;
    let ns = Namespace::new("drain").await;
    let mut spec = agents::scripted(&[]);
    spec["podTemplate"] = json!({"metadata": {"labels": {"drained-by": ns.name}}});
    tokio::join!(ns.workspace("busy", spec.clone()), ns.workspace("idle", spec));

    let pod = ns.get("Pod", "ws-busy").await;
    let node = pod["spec"]["nodeName"].as_str().unwrap();
    let drained = AssertUnwindSafe(drain_during_a_turn(&ns, node)).catch_unwind().await;
    kubectl(&format!("uncordon {node}")).await.ok();
    if let Err(panic) = drained {
        resume_unwind(panic);
    }

    for name in ["idle", "busy"] {
        ns.event(name, "Evicted").await;
        ns.when("Workspace", name, "Ready").await;
    }
    let turn = ns.answer(&["agent", "wait", "busy"]).await;
    assert_eq!(turn["stopReason"], "end_turn");
    assert_eq!(turn["message"], "finished");
}

async fn drain_during_a_turn(ns: &Namespace, node: &str) {
    let mut person = ns.terminal(&["attach", "busy"]);
    person.enter("echo $((6 * 7))\r", "42").await;
    ns.ptyard(&["prompt", "busy", "gate /workspace/go\nsay finished", "--no-wait"]).await.ok();
    ns.phase("AgentSession", "busy", "Working").await;
    // A workspace serves about a second before the kubelet says so, and no budget protects a pod until it has.
    let busy = ns.when("Pod", "ws-busy", "Ready").await;

    let drain = format!("drain {node} --pod-selector=drained-by={} --delete-emptydir-data --timeout=2m", ns.name);
    let meanwhile = async {
        ns.event("idle", "Evicted").await;
        ns.event("busy", "DrainWaiting").await;
        person.shows("drain").await;

        let still_there = ns.get("Pod", "ws-busy").await;
        assert_eq!(still_there["metadata"]["uid"], busy["metadata"]["uid"]);
        assert!(still_there["metadata"]["deletionTimestamp"].is_null());
        ns.client.files("busy").write("go", "", Default::default()).await.unwrap();
    };
    let (drained, ()) = tokio::join!(kubectl(&drain), meanwhile);

    assert_has!(drained.exits(0).stderr, "disruption budget");
}
