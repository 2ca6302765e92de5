//! The kinds that the cache holds, and the family that an object of each belongs to.

use std::collections::HashSet;
use std::fmt::Debug;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use ptyard_api::{
    AccessBroker, AgentSession, AgentTask, BROKER_LABEL, PART_OF_BROKER_LABEL, POOL_LABEL, Shell, WORKSPACE_LABEL,
    Workspace, WorkspaceTemplate,
};
use serde::de::DeserializeOwned;

use super::broker_pod::BrokerPod;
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
    tasks: Mutex<Store<AgentTask>>,
    pods: Mutex<Store<Pod>>,
    claims: Mutex<Store<PersistentVolumeClaim>>,
    budgets: Mutex<Store<PodDisruptionBudget>>,
    brokers: Mutex<Store<AccessBroker>>,
    broker_pods: Mutex<Store<BrokerPod>>,
    deployments: Mutex<Store<Deployment>>,
    services: Mutex<Store<Service>>,
    policies: Mutex<Store<NetworkPolicy>>,
}

impl Stores {
    /// Every family that has one of ptyard's custom resources in it, or a pod, which can outlast its Workspace.
    pub(super) fn families(&self) -> HashSet<Family> {
        let mut families = HashSet::new();
        families.extend(self.workspaces.lock().families());
        families.extend(self.templates.lock().families());
        families.extend(self.shells.lock().families());
        families.extend(self.agent_sessions.lock().families());
        families.extend(self.tasks.lock().families());
        families.extend(self.pods.lock().families());
        families.extend(self.brokers.lock().families());
        families.extend(self.policies.lock().families());

        // A pod needs its broker's NetworkPolicy, also if both that and the AccessBroker have been deleted.
        for pod in self.pods.lock().all() {
            if let Some(broker) = pod.labels().get(BROKER_LABEL) {
                let namespace = pod.namespace().unwrap_or_default();
                families.insert(Family { namespace, head: Head::Broker(broker.clone()) });
            }
        }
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

impl Member for AgentTask {
    /// As with [`AccessBroker`].
    const IS_OPTIONAL: bool = true;

    fn head(&self) -> Head {
        Head::Workspace(self.name_any())
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.tasks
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

impl Member for AccessBroker {
    /// Where the CRDs are managed apart from the chart, this one may come after the operator that knows it.
    const IS_OPTIONAL: bool = true;

    fn head(&self) -> Head {
        Head::Broker(self.name_any())
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.brokers
    }
}

impl Member for BrokerPod {
    const LABEL: Option<&'static str> = Some(PART_OF_BROKER_LABEL);
    const IS_OPTIONAL: bool = true;

    fn head(&self) -> Head {
        broker_of(self)
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.broker_pods
    }
}

impl Member for Deployment {
    const LABEL: Option<&'static str> = Some(PART_OF_BROKER_LABEL);
    const IS_OPTIONAL: bool = true;

    fn head(&self) -> Head {
        broker_of(self)
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.deployments
    }
}

impl Member for Service {
    const LABEL: Option<&'static str> = Some(PART_OF_BROKER_LABEL);
    const IS_OPTIONAL: bool = true;

    fn head(&self) -> Head {
        broker_of(self)
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.services
    }
}

impl Member for NetworkPolicy {
    const IS_OPTIONAL: bool = true;

    fn head(&self) -> Head {
        if self.labels().contains_key(PART_OF_BROKER_LABEL) { broker_of(self) } else { Head::OtherPolicies }
    }

    fn store(stores: &Stores) -> &Mutex<Store<Self>> {
        &stores.policies
    }
}

fn broker_of(object: &impl Resource) -> Head {
    Head::Broker(object.labels().get(PART_OF_BROKER_LABEL).cloned().unwrap_or_default())
}

/// A warm pod or claim belongs to its template until a workspace takes it.
fn head_by_labels(object: &impl Resource) -> Head {
    let labels = object.labels();

    match labels.get(POOL_LABEL) {
        Some(template) => Head::Template(template.clone()),
        None => Head::Workspace(labels.get(WORKSPACE_LABEL).cloned().unwrap_or_default()),
    }
}
