//! The operator's replicas.

use serde_json::Value;

use crate::conditions::holds;
use crate::fixtures::SYSTEM;
use crate::namespace::Namespace;
use crate::program::program;

/// The pods that are serving.
pub async fn operators() -> Vec<Value> {
    let mut pods = Namespace::existing(SYSTEM).await.list("Pod", "app.kubernetes.io/name=ptyard").await;
    pods.retain(|pod| holds(pod, "Ready") && pod["metadata"]["deletionTimestamp"].is_null());
    pods
}

/// One replica's metrics, as Prometheus would read them.
pub async fn metrics(pod: &Value) -> String {
    let url = format!("http://{}:8080/metrics", pod["status"]["podIP"].as_str().unwrap());
    program("curl", &["--silent", &url], "").await.ok()
}
