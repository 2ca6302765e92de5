//! All that a broker's plan may depend on.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use ptyard_api::AccessBroker;
use ptyard_cluster::cache::BrokerPod;
use ptyard_protocol::broker::{Report, Window};

use super::rules::Checked;
use crate::clock::Now;
use crate::options::PodOptions;
use crate::sidecar::Outage;

pub struct Observed {
    pub now: Now,
    pub pod_options: PodOptions,
    pub broker: Arc<AccessBroker>,
    pub checked: Checked,

    /// These three are left out if they are an earlier AccessBroker's.
    pub deployment: Option<Arc<Deployment>>,
    pub service: Option<Arc<Service>>,
    pub ingress_policy: Option<Arc<NetworkPolicy>>,
    /// The name of the certificate's Secret.
    pub certificate: String,

    /// The one that the link is to, or else the one that is on its way.
    pub pod: Option<Arc<BrokerPod>>,
    /// Nothing while that pod has no address.
    pub link: Option<Result<Report, Outage>>,
    /// The later of the stored count and the reported one.
    pub window: Window,
    /// How many pods have a grant.
    pub grants: usize,
}
