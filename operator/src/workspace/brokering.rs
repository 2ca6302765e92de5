//! What a workspace's plan knows of its broker, and of what it has spent. It asks the API server nothing.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::{Budget, Workspace};
use ptyard_protocol::broker::Usage;

use super::desired::Desired;
use crate::broker::{BrokerView, broker_of};
use crate::broker_link::Count;
use crate::environment::Environment;
use crate::reconcile::Context;
use crate::spec::budget_of;

#[derive(Debug, Clone, Default)]
pub struct Brokering {
    /// The broker of its pod, or of the next one while it has none.
    pub view: Option<BrokerView>,
    /// Its pod's.
    pub token: String,
    pub budget: Option<Budget>,
    pub usage: Usage,
    pub count: Option<Count>,
}

impl Brokering {
    pub fn observe<E: Environment>(
        context: &Context<E>,
        workspace: &Workspace,
        desired: Option<&Desired>,
        pod: Option<&Pod>,
    ) -> Self {
        let environment = &context.environment;
        let namespace = workspace.namespace().unwrap_or_default();
        let name = match pod {
            Some(pod) => broker_of(pod),
            None => desired.and_then(|desired| desired.resolved.fields.broker.as_deref()),
        };
        let template = workspace.spec.template.as_ref().and_then(|name| environment.get(&namespace, name));

        let pod_uid = pod.and_then(ResourceExt::uid).filter(|_| name.is_some());
        Self {
            view: name.map(|name| BrokerView::observe(environment, &namespace, name)),
            token: pod_uid.map(|uid| environment.token(&uid, &workspace.uid().unwrap_or_default())).unwrap_or_default(),
            budget: budget_of(workspace, template.as_deref()),
            usage: context.counts.usage(workspace),
            count: context.counts.get(workspace),
        }
    }
}
