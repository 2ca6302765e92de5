//! Protection from eviction, through the Eviction API. A drain cordons the node, so its test is with the operator's.

use ptyard_tests::faults::{Eviction, evict, rehearse_eviction};
use ptyard_tests::*;
use serde_json::{Value, json};

use crate::bridge::{begin, turn};

const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// The pod of the workspace `demo`, once autoscalers are told this about it.
async fn marked(ns: &Namespace, safe_to_evict: &str) -> Value {
    // No budget protects a pod until the kubelet has said that it is ready.
    let is_marked = |pod: &Value| pod["metadata"]["annotations"][SAFE_TO_EVICT] == safe_to_evict;
    ns.until("Pod", "ws-demo", |pod| is_marked(pod) && holds(pod, "Ready")).await
}

async fn budgets(ns: &Namespace) -> Vec<Value> {
    let list = ns.kubectl("get poddisruptionbudgets -o json").await.json();
    list["items"].as_array().unwrap().clone()
}

async fn until_evictable(pod: &Value) {
    eventually_true("the protection to end", async || rehearse_eviction(pod).await == Eviction::Granted).await;
}

#[tokio::test]
async fn a_pod_is_protected_while_it_works_and_goes_at_once_when_idle() {
    let ns = Namespace::with_workspace("protected", json!({})).await;
    marked(&ns, "true").await;

    let mut person = ns.attach("demo", Default::default()).await;
    person.type_in("sleep 600\r").await;
    ns.until_status("Shell", "demo", |status| status["busy"] == true).await;
    let pod = marked(&ns, "false").await;
    assert_eq!(pod["metadata"]["annotations"][DO_NOT_DISRUPT], "true");
    assert_eq!(evict(&pod).await, Eviction::HeldBack);
    assert_eq!(budgets(&ns).await[0]["spec"]["minAvailable"], 1);

    person.type_in("\x03").await;
    let pod = marked(&ns, "true").await;
    assert!(pod["metadata"]["annotations"][DO_NOT_DISRUPT].is_null());
    until_evictable(&pod).await;

    let boot_id = ns.status("Workspace", "demo").await["bootId"].take();
    assert_eq!(evict(&pod).await, Eviction::Granted);
    let workspace = ns.rebooted("demo", &boot_id).await;
    assert_has!(workspace["status"]["lastTermination"], "evicted");
    assert_has!(ns.event("demo", "Evicted").await, "evicted");
}

#[tokio::test]
async fn work_is_evicted_after_its_grace_and_a_prompt_that_never_started_can_be_sent_again() {
    let ns = Namespace::with_workspace("grace", agents::scripted(&["--load"])).await;
    let queued = ["prompt", "demo", "append prompts sent", "--id", "queued"];
    ns.script("job", "sleep 600", json!({})).await;
    ns.phase("Shell", "demo.job", "Running").await;
    begin(&ns, "demo", "stall", "tool_call").await;
    ns.ptyard(&[&queued[..], &["--no-wait"]].concat()).await.ok();

    let pod = marked(&ns, "false").await;
    assert_eq!(evict(&pod).await, Eviction::HeldBack);

    ns.patch("Workspace", "demo", json!({"spec": {"evictionGrace": "1s"}})).await;
    let workspace = ns.when("Workspace", "demo", "Unprotected").await;
    assert_eq!(condition(&workspace, "Unprotected")["reason"], "GraceOver");
    until_evictable(&pod).await;
    assert_eq!(evict(&pod).await, Eviction::Granted);

    ns.rebooted("demo", &workspace["status"]["bootId"]).await;
    assert_eq!(ns.phase("Shell", "demo.job", "Lost").await["reason"], "Evicted");

    for _ in 0..2 {
        assert_eq!(ns.answer(&queued).await["stopReason"], "end_turn");
    }
    assert_eq!(turn(&ns, "demo", "read /workspace/prompts").await["message"], "sent\n");
}

#[tokio::test]
async fn a_pod_that_another_budget_selects_is_left_to_it() {
    let ns = Namespace::new("other-budget").await;
    let theirs = json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "theirs"},
        "spec": {"minAvailable": 0, "selector": {}},
    });
    ns.apply(&theirs.to_string()).await;
    ns.workspace("demo", json!({})).await;

    ns.script("job", "sleep 600", json!({})).await;
    ns.phase("Shell", "demo.job", "Running").await;

    assert_has!(ns.event("demo", "OtherBudget").await, "theirs");
    assert_eq!(budgets(&ns).await.len(), 1);
    let pod = ns.when("Pod", "ws-demo", "Ready").await;
    until_evictable(&pod).await;

    // Once theirs has gone, the work is protected after all.
    ns.kubectl("delete poddisruptionbudget theirs").await.ok();
    eventually_true("the protection", async || rehearse_eviction(&pod).await == Eviction::HeldBack).await;
}
