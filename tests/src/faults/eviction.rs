//! Asks for a pod's eviction, as a drain does.

use serde_json::{Value, json};

use crate::program::program;
use crate::wait::eventually;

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

    // kubectl gives up on a paused API server after 10 s, before it has sent anything.
    let output = eventually("the API server to answer", async || {
        let output = program("kubectl", &["create", "--raw", &path, "-f", "-"], &body.to_string()).await;
        (!output.stderr.contains("TLS handshake timeout")).then_some(output)
    })
    .await;
    if output.stderr.contains("disruption budget") {
        return Eviction::HeldBack;
    }
    output.ok();
    Eviction::Granted
}
