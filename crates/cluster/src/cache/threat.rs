//! What threatens a pod from objects that are not ptyard's: a node that is being drained, a claim that is being deleted.
//!
//! A cluster can have very many of both, so the cache keeps only the names of those that are a threat.

use std::fmt::Debug;

use k8s_openapi::api::core::v1::{Node, NodeSpec, PersistentVolumeClaim, Pod};
use kube::api::{ObjectMeta, PartialObjectMeta};
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::flagged::Flagged;
use super::store::Key;

/// What cluster-autoscaler and Karpenter, since and before its version 1, put on a node that they are removing.
const REMOVAL_TAINTS: [&str; 3] =
    ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];

#[derive(Default)]
pub struct Threats {
    pub draining_nodes: Mutex<Flagged>,
    pub deleting_claims: Mutex<Flagged>,
}

pub trait Threat: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static {
    fn is_threat(&self) -> bool;

    /// Whether the pod depends on the object with this key.
    fn concerns(key: &Key, pod: &Pod) -> bool;

    fn flagged(threats: &Threats) -> &Mutex<Flagged>;
}

/// A node without its status, which is most of it.
#[derive(Debug, Clone, Deserialize, Resource)]
#[resource(inherit = Node)]
pub struct TrimmedNode {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: NodeSpec,
}

impl Threat for TrimmedNode {
    fn is_threat(&self) -> bool {
        let is_tainted = self.spec.taints.iter().flatten().any(|taint| REMOVAL_TAINTS.contains(&taint.key.as_str()));
        is_tainted || self.spec.unschedulable == Some(true)
    }

    fn concerns(key: &Key, pod: &Pod) -> bool {
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref());
        node.is_some_and(|node| *key == Key::cluster_wide(node))
    }

    fn flagged(threats: &Threats) -> &Mutex<Flagged> {
        &threats.draining_nodes
    }
}

pub type ClaimMetadata = PartialObjectMeta<PersistentVolumeClaim>;

impl Threat for ClaimMetadata {
    fn is_threat(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn concerns(key: &Key, pod: &Pod) -> bool {
        let namespace = pod.namespace().unwrap_or_default();
        let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        let mut claims = volumes.filter_map(|volume| volume.persistent_volume_claim.as_ref());
        claims.any(|claim| *key == Key::new(&namespace, &claim.claim_name))
    }

    fn flagged(threats: &Threats) -> &Mutex<Flagged> {
        &threats.deleting_claims
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_node_is_draining_once_it_is_cordoned_or_tainted_for_removal() {
        let tainted = |key: &str| json!({"taints": [{"key": key, "effect": "NoSchedule"}]});
        let cases = [
            (json!({}), false),
            (json!({"unschedulable": true}), true),
            (tainted("ToBeDeletedByClusterAutoscaler"), true),
            (tainted("karpenter.sh/disrupted"), true),
            (tainted("DeletionCandidateOfClusterAutoscaler"), false),
            (tainted("dedicated"), false),
        ];

        for (spec, expected) in cases {
            let node: TrimmedNode = serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap();
            assert_eq!(node.is_threat(), expected, "{spec}");
        }
    }
}
