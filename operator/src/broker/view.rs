//! A broker, as the planners of workspaces and pools see it. It all comes from the cache, so a new leader sees the same.

use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use ptyard_api::condition::{BROKER_READY, READY, WITHIN_BUDGET};
use ptyard_api::{AccessBroker, BROKER_LABEL, Reason};
use ptyard_cluster::pki;
use ptyard_protocol::link::{BrokerAccess, BrokerEndpoint, BrokeredModels, BrokeredProvider};

use super::manifests::object_name;
use super::policy::{self, policy_name};
use super::readiness::is_serving;
use crate::digest::digest;
use crate::environment::Environment;
use crate::ownership::{is_deleting, is_owned_by};
use crate::reconcile::Step;
use crate::verdict::{Cause, ExtraCondition, Truth, Verdict};

/// The broker that a pod was made for. An edit of its template does not change that.
pub fn broker_of(pod: &Pod) -> Option<&str> {
    pod.labels().get(BROKER_LABEL).map(String::as_str)
}

#[derive(Debug, Clone, Default)]
pub struct BrokerView {
    pub namespace: String,
    pub name: String,
    pub broker: Option<Arc<AccessBroker>>,
    pub address: Option<IpAddr>,
    /// The one that confines its workspaces.
    pub policy: Option<Arc<NetworkPolicy>>,
    pub other_policies: Vec<Arc<NetworkPolicy>>,
}

impl BrokerView {
    pub fn observe(environment: &impl Environment, namespace: &str, name: &str) -> Self {
        let broker = environment.get::<AccessBroker>(namespace, name).filter(|broker| !is_deleting(&**broker));
        let service = environment.get::<Service>(namespace, &object_name(name));
        let service = service.filter(|service| broker.as_deref().is_some_and(|broker| is_owned_by(&**service, broker)));
        let own_name = policy_name(name);

        Self {
            namespace: namespace.into(),
            name: name.into(),
            address: service.and_then(|service| service.spec.as_ref()?.cluster_ip.as_ref()?.parse().ok()),
            broker,
            policy: environment.get(namespace, &own_name),
            other_policies: environment
                .find::<NetworkPolicy>(namespace, |policy| policy.metadata.name.as_ref() != Some(&own_name)),
        }
    }

    /// What must be done before a pod is made for it, if anything.
    pub fn confinement(&self) -> Option<Step> {
        policy::confine(&self.namespace, &self.name, self.policy.as_deref())
    }

    pub fn other_policy_with_egress(&self, pod: &Pod) -> Option<&NetworkPolicy> {
        self.other_policies.iter().map(AsRef::as_ref).find(|policy| policy::gives_egress(policy, pod))
    }

    fn condition(&self, kind: &'static str) -> Option<ExtraCondition> {
        ExtraCondition::stored(&self.broker.as_ref()?.status.as_ref()?.conditions, kind)
    }

    /// The condition `BrokerReady`.
    pub fn readiness(&self) -> ExtraCondition {
        let name = &self.name;
        let (status, reason, message) = match self.condition(READY) {
            Some(ready) => {
                (ready.status, ready.cause.reason, format!("the AccessBroker {name}: {}", ready.cause.message))
            }
            None if self.broker.is_some() => {
                (Truth::False, Reason::BrokerStarting, format!("the AccessBroker {name} is starting"))
            }
            None => {
                (Truth::False, Reason::BrokerNotFound, format!("there is no AccessBroker {name} in this namespace"))
            }
        };
        ExtraCondition::new(BROKER_READY, status, reason, message)
    }

    /// What waits for it to be ready reports this meanwhile.
    pub fn awaited(&self) -> Option<Verdict> {
        let readiness = self.readiness();
        (readiness.status != Truth::True).then(|| Verdict::progressing(readiness.cause.reason, readiness.cause.message))
    }

    /// Why it takes no calls at all, if it takes none.
    pub fn outage(&self) -> Option<Cause> {
        Some(self.readiness().cause).filter(|cause| !is_serving(&cause.reason))
    }

    /// Of the broker's own budget, if it has one.
    pub fn budget(&self) -> Option<ExtraCondition> {
        self.condition(WITHIN_BUDGET)
    }

    /// Changes with all that a workspace shows or is told of it, which its usage is not.
    pub fn revision(&self) -> String {
        let spec = self.broker.as_ref().map(|broker| (broker.uid(), broker.metadata.generation));
        let policies = self.policy.iter().chain(&self.other_policies);
        let policies: Vec<_> = policies.map(|policy| (policy.uid(), policy.metadata.generation)).collect();
        let budget = self.budget().map(|budget| budget.cause.message);
        digest(&(spec, self.address, policies, self.readiness().cause.message, budget))
    }

    pub fn access(&self, token: String) -> Box<BrokerAccess> {
        let server_name = self.broker.as_ref().and_then(|broker| broker.uid()).map(|uid| pki::broker_name(&uid));
        let git = self.broker.iter().flat_map(|broker| broker.spec.git.iter().flatten());

        Box::new(BrokerAccess {
            name: self.name.clone(),
            token,
            endpoint: self
                .address
                .zip(server_name)
                .map(|(address, server_name)| BrokerEndpoint { address, server_name }),
            outage: self.outage().map(|outage| outage.message),
            git: git.filter_map(|git| git.url.parse().ok()).collect(),
            revision: self.revision(),
        })
    }

    pub fn models(&self) -> BrokeredModels {
        let providers = self.broker.iter().flat_map(|broker| broker.spec.providers.iter().flatten());
        let providers =
            providers.map(|it| BrokeredProvider { name: it.name.clone(), api: it.api, models: it.models.clone() });
        BrokeredModels { broker: self.name.clone(), providers: providers.collect() }
    }
}
