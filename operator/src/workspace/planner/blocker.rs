//! Why the planner cannot go on to a whole plan yet. It is returned as an error, so that `?` passes it up.

use std::time::Duration;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};

use crate::reconcile::{Action, Purpose, Step};
use crate::verdict::Verdict;
use crate::workspace::observed::Observed;

pub enum Blocker {
    /// This step must come first.
    Step(Step),
    /// There is nothing to do but say why. Without a `retry`, it takes a change to some object to clear it.
    Obstacle { verdict: Verdict, retry: Option<Duration> },
    /// The cache is behind.
    Stale,
}

impl Blocker {
    pub fn until_changed(verdict: Verdict) -> Self {
        Self::Obstacle { verdict, retry: None }
    }

    pub fn for_a_while(verdict: Verdict, retry: Duration) -> Self {
        Self::Obstacle { verdict, retry: Some(retry) }
    }
}

/// The pod of this name, as the API server has it.
pub fn live_pod<'a>(observed: &'a Observed, name: &str) -> Result<Option<&'a Pod>, Blocker> {
    match observed.knowledge.live.pods.get(name) {
        Some(answer) => Ok(answer.as_deref()),
        None => Err(Blocker::Step(Step::new(Purpose::ReadPod, Action::ReadPod(name.into())))),
    }
}

/// The claim of this name, as the API server has it.
pub fn live_claim<'a>(observed: &'a Observed, name: &str) -> Result<Option<&'a PersistentVolumeClaim>, Blocker> {
    match observed.knowledge.live.claims.get(name) {
        Some(answer) => Ok(answer.as_deref()),
        None => Err(Blocker::Step(Step::new(Purpose::ReadClaim, Action::ReadClaim(name.into())))),
    }
}
