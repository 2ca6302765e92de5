//! Replicas come and go, and nobody's work notices.

use std::collections::BTreeSet;

use futures::future::join_all;
use ptyard_tests::*;
use serde_json::{Value, json};

use crate::installation::{alone, await_rollout, settled};

#[tokio::test]
async fn attach_rides_through_restarts_with_no_byte_lost_or_repeated() {
    let _alone = alone().await;
    let ns = Namespace::with_ephemeral_workspace("ride").await;
    let mut typist = Typist::attach(&ns, "ptyard", "demo/echo").await;
    let before = ns.until_status("Shell", "demo.echo", |status| status["pid"].is_number()).await;

    let kill_and_restart = async {
        for pod in faults::operators().await {
            faults::kill(&pod).await;
        }
        ns.script("meanwhile", "exit 3", json!({})).await;
        ns.when("Shell", "demo.meanwhile", "Failed").await;
        settled().await;
        ns.until_status("Shell", "demo.echo", |status| status["clients"] == 1).await;

        kubectl(&format!("-n {SYSTEM} rollout restart deployment/ptyard")).await.ok();
        await_rollout().await;
    };
    typist.type_during(kill_and_restart).await;
    typist.assert_no_byte_was_lost_or_repeated(2).await;

    let after = ns.when("Shell", "demo.echo", "Ready").await["status"].take();
    assert_eq!(after["sessionId"], before["sessionId"]);
    assert_eq!(after["pid"], before["pid"]);
}

fn name_of(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().into()
}

#[tokio::test]
async fn twenty_claims_on_a_pool_of_five_survive_the_leaders_death() {
    let _alone = alone().await;
    let ns = Namespace::new("claims").await;
    ns.create("WorkspaceTemplate", "t", json!({"warm": 5, "workspace": {"storage": {"size": "1Gi"}}})).await;
    ns.until_status("WorkspaceTemplate", "t", |status| status["ready"] == 5).await;
    let warm: BTreeSet<_> = ns.list("Pod", "ptyard.dev/pool").await.iter().map(name_of).collect();

    // The kill comes as soon as the first claim is under way, while the others are being created.
    let leader = settled().await;
    let names: Vec<_> = (0..20).map(|number| format!("w{number}")).collect();
    let create = join_all(names.iter().map(|name| ns.create("Workspace", name, json!({"template": "t"}))));
    let kill = async {
        ns.until_status("Workspace", "w0", |status| status["pod"].is_string()).await;
        faults::kill(&leader).await;
        ns.list("Workspace", "").await.iter().filter(|workspace| holds(workspace, "Ready")).count()
    };
    let (_, ready_at_the_kill) = tokio::join!(create, kill);
    assert!(ready_at_the_kill < names.len());

    join_all(names.iter().map(|name| ns.when("Workspace", name, "Ready"))).await;
    settled().await;

    let mut claims = BTreeSet::new();
    for name in &names {
        let pod = the_one(&ns, "Pod", name).await;
        let claim = name_of(&the_one(&ns, "PersistentVolumeClaim", name).await);
        assert_has!(pod["spec"]["volumes"], format!(r#""claimName":"{claim}""#));
        assert!(claims.insert(claim), "{name} shares its claim");
        assert_eq!(ns.run(name, "ls; echo $PTYARD_WORKSPACE | tee mine").await.trim(), name);
    }
    assert!(claims.is_superset(&warm), "all five warm pods were used");

    ns.until_status("WorkspaceTemplate", "t", |status| status["ready"] == 5).await;
    kubectl(&format!("delete namespace {} --timeout=2m", ns.name)).await.ok();
}

/// A workspace's object of a kind, of which it must have exactly one.
async fn the_one(ns: &Namespace, kind: &str, workspace: &str) -> Value {
    let mut objects = ns.list(kind, &format!("ptyard.dev/workspace={workspace}")).await;
    assert_eq!(objects.len(), 1, "{workspace} has not exactly one {kind}");
    objects.remove(0)
}

/// The sum over both replicas of every series that starts so.
async fn metric(series: &str) -> f64 {
    let mut sum = 0.0;
    for pod in faults::operators().await {
        for line in faults::metrics(&pod).await.lines().filter(|line| line.starts_with(series)) {
            let (_, value) = line.rsplit_once(' ').unwrap();
            sum += value.parse::<f64>().unwrap();
        }
    }
    sum
}

#[tokio::test]
async fn metrics_count_what_happened() {
    let _alone = alone().await;
    let ns = Namespace::with_workspace("metrics", agents::scripted(&[])).await;
    ns.ptyard(&["prompt", "demo", "say hello"]).await.ok();
    ns.until_status("AgentSession", "demo", |status| status["turns"] == 1).await;
    let _viewer = ns.attach("demo", Default::default()).await;

    assert_eq!(metric("ptyard_leader ").await, 1.0);
    for series in [
        r#"ptyard_reconciles_total{kind="Workspace",result="ok"}"#,
        r#"ptyard_start_seconds_count{start="cold"}"#,
        r#"ptyard_sessions{kind="Shell",phase="Running"}"#,
        r#"ptyard_turns_total{stop_reason="end_turn"}"#,
        r#"ptyard_calls_total{route="shells/attach",code="101"}"#,
        r#"ptyard_bytes_total{direction="out"}"#,
        "ptyard_streams ",
    ] {
        // A thing is counted after it has been done, and so perhaps after the test has seen it.
        eventually_true(series, async || metric(series).await >= 1.0).await;
    }
}
