//! Who else in the namespace uses a claim that a workspace has or wants.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use ptyard_api::{POOL_LABEL, WORKSPACE_LABEL, Workspace, WorkspaceTemplate};

use crate::environment::Environment;
use crate::ownership::is_owned_by;
use crate::pod;
use crate::spec::Resolved;

/// Who has a claim, by name.
#[derive(Debug, Clone, PartialEq)]
pub enum Holder {
    Workspace(String),
    Pool(String),
}

#[derive(Debug, Clone, Default)]
pub struct ClaimUsers {
    /// The other Workspaces whose status names one of the claims.
    pub workspaces: Vec<Arc<Workspace>>,
    /// The pods that mount one, and are not this Workspace's.
    pub pods: Vec<Arc<Pod>>,
    /// Whom the `existingClaim` was made for, if that is a pool or another Workspace which still wants it.
    pub made_for: Option<Holder>,
}

impl ClaimUsers {
    pub fn find(
        environment: &impl Environment,
        workspace: &Workspace,
        claims: &[String],
        existing: Option<&str>,
    ) -> Self {
        let namespace = workspace.namespace().unwrap_or_default();
        let is_listed = |name: Option<&str>| name.is_some_and(|name| claims.iter().any(|claim| claim == name));

        Self {
            workspaces: environment.find(&namespace, |other: &Workspace| {
                is_listed(claim_in_status(other)) && other.metadata.name != workspace.metadata.name
            }),
            pods: environment
                .find(&namespace, |pod: &Pod| is_listed(pod::claim_name(pod)) && !is_owned_by(pod, workspace)),
            made_for: existing.and_then(|claim| made_for(environment, workspace, claim)),
        }
    }
}

pub fn claim_in_status(workspace: &Workspace) -> Option<&str> {
    workspace.status.as_ref()?.volume_claim.as_deref()
}

fn made_for(environment: &impl Environment, workspace: &Workspace, claim: &str) -> Option<Holder> {
    let namespace = workspace.namespace()?;
    let claim = environment.get::<PersistentVolumeClaim>(&namespace, claim)?;
    if let Some(template) = claim.labels().get(POOL_LABEL) {
        return Some(Holder::Pool(template.clone()));
    }

    let name = claim.labels().get(WORKSPACE_LABEL).filter(|name| **name != workspace.name_any())?;
    let other = environment.get::<Workspace>(&namespace, name)?;
    wants_managed_claim(environment, &namespace, &other).then(|| Holder::Workspace(name.clone()))
}

fn wants_managed_claim(environment: &impl Environment, namespace: &str, workspace: &Workspace) -> bool {
    let template =
        workspace.spec.template.as_ref().and_then(|name| environment.get::<WorkspaceTemplate>(namespace, name));
    let inherited = template.as_ref().and_then(|template| template.spec.workspace.as_ref());
    Resolved::new(inherited, &workspace.spec.fields).volume().is_managed()
}
