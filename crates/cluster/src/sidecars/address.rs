//! Where a sidecar is.

use std::net::IpAddr;

use k8s_openapi::api::core::v1::Pod;

/// Where a pod's sidecar listens, and who must answer there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub pod_uid: String,
    pub ip: IpAddr,
}

impl Address {
    /// A pod has none until it has been given an IP.
    pub fn of(pod: &Pod) -> Option<Self> {
        let pod_uid = pod.metadata.uid.clone()?;
        let ip = pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?;
        Some(Self { pod_uid, ip })
    }
}
