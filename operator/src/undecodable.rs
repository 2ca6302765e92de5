//! Objects that the API server stored and our types reject. Each is told so, and stops no other.

use std::sync::Arc;

use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::core::{DeserializeGuard, ObjectMeta};
use ptyard_api::{AgentSession, Shell, Workspace, WorkspaceTemplate};
use ptyard_cluster::cache::Member;
use serde_json::json;

use crate::context::{Context, Result};
use crate::dispatch::{Next, Reconciler};
use crate::verdict::Verdict;

pub struct Reporter {
    context: Arc<Context>,
    namespace: String,
}

impl Reporter {
    pub fn new(context: Arc<Context>, namespace: String) -> Self {
        Self { context, namespace }
    }

    async fn report<K: Member>(&self) -> Result<()> {
        let api = Api::<DeserializeGuard<K>>::namespaced(self.context.client.clone(), &self.namespace);
        for object in self.context.cache.undecodable::<K>(&self.namespace) {
            let ObjectMeta { name, generation, creation_timestamp, .. } = object.metadata;
            let verdict = Verdict::stalled(
                "Undecodable",
                format!("the operator cannot read this object, and leaves it alone: {}", object.error),
            );
            // With a fixed time, repeating the patch changes nothing and so wakes nobody.
            let conditions =
                verdict.conditions(&[], None, generation, creation_timestamp.map(|time| time.0).unwrap_or_default());
            let patch = Patch::Merge(json!({"status": {"observedGeneration": generation, "conditions": conditions}}));
            self.context.request(api.patch_status(&name.unwrap_or_default(), &PatchParams::default(), &patch)).await?;
        }
        Ok(())
    }
}

impl Reconciler for Reporter {
    const KIND: &'static str = "Undecodable";

    async fn reconcile(&mut self, next: &mut Next) -> Result<()> {
        next.finished = true;
        self.report::<Workspace>().await?;
        self.report::<WorkspaceTemplate>().await?;
        self.report::<Shell>().await?;
        self.report::<AgentSession>().await
    }
}
