//! The archive in a bucket, turned off, without a volume, and down.

use std::time::{Duration, Instant};

use ptyard_tests::*;
use serde_json::{Value, json};

use crate::installation::{await_rollout, install, restoring, upgrade};

/// The 30 s that a stop may wait for the archive, and as much again for the pod to end on a busy machine.
const LONGEST_STOP: Duration = Duration::from_secs(60);

#[tokio::test]
async fn a_bucket_keeps_an_expired_workspaces_records_until_their_retention_ends() {
    restoring(in_a_bucket).await;
}

async fn in_a_bucket(values: &Value) {
    let system = Namespace::existing(SYSTEM).await;
    let ns = Namespace::new("bucket").await;
    let bucket = Bucket::create(&ns).await;

    // The Secret goes with the test's namespace, however the test ends.
    let namespace = kubectl(&format!("get namespace {} -o json", ns.name)).await.json();
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": ns.name, "uid": namespace["metadata"]["uid"]});
    let secret = json!({"metadata": {"ownerReferences": [owner]}, "stringData": bucket.credentials()});
    system.try_create("Secret", &ns.name, secret).await.unwrap();

    let mut settings = bucket.chart_values("team/ptyard", &ns.name);
    install(values, json!({"archive": settings})).await;
    assert_lacks!(archive::pod().await["spec"]["volumes"], "persistentVolumeClaim");

    let night = NightShift::work(&ns).await;
    let workspace = ns.get("Workspace", "demo").await;
    assert_lacks!(ns.running_pod("ws-demo").await, "AWS_");
    night.expire().await;
    night.assert_all_can_be_read().await;
    assert_eq!(ns.pods_created(), 1);

    // Its `workspace.json` outlasts retention, so that a read can say where the records went.
    let uid = workspace["metadata"]["uid"].as_str().unwrap();
    let is_a_record =
        |key: &String| key.starts_with("team/ptyard/") && key.contains(uid) && !key.ends_with("/workspace.json");
    let is_stored = async || bucket.keys().await.iter().any(is_a_record);
    assert!(is_stored().await);

    // Retention counts from expiry, so it takes nothing from a workspace that is only suspended.
    ns.workspace("kept", json!({"storage": {"ephemeral": true}})).await;
    ns.run("kept", "echo $((6 * 7))").await;
    ns.suspend("kept").await;

    settings["retention"] = json!("1s");
    install(values, json!({"archive": settings})).await;
    eventually_true("the expired workspace's records to go", async || !is_stored().await).await;
    assert_has!(ns.ptyard(&["logs", "demo/job"]).await.exits(125).stderr, "archive.retention");
    assert_has!(ns.ptyard(&["logs", "kept"]).await.ok(), "\n42\n");
}

#[tokio::test]
async fn workspaces_need_no_archive_and_an_upgrade_needs_no_volume_for_it() {
    restoring(async |values| {
        let ns = Namespace::new("no-archive").await;
        turned_off(&ns, values).await;
        turned_on_with_no_default_storage_class(&ns, values).await;
    })
    .await;
}

async fn turned_off(ns: &Namespace, values: &Value) {
    install(values, json!({"archive": {"enabled": false}})).await;
    Namespace::existing(SYSTEM).await.gone("Pod", archive::POD).await;

    let night = NightShift::work(ns).await;
    ns.put_to_sleep("demo").await;
    assert_has!(ns.ptyard(&["logs", "demo/job"]).await.exits(125).stderr, "asleep");
    assert_eq!(condition(&ns.get("Workspace", "demo").await, "Archived"), &Value::Null);

    // The volume still has the records.
    ns.run("demo", "true").await;
    assert_has!(ns.ptyard(&["logs", "demo/job"]).await.ok(), "failed in");
    night.expire().await;
}

async fn turned_on_with_no_default_storage_class(ns: &Namespace, values: &Value) {
    let system = Namespace::existing(SYSTEM).await;
    system.kubectl(&format!("delete pvc {}", archive::CLAIM)).await.ok();
    let no_default = NoDefaultStorageClass::new().await;

    upgrade(values, json!({}), &["--wait", "--timeout=2m"]).await;
    await_rollout().await;
    let claim = system.until("PersistentVolumeClaim", archive::CLAIM, |_| true).await;
    assert_eq!(claim["status"]["phase"], "Pending");

    ns.workspace("later", json!({"storage": {"storageClassName": "standard"}})).await;
    ns.ptyard(&["start", "later/job", "--", "echo", "meanwhile"]).await.ok();
    ns.not_archived("later", "ArchiveDown").await;

    // Kubernetes gives a waiting claim the class that becomes the default, and the archive catches up by itself.
    drop(no_default);
    ns.collecting("later").await;
    ns.suspend("later").await;
    assert_eq!(ns.ptyard(&["logs", "later/job"]).await.ok(), "meanwhile\n");
}

