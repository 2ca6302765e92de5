//! Workspace pods: what they look like, what they were made from, and what is wrong with one. No client and no clock.

mod blueprint;
mod certificate;
mod diagnosis;
mod evictability;
mod inspect;
mod memory_limit;
mod names;
mod overlay;
mod pod_digest;
mod proxy_variables;
mod warm_state;

pub use blueprint::{Blueprint, Identity};
pub use certificate::{certificate_name, certificate_secret};
pub use diagnosis::{diagnose_containers, diagnose_scheduling, eviction, is_stuck, last_termination};
pub use evictability::Evictability;
pub use inspect::{
    PodPhase, RECORDS_ONLY, claim_name, has_ended, is_bound, is_ready, is_records_only, is_running, may_be_running,
    node_name, phase,
};
pub use memory_limit::memory_limit;
pub use pod_digest::PodDigest;
pub use warm_state::WarmState;
