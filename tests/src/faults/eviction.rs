//! Asks for a pod's eviction, as a drain does.

use serde_json::{Value, json};

use crate::program::program;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Eviction {
    Granted,
    /// A disruption budget forbids it for now.
    HeldBack,
}

pub async fn evict(pod: &Value) -> Eviction {
    request(pod, "").await
}

/// What [`evict`] would answer. The pod stays.
pub async fn rehearse_eviction(pod: &Value) -> Eviction {
    request(pod, "?dryRun=All").await
}

async fn request(pod: &Value, query: &str) -> Eviction {
    let name = pod["metadata"]["name"].as_str().unwrap();
    let namespace = pod["metadata"]["namespace"].as_str().unwrap();
    let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction{query}");
    let body = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});

    let output = program("kubectl", &["create", "--raw", &path, "-f", "-"], &body.to_string()).await;
    if output.stderr.contains("disruption budget") {
        return Eviction::HeldBack;
    }
    output.ok();
    Eviction::Granted
}
