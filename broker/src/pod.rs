//! A pod that has a grant, and its share of the broker.

use std::collections::HashSet;
use std::sync::Arc;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use ptyard_protocol::broker::{Grant, PushGrant, Role};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::limits;
use crate::refusal::{Ground, Refusal};

pub struct Pod {
    /// Of the Workspace or template that it belongs to.
    pub uid: String,
    pub name: String,
    /// All its connections end with this.
    pub revoked: CancellationToken,
    pub connections: Arc<Semaphore>,
    pub model_calls: Arc<Semaphore>,
    pub held_bytes: Arc<Semaphore>,
    pub lookups: Arc<Semaphore>,
    pub rate: DefaultDirectRateLimiter,
    rights: Mutex<Rights>,
    refusals: Mutex<HashSet<String>>,
}

/// The part of a grant that can change while the pod keeps its connections.
#[derive(Clone)]
pub struct Rights {
    pub role: Role,
    pub push: Option<PushGrant>,
}

impl From<&Grant> for Rights {
    fn from(grant: &Grant) -> Self {
        Self { role: grant.role, push: grant.push.clone() }
    }
}

impl Pod {
    pub fn new(grant: &Grant, revoked: CancellationToken) -> Self {
        Self {
            uid: grant.uid.clone(),
            name: grant.name.clone(),
            revoked,
            connections: Arc::new(Semaphore::new(limits::POD_CONNECTIONS)),
            model_calls: Arc::new(Semaphore::new(limits::MODEL_CALLS)),
            held_bytes: Arc::new(Semaphore::new(limits::POD_HELD_BYTES)),
            lookups: Arc::new(Semaphore::new(limits::LOOKUPS)),
            rate: RateLimiter::direct(Quota::per_second(limits::CALLS_PER_SECOND).allow_burst(limits::CALL_BURST)),
            rights: Mutex::new(grant.into()),
            refusals: Mutex::default(),
        }
    }

    pub fn granted(&self, grant: &Grant) {
        *self.rights.lock() = grant.into();
    }

    pub fn rights(&self) -> Rights {
        self.rights.lock().clone()
    }

    /// `action` completes "may not".
    pub fn require_workspace(&self, action: &str) -> Result<(), Refusal> {
        match self.rights.lock().role {
            Role::Workspace | Role::Task => Ok(()),
            Role::WarmPod => Err(Ground::Denied.because(format!("a pod in a warm pool may not {action}"))),
        }
    }

    /// Says whether it is worth an Event.
    pub fn note_refusal(&self, message: &str) -> bool {
        let mut refusals = self.refusals.lock();
        refusals.len() < limits::REFUSED_HOSTS && refusals.insert(message.into())
    }
}
