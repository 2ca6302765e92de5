//! What the chart leaves to the operator, so that Helm never waits for the archive: its claim, and replacing its pod.

use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim as Claim, Pod};
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::watch_object;
use kube::{Api, Client, Resource, ResourceExt};
use ptyard_cluster::archive::SERVICE;
use serde_json::json;
use tokio::time::sleep;

use crate::options::{ArchiveClaim, Options};
use crate::ownership::is_deleting;
use crate::quantity;

/// The StatefulSet and the claim have the Service's name.
const NAME: &str = SERVICE;
const REVISION_LABEL: &str = "controller-revision-hash";
/// The claim is not watched, so it is looked at this often while the archive is not ready or a request has failed.
const RECHECK: Duration = Duration::from_secs(5);

pub struct Upkeep {
    sets: Api<StatefulSet>,
    pods: Api<Pod>,
    claims: Api<Claim>,
    /// Nothing where the archive uses a bucket.
    claim: Option<ArchiveClaim>,
}

#[derive(Debug, PartialEq)]
enum ClaimStep {
    Create,
    Grow,
    /// It has no volume, and a claim's class cannot be edited.
    Replace,
}

impl Upkeep {
    pub fn new(client: &Client, options: &Options) -> Self {
        Self {
            sets: Api::namespaced(client.clone(), &options.namespace),
            pods: Api::namespaced(client.clone(), &options.namespace),
            claims: Api::namespaced(client.clone(), &options.namespace),
            claim: options.archive.claim(),
        }
    }

    /// Never returns.
    pub async fn run(&self) {
        let mut changes = pin!(watch_object(self.sets.clone(), NAME).default_backoff());
        let mut set = None;
        let mut is_settled = true;
        let mut last_error = None;

        loop {
            tokio::select! {
                Some(change) = changes.next() => match change {
                    Ok(changed) => set = changed,
                    Err(error) => tracing::warn!(%error, "cannot watch the archive's StatefulSet"),
                },
                () = sleep(RECHECK), if !is_settled => {}
            }
            let Some(set) = &set else { continue };

            let error = self.tend(set).await.err().map(|error| ptyard_cluster::explain(&error));
            if error.is_some() && error != last_error {
                tracing::warn!(error, "cannot bring the archive's claim or pod up to date");
            }
            is_settled = error.is_none() && is_ready(set);
            last_error = error;
        }
    }

    /// A claim that cannot grow does not hold back the pod's upgrade.
    async fn tend(&self, set: &StatefulSet) -> kube::Result<()> {
        let claim = self.tend_claim().await;
        self.tend_pod(set).await?;
        claim
    }

    async fn tend_claim(&self) -> kube::Result<()> {
        let Some(wanted) = &self.claim else { return Ok(()) };
        let current = self.claims.get_opt(NAME).await?;

        match (claim_step(wanted, current.as_ref()), current) {
            (Some(ClaimStep::Create), _) => {
                self.claims.create(&PostParams::default(), &new_claim(wanted)).await?;
            }
            (Some(ClaimStep::Grow), _) => {
                let patch = json!({"spec": {"resources": {"requests": {"storage": wanted.size}}}});
                self.claims.patch(NAME, &PatchParams::default(), &Patch::Merge(patch)).await?;
            }
            (Some(ClaimStep::Replace), Some(current)) => {
                self.claims.delete(NAME, &if_unchanged(&current)).await?;
            }
            _ => {}
        }
        Ok(())
    }

    async fn tend_pod(&self, set: &StatefulSet) -> kube::Result<()> {
        let name = format!("{NAME}-0");
        let Some(pod) = self.pods.get_opt(&name).await? else { return Ok(()) };

        if is_outdated(&pod, set) {
            tracing::info!("replacing the archive's pod");
            self.pods.delete(&name, &if_unchanged(&pod)).await?;
        }
        Ok(())
    }
}

fn claim_step(wanted: &ArchiveClaim, current: Option<&Claim>) -> Option<ClaimStep> {
    let Some(claim) = current else { return Some(ClaimStep::Create) };
    let spec = claim.spec.as_ref()?;
    if is_deleting(claim) {
        return None;
    }

    if spec.volume_name.is_none() {
        let has_other_class = wanted.class.is_some() && wanted.class != spec.storage_class_name;
        return has_other_class.then_some(ClaimStep::Replace);
    }

    let size = spec.resources.as_ref()?.requests.as_ref()?.get("storage")?;
    (quantity::bytes(&size.0)? < quantity::bytes(&wanted.size)?).then_some(ClaimStep::Grow)
}

/// It has no owner, so that uninstalling keeps the records.
fn new_claim(wanted: &ArchiveClaim) -> Claim {
    let claim = json!({
        "metadata": {"name": NAME, "labels": {"app.kubernetes.io/name": NAME}},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": wanted.class,
            "resources": {"requests": {"storage": wanted.size}},
        },
    });
    serde_json::from_value(claim).expect("built from values of these same types")
}

fn is_outdated(pod: &Pod, set: &StatefulSet) -> bool {
    let Some(status) = &set.status else { return false };
    let is_status_current = status.observed_generation == set.metadata.generation;

    is_status_current && !is_deleting(pod) && pod.labels().get(REVISION_LABEL) != status.update_revision.as_ref()
}

fn is_ready(set: &StatefulSet) -> bool {
    let wanted = set.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(0);
    let ready = set.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or(0);
    ready >= wanted
}

fn if_unchanged(object: &impl Resource) -> DeleteParams {
    let preconditions = Preconditions { uid: object.uid(), resource_version: object.resource_version() };
    DeleteParams::default().preconditions(preconditions)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    fn claim(class: Value, size: &str, volume: Value) -> Option<Claim> {
        let spec =
            json!({"storageClassName": class, "volumeName": volume, "resources": {"requests": {"storage": size}}});
        Some(from_value(json!({"spec": spec})).unwrap())
    }

    #[test]
    fn a_claim_is_made_and_grown_and_only_an_empty_one_is_replaced() {
        let cases = [
            (None, None, Some(ClaimStep::Create)),
            (None, claim(json!("a"), "10240Mi", json!("pv")), None),
            (None, claim(json!("a"), "20Gi", json!("pv")), None),
            (None, claim(json!("a"), "5Gi", json!("pv")), Some(ClaimStep::Grow)),
            (None, claim(json!("a"), "5Gi", Value::Null), None),
            (Some("b"), claim(Value::Null, "10Gi", Value::Null), Some(ClaimStep::Replace)),
            (Some("b"), claim(json!("b"), "10Gi", Value::Null), None),
            (Some("b"), claim(json!("a"), "10Gi", json!("pv")), None),
        ];

        for (class, current, expected) in cases {
            let wanted = ArchiveClaim { size: "10Gi".into(), class: class.map(String::from) };
            assert_eq!(claim_step(&wanted, current.as_ref()), expected, "for {class:?} and {current:?}");
        }
    }

    #[test]
    fn a_pod_is_replaced_only_for_a_revision_that_the_controller_has_seen() {
        let pod = from_value(json!({"metadata": {"labels": {REVISION_LABEL: "old"}}})).unwrap();

        for (observed, revision, expected) in [(2, "old", false), (2, "new", true), (1, "new", false)] {
            let status = json!({"replicas": 1, "observedGeneration": observed, "updateRevision": revision});
            let set = from_value(json!({"metadata": {"generation": 2}, "status": status})).unwrap();
            assert_eq!(is_outdated(&pod, &set), expected, "for {observed} and {revision}");
        }
    }
}
