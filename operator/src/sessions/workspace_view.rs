//! A workspace, as its Shells and AgentSessions see it.

use ptyard_api::Reason;

use crate::clock::Now;
use crate::seed::Seed;
use crate::sidecar::SidecarState;
use crate::verdict::{Cause, Verdict};

/// Whether new work can start.
#[derive(Debug, Clone, PartialEq)]
pub enum Availability {
    Open,
    /// The sidecar may be agreeing to sleep just now. A start that it refused could never be made again.
    AskedToSleep,
    /// The workspace should have a pod that works, and has not.
    Blocked(Verdict),
    /// It is asleep, suspended or expired.
    Inactive(Verdict),
}

/// The one boot of a sidecar that a piece of work is given to.
pub struct Destination {
    pub pod_uid: String,
    pub boot_id: String,
}

#[derive(Clone)]
pub struct WorkspaceView<'a> {
    pub now: Now,
    pub seed: Seed,
    /// The pod whose sidecar may be alive.
    pub pod_uid: Option<&'a str>,
    /// Its last reports, which may be from before the link broke.
    pub sidecar: Option<&'a SidecarState>,
    pub connected: bool,
    /// Whether the pod is known to be going, so that a broken link is no surprise.
    pub is_stopping: bool,
    pub availability: Availability,
    /// Why the volume is not prepared. Commands and prompts wait for that.
    pub unfinished_setup: Option<Verdict>,
    /// Why its broker is not ready. Only prompts wait for that.
    pub awaited_broker: Option<Verdict>,
    /// Why a session would have been lost.
    pub loss: Cause,
}

impl WorkspaceView<'_> {
    pub fn is_inactive(&self) -> bool {
        matches!(self.availability, Availability::Inactive(_))
    }

    /// Why no work can start, if none can.
    pub fn obstacle(&self) -> Option<&Verdict> {
        match &self.availability {
            Availability::Blocked(verdict) | Availability::Inactive(verdict) => Some(verdict),
            Availability::Open | Availability::AskedToSleep => None,
        }
    }

    /// Whether what was given to this boot of this pod is surely gone. A broken link alone proves nothing.
    pub fn has_lost(&self, pod_uid: Option<&str>, boot_id: Option<&str>) -> bool {
        let has_rebooted = self.current_boot().is_some_and(|current| Some(current) != boot_id);
        self.pod_uid.is_none() || self.pod_uid != pod_uid || has_rebooted
    }

    /// Where new work would go, or why it must wait.
    pub fn destination(&self) -> Result<Destination, Verdict> {
        if let Some(obstacle) = self.obstacle() {
            return Err(obstacle.clone());
        }
        match (self.pod_uid, self.current_boot()) {
            (Some(pod_uid), Some(boot_id)) => Ok(Destination { pod_uid: pod_uid.into(), boot_id: boot_id.into() }),
            _ => Err(Verdict::progressing(Reason::Starting, "waiting for the workspace")),
        }
    }

    /// The same, for work that needs the sources and the setup.
    pub fn destination_after_setup(&self) -> Result<Destination, Verdict> {
        match &self.unfinished_setup {
            Some(setup) if self.obstacle().is_none() => Err(setup.clone()),
            _ => self.destination(),
        }
    }

    /// The same, for work that also needs a model.
    pub fn destination_for_prompt(&self) -> Result<Destination, Verdict> {
        let destination = self.destination_after_setup()?;
        self.awaited_broker.clone().map_or(Ok(destination), Err)
    }

    fn current_boot(&self) -> Option<&str> {
        let sidecar = self.sidecar?;
        self.connected.then_some(&sidecar.boot_id)
    }
}
