//! The objects that decide where a call goes, as they were at one moment.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::core::ObjectMeta;
use ptyard_api::{AgentSession, Shell, Workspace, WorkspaceTemplate};

/// Each is `None` if it does not exist, or was not needed.
#[derive(Default)]
pub struct View {
    pub subject: Option<Subject>,
    /// The subject's workspace. For a Shell that is missing, the workspace whose default Shell it would be.
    pub workspace: Option<Arc<Workspace>>,
    /// That workspace's template, for a Shell that is missing.
    pub template: Option<Arc<WorkspaceTemplate>>,
    /// The pod that the workspace's status names.
    pub pod: Option<Arc<Pod>>,
}

/// The object that a call's path names, or for a task its Workspace.
pub enum Subject {
    Workspace(Arc<Workspace>),
    Shell(Arc<Shell>),
    AgentSession(Arc<AgentSession>),
}

impl Subject {
    pub fn metadata(&self) -> &ObjectMeta {
        match self {
            Self::Workspace(workspace) => &workspace.metadata,
            Self::Shell(shell) => &shell.metadata,
            Self::AgentSession(session) => &session.metadata,
        }
    }

    pub fn uid(&self) -> &str {
        self.metadata().uid.as_deref().unwrap_or_default()
    }

    pub fn workspace_name(&self) -> &str {
        match self {
            Self::Workspace(workspace) => workspace.metadata.name.as_deref().unwrap_or_default(),
            Self::Shell(shell) => &shell.spec.workspace,
            Self::AgentSession(session) => &session.spec.workspace,
        }
    }
}

impl View {
    /// The workspace, if the operator will give it a default Shell. While its template is missing, that is not
    /// known, and counts as a yes.
    pub fn workspace_with_default_shell(&self) -> Option<&Arc<Workspace>> {
        let workspace = self.workspace.as_ref()?;
        if workspace.metadata.deletion_timestamp.is_some() {
            return None;
        }

        let defaults = self.template.as_ref().and_then(|template| template.spec.workspace.as_ref());
        let inherited = defaults.and_then(|defaults| defaults.default_shell);
        let is_wanted = workspace.spec.fields.default_shell.or(inherited).unwrap_or(true);
        is_wanted.then_some(workspace)
    }
}
