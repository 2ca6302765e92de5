//! Remembers pods, to show later that none was replaced and no container restarted.

use ptyard_tests::Namespace;
use serde_json::{Value, json};

pub const ALL: &str = "";
pub const WARM: &str = "ptyard.dev/pool";
pub const OF_WORKSPACES: &str = "!ptyard.dev/pool";

pub struct Pods(Vec<Value>);

impl Pods {
    pub async fn list(ns: &Namespace, selector: &str) -> Self {
        let pods = ns.list("Pod", selector).await;
        assert!(!pods.is_empty(), "no pod matches {selector:?}");
        Self(pods)
    }

    pub fn contains(&self, pod: &Value) -> bool {
        self.0.iter().any(|known| known["metadata"]["uid"] == pod["metadata"]["uid"])
    }

    pub async fn assert_undisturbed(&self, ns: &Namespace) {
        for before in &self.0 {
            let name = before["metadata"]["name"].as_str().unwrap();
            let now = ns.get("Pod", name).await;
            assert_eq!(identity(&now), identity(before), "the pod {name} was replaced or restarted");
        }
    }
}

/// What changes when a pod is deleted or replaced, or its container ends.
fn identity(pod: &Value) -> Value {
    let container = &pod["status"]["containerStatuses"][0];
    json!({
        "uid": pod["metadata"]["uid"],
        "deletionTimestamp": pod["metadata"]["deletionTimestamp"],
        "containerID": container["containerID"],
        "restartCount": container["restartCount"],
        "state": container["state"],
    })
}

pub async fn of_workspace(ns: &Namespace, workspace: &str) -> Value {
    let workspace = ns.get("Workspace", workspace).await;
    ns.running_pod(workspace["status"]["pod"].as_str().unwrap()).await
}
