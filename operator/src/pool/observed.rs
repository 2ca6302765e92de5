//! All that a pool's plan may depend on.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use ptyard_api::WorkspaceTemplate;

use super::recipe::Recipe;
use crate::broker::BrokerView;
use crate::clock::Now;
use crate::pod::PodDigest;
use crate::reconcile::Knowledge;
use crate::seed::Seed;
use crate::sidecar::SidecarState;
use crate::verdict::Verdict;

/// A warm pod that is being made. Its claim comes first, under the same name.
///
/// While the pod is refused, each try uses that one claim again. Only memory can say that a claim has never had a pod,
/// so after a crash it is deleted like any other without one.
#[derive(Debug, Clone, PartialEq)]
pub struct Unfinished {
    pub name: String,
    pub digest: PodDigest,
}

pub struct Observed {
    pub now: Now,
    pub seed: Seed,
    pub template: Arc<WorkspaceTemplate>,
    pub recipe: Result<Recipe, Verdict>,
    /// The template's pods, without those that are being deleted.
    pub pods: Vec<Arc<Pod>>,
    /// The template's claims that have no pod of their name, in the pool or out of it.
    pub podless_claims: Vec<Arc<PersistentVolumeClaim>>,
    /// The last reports of each pod's sidecar, by the pod's UID.
    pub sidecars: HashMap<String, SidecarState>,
    /// The template's broker, and each pod's token for it, by the pod's UID.
    pub broker: Option<BrokerView>,
    pub tokens: HashMap<String, String>,
    pub knowledge: Knowledge,
    pub unfinished: Option<Unfinished>,
    /// No pod is made before this time.
    pub paused_until: Option<Instant>,
}
