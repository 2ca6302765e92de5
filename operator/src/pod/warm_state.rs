//! How far a pod that was made for a pool has come.

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::annotation;
use strum::{Display, EnumString};

/// It only ever moves forward.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum WarmState {
    /// For its setup.
    Waiting,
    Ready,
    Claimed,
}

impl WarmState {
    pub const ANNOTATION: &str = "ptyard.dev/warm";

    /// Nothing for a pod that was made for its workspace.
    pub fn of(pod: &Pod) -> Option<Self> {
        annotation(pod, Self::ANNOTATION).map(|state| state.parse().unwrap_or(Self::Waiting))
    }
}
