//! Reads the objects that a call is about, and wakes workspaces.
//!
//! The cache can lag, so a call is told that something is missing only after the API server has said so.

use std::sync::Arc;

use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use ptyard_api::{WAKE_AT, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::{Cache, Member};
use ptyard_cluster::explain;
use ptyard_protocol::ApiError;
use ptyard_protocol::routes::{Kind, Style};
use tokio::sync::watch;

use super::query::Query;
use super::view::{Subject, View};

pub struct Locator {
    client: Client,
    cache: Arc<Cache>,
}

impl Locator {
    pub fn new(client: Client, cache: Arc<Cache>) -> Self {
        Self { client, cache }
    }

    /// Fires on any change to the cache.
    pub(super) fn changes(&self) -> watch::Receiver<()> {
        self.cache.subscribe()
    }

    /// The view for a call that has just arrived.
    pub(super) async fn first_view(&self, query: &Query) -> Result<View, ApiError> {
        let namespace = &query.namespace;
        if !self.cache.watches(namespace) {
            return Err(ApiError::new(404, "NotWatched", format!("ptyard does not watch the namespace {namespace:?}")));
        }

        // Whoever waits for a workspace has usually just changed it, and the cache may still show it as ready.
        match self.cached_subject(query) {
            Some(subject) if query.route.style != Style::Status => Ok(self.view_around(namespace, subject)),
            _ => self.live_view(query).await,
        }
    }

    /// The view for a call that has been waiting. Any change in the cluster wakes such a call, so one that waits for
    /// a default Shell leaves the API server alone: the watch will bring the Shell.
    pub(super) async fn next_view(&self, query: &Query) -> Result<View, ApiError> {
        if let Some(subject) = self.cached_subject(query) {
            return Ok(self.view_around(&query.namespace, subject));
        }

        let workspace = self.cache.get::<Workspace>(&query.namespace, &query.name);
        let template_name = workspace.as_deref().and_then(deciding_template);
        let template = template_name.and_then(|name| self.cache.get(&query.namespace, name));
        let view = View { workspace, template, ..View::default() };

        if query.may_precede_its_shell() && view.workspace_with_default_shell().is_some() {
            return Ok(view);
        }
        self.live_view(query).await
    }

    /// Asks by annotation: the spec is the user's, and GitOps would undo a change to it.
    pub(super) async fn wake(&self, workspace: &Workspace) -> Result<(), ApiError> {
        let patch = serde_json::json!({"metadata": {"annotations": {WAKE_AT: Timestamp::now().to_string()}}});
        let api = Api::<Workspace>::namespaced(self.client.clone(), &workspace.namespace().unwrap_or_default());

        let patched = api
            .patch(&workspace.name_any(), &PatchParams::default(), &Patch::Merge(patch))
            .await
            .map_err(|error| ApiError::unavailable(format!("cannot wake the workspace: {}", explain(&error))))?;
        self.cache.learn(patched);
        Ok(())
    }

    /// Nothing if the cache has another object of the name than the one that the caller has seen.
    fn cached_subject(&self, query: &Query) -> Option<Subject> {
        let Query { namespace, name, .. } = query;
        let subject = match query.route.kind {
            Kind::Workspace => Subject::Workspace(self.cache.get(namespace, name)?),
            Kind::Shell => Subject::Shell(self.cache.get(namespace, name)?),
            Kind::AgentSession => Subject::AgentSession(self.cache.get(namespace, name)?),
            Kind::AgentTask => {
                let workspace = self.cache.get::<Workspace>(namespace, name);
                Subject::Workspace(workspace.filter(|workspace| query.names_owner_of(workspace))?)
            }
        };

        query.uid.as_deref().is_none_or(|uid| uid == subject.uid()).then_some(subject)
    }

    /// A workspace or pod that the cache lacks only makes the call wait, so the cache is enough for them.
    fn view_around(&self, namespace: &str, subject: Subject) -> View {
        let workspace = self.cache.get::<Workspace>(namespace, subject.workspace_name());
        let pod_name = workspace.as_ref().and_then(|workspace| workspace.status.as_ref()?.pod.as_ref());
        let pod = pod_name.and_then(|name| self.cache.get(namespace, name));

        View { subject: Some(subject), workspace, template: None, pod }
    }

    async fn live_view(&self, query: &Query) -> Result<View, ApiError> {
        let Query { namespace, name, .. } = query;
        let subject = match query.route.kind {
            Kind::Workspace | Kind::AgentTask => self.read(namespace, name).await?.map(Subject::Workspace),
            Kind::Shell => self.read(namespace, name).await?.map(Subject::Shell),
            Kind::AgentSession => self.read(namespace, name).await?.map(Subject::AgentSession),
        };

        if let Some(subject) = subject {
            return Ok(self.view_around(namespace, subject));
        }
        if !query.may_precede_its_shell() {
            return Ok(View::default());
        }

        let workspace = self.read::<Workspace>(namespace, name).await?;
        let template = match workspace.as_deref().and_then(deciding_template) {
            Some(name) => self.read::<WorkspaceTemplate>(namespace, name).await?,
            None => None,
        };
        Ok(View { workspace, template, ..View::default() })
    }

    async fn read<K: Member>(&self, namespace: &str, name: &str) -> Result<Option<Arc<K>>, ApiError> {
        match Api::<K>::namespaced(self.client.clone(), namespace).get_opt(name).await {
            Ok(object) => Ok(object.map(|object| self.cache.learn(object))),
            Err(error) => Err(ApiError::unavailable(format!("cannot read the {}: {}", K::kind(&()), explain(&error)))),
        }
    }
}

/// The name of the template that decides whether the workspace has a default Shell, if its own spec does not.
fn deciding_template(workspace: &Workspace) -> Option<&str> {
    match workspace.spec.fields.default_shell {
        Some(_) => None,
        None => workspace.spec.template.as_deref(),
    }
}
