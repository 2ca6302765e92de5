//! A broker's pod. It is a kind of its own to the cache, since it is watched by another label than workspaces' pods.

use k8s_openapi::api::core::v1::{Pod, PodStatus};
use kube::Resource;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

/// A pod without its spec.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Resource)]
#[resource(inherit = Pod)]
pub struct BrokerPod {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub status: PodStatus,
}
