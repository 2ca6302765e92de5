//! The workspaces and the warm pool that go through the upgrade.

use ptyard_tests::{Namespace, agents, holds};
use serde_json::{Value, json};

use crate::build::Build;
use crate::pods;

pub const TEMPLATE: &str = "base";

/// Started cold from the template.
pub const DEMO: &str = "demo";
/// The same, and asleep during the upgrade.
pub const ASLEEP: &str = "asleep";
/// Has no template, so every field is its own, and another digest would replace its pod at once.
pub const CUSTOM: &str = "custom";
/// Goes to sleep and expires after the upgrade, and its volume is deleted then.
pub const RETIRING: &str = "retiring";
/// The same, but it went to sleep before the upgrade.
pub const FORGOTTEN: &str = "forgotten";
/// Claimed from the pool before the upgrade.
pub const CLAIMED_BEFORE: &str = "claimed-before";
/// Claimed after it.
pub const CLAIMED_AFTER: &str = "claimed-after";

/// Maps with several keys, so that a digest which depends on their order shows.
fn spec() -> Value {
    let mut spec = agents::scripted(&["--load"]);
    spec["setup"] = json!("echo ran >>~/setups");
    spec["storage"] = json!({"size": "1Gi"});
    spec["env"] = json!([{"name": "B", "value": "2"}, {"name": "A", "value": "1"}]);
    spec["resources"] = json!({"requests": {"memory": "16Mi", "cpu": "1m"}, "limits": {"memory": "1Gi"}});
    spec["podTemplate"] = json!({
        "spec": {"terminationGracePeriodSeconds": 20, "enableServiceLinks": false},
        "metadata": {"labels": {"team": "b", "app": "a"}},
    });
    spec
}

pub async fn create(ns: &Namespace, build: &Build) {
    ns.create("WorkspaceTemplate", TEMPLATE, json!({"warm": 2, "workspace": spec()})).await;
    ns.workspace(CUSTOM, spec()).await;
    let mut short_lived = spec();
    short_lived["storage"]["whenDeleted"] = json!("Delete");
    tokio::join!(ns.workspace(RETIRING, short_lived.clone()), ns.workspace(FORGOTTEN, short_lived));

    for name in [DEMO, ASLEEP] {
        // Another size than the template's means a cold start.
        build.ptyard(ns, &["create", name, "--template", TEMPLATE, "--size", "2Gi"]).await.ok();
    }

    await_pool(ns, 2).await;
    build.ptyard(ns, &["create", CLAIMED_BEFORE, "--template", TEMPLATE]).await.ok();
    ns.event(CLAIMED_BEFORE, "WarmStart").await;

    // The status may still count the claimed pod, and a new generation's cannot.
    resize_pool(ns, 1).await;
    resize_pool(ns, 2).await;
    for pod in ns.list("Pod", pods::ALL).await {
        ns.running_pod(pod["metadata"]["name"].as_str().unwrap()).await;
    }
}

/// Returns once the operator that is running now has reconciled the pool, and it is full.
pub async fn resize_pool(ns: &Namespace, size: u32) {
    ns.patch("WorkspaceTemplate", TEMPLATE, json!({"spec": {"warm": size}})).await;
    await_pool(ns, size).await;
}

async fn await_pool(ns: &Namespace, size: u32) {
    ns.until("WorkspaceTemplate", TEMPLATE, |it| holds(it, "Ready") && it["status"]["ready"] == size).await;
}

/// Returns once the operator that is running now has reconciled every workspace. To show that, each gets a new `ttl`,
/// which is no part of its pod.
pub async fn await_reconcile(ns: &Namespace, ttl: &str) {
    for workspace in ns.list("Workspace", "").await {
        let name = workspace["metadata"]["name"].as_str().unwrap();
        ns.patch("Workspace", name, json!({"spec": {"ttl": ttl}})).await;

        let status = &ns.when("Workspace", name, "Ready").await["status"];
        let phase = if [ASLEEP, FORGOTTEN].contains(&name) { "Sleeping" } else { "Running" };
        assert_eq!(status["phase"], phase, "for {name}");
    }
}

pub async fn wake(ns: &Namespace, build: &Build) {
    assert!(ns.get("Pod", &format!("ws-{ASLEEP}")).await.is_null());
    build.ptyard(ns, &["run", &format!("{ASLEEP}/waking"), "true"]).await.ok();
}

pub async fn restart(ns: &Namespace, name: &str) {
    let before = ns.get("Workspace", name).await;
    ns.restart("Workspace", name).await;

    let after = ns.rebooted(name, &before["status"]["bootId"]).await;
    assert!(holds(&after, "UpToDate"));
}
