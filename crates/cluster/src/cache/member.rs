//! The kinds that the cache holds, and the family that an object of each belongs to.

use std::collections::HashSet;
use std::fmt::Debug;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use ptyard_api::{AgentSession, POOL_LABEL, Shell, WORKSPACE_LABEL, Workspace, WorkspaceTemplate};
use serde::de::DeserializeOwned;

use super::family::{Family, Head};
use super::store::Store;

/// A kind that the cache holds.
pub trait Member:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
    /// Set for kinds of which only ptyard's own are watched.
    const LABEL: Option<&'static str> = None;

    fn head(&self) -> Head;

    fn store(stores: &Stores) -> &Mutex<Store<Self>>;
}

/// One store for each kind.
#[derive(Default)]
pub struct Stores {
    workspaces: Mutex<Store<Workspace>>,
    templates: Mutex<Store<WorkspaceTemplate>>,
    shells: Mutex<Store<Shell>>,
    agent_sessions: Mutex<Store<AgentSession>>,
    pods: Mutex<Store<Pod>>,
    claims: Mutex<Store<PersistentVolumeClaim>>,
}

impl Stores {
    /// Every family that has one of ptyard's custom resources in it.
    pub(super) fn families(&self) -> HashSet<Family> {
        let mut families = HashSet::new();
        families.extend(self.workspaces.lock().families());
        families.extend(self.templates.lock().families());
        families.extend(self.shells.lock().families());
        families.extend(self.agent_sessions.lock().families());
        families
    }
}

impl Member for Workspace {
    fn head(&self) -> Head {
        Head::Workspace(self.name_any())
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.workspaces
    }
}

impl Member for WorkspaceTemplate {
    fn head(&self) -> Head {
        Head::Template(self.name_any())
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.templates
    }
}

impl Member for Shell {
    fn head(&self) -> Head {
        Head::Workspace(self.spec.workspace.clone())
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.shells
    }
}

impl Member for AgentSession {
    fn head(&self) -> Head {
        Head::Workspace(self.spec.workspace.clone())
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.agent_sessions
    }
}

impl Member for Pod {
    const LABEL: Option<&'static str> = Some(WORKSPACE_LABEL);

    fn head(&self) -> Head {
        head_by_labels(self)
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.pods
    }
}

impl Member for PersistentVolumeClaim {
    const LABEL: Option<&'static str> = Some(WORKSPACE_LABEL);

    fn head(&self) -> Head {
        head_by_labels(self)
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.claims
    }
}

/// A warm pod or claim belongs to its template until a workspace takes it.
fn head_by_labels(object: &impl Resource) -> Head {
    let labels = object.labels();

    match labels.get(POOL_LABEL) {
        Some(template) => Head::Template(template.clone()),
        None => Head::Workspace(labels.get(WORKSPACE_LABEL).cloned().unwrap_or_default()),
    }
}
