//! The kinds that the cache holds, and the family that an object of each belongs to.

use std::collections::HashSet;
use std::fmt::Debug;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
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

    /// Whether a replica starts although it cannot list this kind.
    const IS_OPTIONAL: bool = false;

    fn head(&self) -> Head;

    /// Whether the change from `earlier` is worth a reconcile.
    fn differs_from(&self, _earlier: &Self) -> bool {
        true
    }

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
    budgets: Mutex<Store<PodDisruptionBudget>>,
}

impl Stores {
    /// Every family that has one of ptyard's custom resources in it, or a pod, which can outlast its Workspace.
    pub(super) fn families(&self) -> HashSet<Family> {
        let mut families = HashSet::new();
        families.extend(self.workspaces.lock().families());
        families.extend(self.templates.lock().families());
        families.extend(self.shells.lock().families());
        families.extend(self.agent_sessions.lock().families());
        families.extend(self.pods.lock().families());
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

impl Member for PodDisruptionBudget {
    const IS_OPTIONAL: bool = true;

    /// A user's budget may carry the label too, but is not owned by a pod.
    fn head(&self) -> Head {
        let is_owned_by_pod = self.owner_references().iter().any(|owner| owner.kind == Pod::kind(&()));
        match self.labels().get(WORKSPACE_LABEL) {
            Some(workspace) if is_owned_by_pod => Head::Workspace(workspace.clone()),
            _ => Head::OtherBudgets,
        }
    }

    /// Its status changes with every pod that it selects.
    fn differs_from(&self, earlier: &Self) -> bool {
        self.spec != earlier.spec || self.head() != earlier.head()
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.budgets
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
