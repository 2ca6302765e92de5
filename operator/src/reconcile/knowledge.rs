//! What carrying out earlier steps has shown. The executor writes it, and plans read a copy.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;

use super::failures::Failures;
use crate::clock::Now;
use crate::environment::{Target, Urgency, WarningSearch};
use crate::seed::Seed;
use crate::verdict::Cause;

/// How long the result of a search for warnings stands.
const WARNING_LIFETIME: Duration = Duration::from_secs(8);

/// What the API server has said in this reconcile, where the cache was not trusted.
#[derive(Debug, Clone, Default)]
pub struct Live {
    /// By name. `None` means that there is no such object.
    pub pods: HashMap<String, Option<Arc<Pod>>>,
    pub claims: HashMap<String, Option<Arc<PersistentVolumeClaim>>>,
    /// The UIDs of Shells and AgentSessions that are surely gone, once that has been asked.
    pub deleted_children: Option<Vec<String>>,
}

/// The latest search for warnings about an object.
#[derive(Debug, Clone)]
pub struct KnownWarning {
    uid: Option<String>,
    urgency: Urgency,
    pub warning: Option<Cause>,
    pub search_again_at: Instant,
}

#[derive(Debug, Clone, Default)]
pub struct Knowledge {
    pub live: Live,
    pub failures: Failures,
    /// The UIDs of pods that are known to have their certificates. The operator may not read Secrets.
    pub certified: HashSet<String>,
    warning: Option<KnownWarning>,
}

impl Knowledge {
    pub fn has_certificate(&self, pod: &Pod) -> bool {
        pod.uid().is_some_and(|uid| self.certified.contains(&uid))
    }

    /// Nothing if a search is due.
    pub fn warning(&self, about: &Target, urgency: Urgency, now: Now) -> Option<&KnownWarning> {
        let known = self.warning.as_ref()?;
        let is_current = known.uid == about.uid && known.urgency == urgency && now.instant < known.search_again_at;
        is_current.then_some(known)
    }

    pub fn note_search(&mut self, about: &Target, urgency: Urgency, search: WarningSearch, now: Now, seed: Seed) {
        let earlier = self.warning.take().filter(|known| known.uid == about.uid);
        let mut known = KnownWarning {
            uid: about.uid.clone(),
            urgency,
            warning: earlier.and_then(|known| known.warning),
            search_again_at: now.instant + WARNING_LIFETIME,
        };

        match search {
            WarningSearch::Done(warning) => known.warning = warning,
            // At a random time, so that no pod always comes second.
            WarningSearch::Postponed => {
                let share = 0.25 + 0.75 * fastrand::Rng::with_seed(seed.0).f64();
                known.search_again_at = now.instant + WARNING_LIFETIME.mul_f64(share);
            }
        }
        self.warning = Some(known);
    }
}
