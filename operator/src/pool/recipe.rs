//! What a template's warm pods are made from, and which pods still are that.

use k8s_openapi::api::core::v1::Pod;
use ptyard_api::{Reason, WorkspaceTemplate};

use crate::options::PodOptions;
use crate::ownership::{is_deleting, is_owned_by};
use crate::pod::{self, Blueprint, PodDigest, WarmState};
use crate::spec::{Resolved, Volume};
use crate::verdict::Verdict;

pub struct Recipe {
    pub resolved: Resolved,
    pub blueprint: Blueprint,
    pub digest: PodDigest,
    /// How many pods to keep.
    pub size: usize,
}

impl Recipe {
    /// The error says what is wrong with the template.
    pub fn new(template: &WorkspaceTemplate, options: &PodOptions) -> Result<Self, Verdict> {
        let resolved = pool_fields(template);
        let size = template.spec.warm.unwrap_or(0) as usize;
        if size > 0 && matches!(resolved.volume(), Volume::Existing(_)) {
            return Err(Verdict::stalled(Reason::InvalidPool, "warm pods cannot share an existingClaim"));
        }

        let blueprint = Blueprint::new(&resolved, options)?;
        let digest = PodDigest::warm(&resolved, &blueprint);
        Ok(Self { resolved, blueprint, digest, size })
    }
}

pub fn pool_fields(template: &WorkspaceTemplate) -> Resolved {
    Resolved { fields: template.spec.workspace.clone().unwrap_or_default() }
}

/// Whether the pod is in the pool, can still run, and is what the template asks for.
pub fn is_current(pod: &Pod, template: &WorkspaceTemplate, digest: &PodDigest) -> bool {
    is_owned_by(pod, template) && !is_deleting(pod) && !pod::has_ended(pod) && digest.matches(pod)
}

pub fn is_claimable(pod: &Pod, template: &WorkspaceTemplate, digest: &PodDigest) -> bool {
    is_current(pod, template, digest) && pod::is_ready(pod) && WarmState::of(pod) == Some(WarmState::Ready)
}