/// Makes `standard` the default again when it is dropped, also after a failure.
struct NoDefaultStorageClass;

impl NoDefaultStorageClass {
    const ANNOTATE: &str = "annotate --overwrite storageclass standard storageclass.kubernetes.io/is-default-class";

    async fn new() -> Self {
        let guard = Self;
        kubectl(&format!("{}=false", Self::ANNOTATE)).await.ok();
        guard
    }
}

impl Drop for NoDefaultStorageClass {
    fn drop(&mut self) {
        let _ = std::process::Command::new("kubectl").args(format!("{}=true", Self::ANNOTATE).split(' ')).output();
    }
}

#[tokio::test]
async fn an_archive_that_is_down_blocks_nothing_and_loses_nothing() {
    restoring(down).await;
}

async fn down(values: &Value) {
    let system = Namespace::existing(SYSTEM).await;
    let ns = Namespace::new("down").await;
    faults::isolate(&archive::pod().await).await;

    let night = NightShift::work(&ns).await;
    let mut terminal = ns.terminal(&["attach", "demo"]);
    terminal.enter("echo typed$((6 * 7))\r", "typed42").await;
    ns.not_archived("demo", "ArchiveDown").await;

    let began = Instant::now();
    ns.put_to_sleep("demo").await;
    assert!(began.elapsed() < LONGEST_STOP, "going to sleep took {:?}", began.elapsed());
    assert_has!(ns.ptyard(&["logs", "demo/job"]).await.exits(125).stderr, "archive");

    system.until("Pod", archive::POD, |pod| !holds(pod, "Ready")).await;
    upgrade(values, json!({}), &["--wait", "--timeout=2m"]).await;

    ns.expire("demo").await;
    let workspace = ns.get("Workspace", "demo").await;
    assert_eq!(condition(&workspace, "Archived")["status"], "False");
    let claim = ns.get("PersistentVolumeClaim", "ws-demo").await;
    assert!(claim.is_object() && claim["metadata"]["deletionTimestamp"].is_null(), "the only copy was deleted");

    archive::replace_pod().await;
    ns.gone("PersistentVolumeClaim", "ws-demo").await;
    assert_eq!(ns.when("Workspace", "demo", "Archived").await["status"]["phase"], "Expired");
    assert!(ns.pods_created() > 1);
    night.assert_all_can_be_read().await;
}

#[tokio::test]
async fn an_answer_says_when_the_copy_is_behind() {
    restoring(behind).await;
}

async fn behind(_: &Value) {
    let ns = Namespace::new("behind").await;
    let night = NightShift::work(&ns).await;
    let viewer = &night.viewer;
    let url = viewer.gateway.route(&ns, "agentsessions/demo/log");
    let history = async || viewer.gateway.curl(&url, &["-H", &viewer.bearer()], "").await;
    ns.put_to_sleep("demo").await;
    assert_has!(history().await.text, "x-ptyard-archived: complete");

    faults::isolate(&archive::pod().await).await;
    ns.ptyard(&["prompt", "demo", "say unheard"]).await.ok();
    ns.suspend("demo").await;
    archive::replace_pod().await;

    // kube-proxy hears of the new pod a moment later.
    let answer = eventually("an answer", async || Some(history().await).filter(|answer| answer.code == 200)).await;
    assert_has!(answer.text, "x-ptyard-archived: behind");
    let output = ns.ptyard(&["agent", "history", "demo"]).await.exits(0);
    assert_has!(output.stdout, "done in");
    assert_lacks!(output.stdout, "unheard");
    assert_has!(output.stderr, "behind");
    let waited = viewer.ptyard(&viewer.api_server_flags(), &["agent", "wait", "demo", "--id", "unheard"]).await;
    assert_has!(waited.refused(), "is not known: ");

    ns.ptyard(&["resume", "demo"]).await.ok();
    ns.suspend("demo").await;
    let answer = history().await;
    assert_has!(answer.text, "x-ptyard-archived: complete");
    assert_has!(answer.text, "unheard");
}
