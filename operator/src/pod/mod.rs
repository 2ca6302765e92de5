//! Workspace pods: what they look like, what they were made from, and what is wrong with one. No client and no clock.

mod blueprint;
mod certificate;
mod diagnosis;
mod inspect;
mod memory_limit;
mod names;
mod overlay;
mod pod_digest;
mod warm_state;

pub use blueprint::{Blueprint, Identity};
pub use certificate::certificate_secret;
pub use diagnosis::{diagnose_containers, diagnose_scheduling, is_stuck, last_termination};
pub use inspect::{PodPhase, claim_name, has_ended, is_bound, is_ready, is_running, may_be_running, phase};
pub use memory_limit::memory_limit;
pub use pod_digest::PodDigest;
pub use warm_state::WarmState;
