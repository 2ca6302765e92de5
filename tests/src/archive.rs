//! The archive's pod, and what its default store holds.

use serde_json::Value;

use crate::conditions::{condition, holds};
use crate::faults::path_in;
use crate::fixtures::SYSTEM;
use crate::namespace::Namespace;
use crate::program::program;

pub const STATEFUL_SET: &str = "ptyard-archive";
pub const POD: &str = "ptyard-archive-0";
pub const CLAIM: &str = "ptyard-archive";
/// Where the pod mounts the claim.
pub const FOLDER: &str = "/var/lib/ptyard/archive";

/// The pod, once it serves with the settings that the chart has now.
pub async fn pod() -> Value {
    let system = Namespace::existing(SYSTEM).await;
    let is_seen = |set: &Value| set["status"]["observedGeneration"] == set["metadata"]["generation"];
    let set = system.until("StatefulSet", STATEFUL_SET, is_seen).await;

    let is_serving = |pod: &Value| {
        holds(pod, "Ready")
            && pod["metadata"]["deletionTimestamp"].is_null()
            && pod["metadata"]["labels"]["controller-revision-hash"] == set["status"]["updateRevision"]
    };
    system.until("Pod", POD, is_serving).await
}

/// Deletes the pod, and returns once another serves.
pub async fn replace_pod() {
    Namespace::existing(SYSTEM).await.kubectl(&format!("delete pod {POD}")).await.ok();
    pod().await;
}

/// Deletes the claim with all its records, and returns once the archive serves from one with the chart's settings.
pub async fn replace_claim() {
    Namespace::existing(SYSTEM).await.delete("PersistentVolumeClaim", CLAIM).await;
    replace_pod().await;
}

/// Whether the default store has any record of an object.
pub async fn has_records_of(object: &Value) -> bool {
    let folder = path_in(&pod().await, FOLDER);
    let pattern = format!("*{}*", object["metadata"]["uid"].as_str().unwrap());

    // It fails if the archive removes a folder that it is about to enter, which changes nothing here.
    let found = program("find", &[&folder, "-type", "f", "-path", &pattern], "").await;
    !found.stdout.is_empty()
}

impl Namespace {
    /// Returns once a running workspace's `Archived` reports no trouble.
    pub async fn collecting(&self, workspace: &str) {
        self.until("Workspace", workspace, |workspace| condition(workspace, "Archived")["reason"] == "Collecting")
            .await;
    }

    /// Returns once a workspace's `Archived` is false for this reason.
    pub async fn not_archived(&self, workspace: &str, reason: &str) {
        let has_reason = |workspace: &Value| condition(workspace, "Archived")["reason"] == reason;
        let workspace = self.until("Workspace", workspace, has_reason).await;
        assert_eq!(condition(&workspace, "Archived")["status"], "False");
    }
}
