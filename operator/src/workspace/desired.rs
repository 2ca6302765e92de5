//! What a Workspace's spec asks for, with its template's defaults.

use std::sync::Arc;

use ptyard_api::{Reason, Workspace, WorkspaceTemplate};

use crate::options::PodOptions;
use crate::pod::{Blueprint, PodDigest};
use crate::pool::Recipe;
use crate::spec::{self, Resolved};
use crate::verdict::Verdict;

/// It is kept for as long as the specs stay the same, so it leaves out the pod's blueprint, which is large.
#[derive(Debug)]
pub struct Desired {
    pub resolved: Resolved,
    pub template: Option<Arc<WorkspaceTemplate>>,
    pub own_digest: PodDigest,
    pub full_digest: PodDigest,
    /// What the template's warm pods carry, if it has a valid pool.
    pub warm_digest: Option<PodDigest>,
}

impl Desired {
    /// The error says why no pod can be made.
    pub fn new(
        workspace: &Workspace,
        template: Option<Arc<WorkspaceTemplate>>,
        options: &PodOptions,
    ) -> Result<Self, Verdict> {
        if let Some(name) = &workspace.spec.template
            && template.is_none()
        {
            let message = format!("waiting for the WorkspaceTemplate {name:?}");
            return Err(Verdict::progressing(Reason::TemplateNotFound, message));
        }

        let own = &workspace.spec.fields;
        let inherited = template.as_ref().and_then(|template| template.spec.workspace.as_ref());
        let resolved = Resolved::new(inherited, own);
        spec::check_budget(&resolved.fields)?;
        let blueprint = Blueprint::new(&resolved, options)?;
        let recipe = template.as_deref().filter(|it| has_pool(it)).and_then(|it| Recipe::new(it, options).ok());

        Ok(Self {
            own_digest: PodDigest::own(&workspace.spec),
            full_digest: PodDigest::full(own, &resolved, &blueprint),
            warm_digest: recipe.map(|recipe| recipe.digest),
            resolved,
            template,
        })
    }

    /// The template, if it keeps warm pods.
    pub fn pool(&self) -> Option<&WorkspaceTemplate> {
        self.template.as_deref().filter(|template| has_pool(template))
    }
}

fn has_pool(template: &WorkspaceTemplate) -> bool {
    template.spec.warm.unwrap_or(0) > 0
}
