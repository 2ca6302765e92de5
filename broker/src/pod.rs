//! A pod that has a grant, and its share of the broker.

use std::collections::HashSet;
use std::sync::Arc;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use ptyard_protocol::broker::{Grant, Role};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::limits;
use crate::refusal::{Ground, Refusal};

pub struct Pod {
    /// Of the Workspace or template that it belongs to.
    pub uid: String,
    pub name: String,
    pub role: Role,
    /// All its connections end with this.
    pub revoked: CancellationToken,
    pub connections: Arc<Semaphore>,
    pub model_calls: Arc<Semaphore>,
    pub held_bytes: Arc<Semaphore>,
    pub lookups: Arc<Semaphore>,
    pub rate: DefaultDirectRateLimiter,
    refusals: Mutex<HashSet<String>>,
}

impl Pod {
    pub fn new(grant: &Grant, revoked: CancellationToken) -> Self {
        Self {
            uid: grant.uid.clone(),
            name: grant.name.clone(),
            role: grant.role,
            revoked,
            connections: Arc::new(Semaphore::new(limits::POD_CONNECTIONS)),
            model_calls: Arc::new(Semaphore::new(limits::MODEL_CALLS)),
            held_bytes: Arc::new(Semaphore::new(limits::POD_HELD_BYTES)),
            lookups: Arc::new(Semaphore::new(limits::LOOKUPS)),
            rate: RateLimiter::direct(Quota::per_second(limits::CALLS_PER_SECOND).allow_burst(limits::CALL_BURST)),
            refusals: Mutex::default(),
        }
    }

    /// `action` completes "may not".
    pub fn require_workspace(&self, action: &str) -> Result<(), Refusal> {
        match self.role {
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
