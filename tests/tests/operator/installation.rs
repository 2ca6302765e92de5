//! The one installation of the chart, which these tests take turns to disturb and must leave as they found it.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::FutureExt;
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, MutexGuard};

/// Waits for its turn, and for the operator to have recovered from the last test.
pub async fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::const_new(());
    let turn = TURN.lock().await;
    settled().await;
    turn
}

/// The leader's pod, once two replicas serve, no other is leaving, one of them leads, and both ways to them work.
pub async fn settled() -> Value {
    let system = Namespace::existing(SYSTEM).await;
    let leader = eventually("two replicas and a leader", async || leader_of_two(&system).await).await;
    eventually_true("the API server to reach the gateway", api_service_works_if_installed).await;

    // kube-proxy hears of ready pods a moment later, and until then a new Service refuses connections.
    let gateway = Gateway::find().await;
    let accepts = async || TcpStream::connect((gateway.ip(), 443)).await.is_ok();
    eventually_true("the gateway endpoint", accepts).await;
    leader
}

async fn leader_of_two(system: &Namespace) -> Option<Value> {
    let serving = faults::operators().await;
    let all = system.list("Pod", "app.kubernetes.io/name=ptyard").await;
    if serving.len() != 2 || all.len() != 2 {
        return None;
    }

    let lease = system.get("Lease", "ptyard").await;
    serving.into_iter().find(|pod| pod["metadata"]["name"] == lease["spec"]["holderIdentity"])
}

async fn api_service_works_if_installed() -> bool {
    let installed = kubectl("get apiservice v1alpha1.connect.ptyard.dev --ignore-not-found").await;
    if installed.code == 0 && installed.stdout.is_empty() {
        return true;
    }
    kubectl(&format!("get --raw {}", ptyard_protocol::PREFIX)).await.code == 0
}

pub async fn helm(arguments: &[&str], input: &str) -> Output {
    program("helm", &[arguments, &["--namespace", SYSTEM]].concat(), input).await
}

pub async fn await_rollout() {
    kubectl(&format!("-n {SYSTEM} rollout status deployment/ptyard --timeout=2m")).await.ok();
    settled().await;
}

/// Installs the chart with the local cluster's values, and `changes` on top of them.
pub async fn install(values: &Value, changes: Value) {
    upgrade(values, changes, &[]).await;
    await_rollout().await;
}

/// The same with more flags for helm. It returns when helm does.
pub async fn upgrade(values: &Value, changes: Value, flags: &[&str]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, values.to_string()).unwrap();

    let chart = repository("charts/ptyard");
    let values_file = file.path().to_str().unwrap();
    let arguments = ["upgrade", "--install", "ptyard", &chart, "--force-conflicts", "-f", values_file, "-f", "-"];
    helm(&[&arguments, flags].concat(), &changes.to_string()).await.ok();
}

/// Runs a test with the release's values, and puts the release back as it was, also after a failure.
pub async fn restoring(test: impl AsyncFnOnce(&Value)) {
    let _alone = alone().await;
    let values = helm(&["get", "values", "ptyard", "-o", "json"], "").await.json();

    let outcome = AssertUnwindSafe(test(&values)).catch_unwind().await;
    install(&values, json!({})).await;
    restore_archives_claim().await;
    if let Err(panic) = outcome {
        // The test may have left the archive's pod isolated.
        archive::replace_pod().await;
        resume_unwind(panic);
    }
    archive::pod().await;
}

/// A claim keeps its class, whatever the chart says later.
async fn restore_archives_claim() {
    let claim = Namespace::existing(SYSTEM).await.get("PersistentVolumeClaim", archive::CLAIM).await;
    if claim["spec"]["storageClassName"] == "bounded" {
        archive::replace_claim().await;
    }
}
