//! Objects that the API server stored and our types reject. Each is told so, and stops no other.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::core::DeserializeGuard;
use ptyard_api::{AccessBroker, AgentSession, AgentTask, Reason, Shell, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::Member;
use serde_json::json;

use crate::environment::{Kubernetes, Result};
use crate::reconcile::{Context, Next, Reconciler};
use crate::verdict::Verdict;

pub struct UndecodableReconciler {
    context: Arc<Context<Kubernetes>>,
    namespace: String,
}

impl UndecodableReconciler {
    pub fn new(context: Arc<Context<Kubernetes>>, namespace: String) -> Self {
        Self { context, namespace }
    }

    async fn report<K: Member>(&self) -> Result<()> {
        let kubernetes = &self.context.environment;
        let api = Api::<DeserializeGuard<K>>::namespaced(kubernetes.client.clone(), &self.namespace);

        for object in kubernetes.cache.undecodable::<K>(&self.namespace) {
            let message = format!("the operator cannot read this object, and leaves it alone: {}", object.error);
            let generation = object.metadata.generation;
            // With a fixed time, repeating the patch changes nothing and so wakes nobody.
            let since = object.metadata.creation_timestamp.unwrap_or(Time(Default::default()));
            let conditions = Verdict::stalled(Reason::Undecodable, message).conditions(&[], None, generation, &since);

            let name = object.metadata.name.unwrap_or_default();
            let patch = Patch::Merge(json!({"status": {"observedGeneration": generation, "conditions": conditions}}));
            kubernetes.request(api.patch_status(&name, &PatchParams::default(), &patch)).await?;
        }
        Ok(())
    }
}

impl Reconciler for UndecodableReconciler {
    const KIND: &'static str = "Undecodable";

    async fn reconcile(&mut self) -> Result<Next> {
        self.report::<Workspace>().await?;
        self.report::<WorkspaceTemplate>().await?;
        self.report::<Shell>().await?;
        self.report::<AgentSession>().await?;
        self.report::<AgentTask>().await?;
        self.report::<AccessBroker>().await?;
        Ok(Next::Finished)
    }
}
