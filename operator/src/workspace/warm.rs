//! Claiming a pod from a template's pool.
//!
//! The Workspace's status first names the pod, and one conditional write then moves the pod out of the pool. So no pod
//! goes to two workspaces, no workspace gets two pods, and a leader that finds the first step done can go on from there.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::{POOL_LABEL, WorkspaceFields, WorkspaceTemplate};
use ptyard_cluster::cache::{Family, Head};
use serde_json::json;

use super::{Actor, Pass};
use crate::context::{Context, Error, Result, is_owned_by};
use crate::resolve::{Resolved, literal};
use crate::{pod, pool};

/// Keeps other reconciles in this process off a pod while it is being claimed.
struct Reservation(Arc<Context>, Arc<Pod>);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.claiming.lock().remove(&self.1.uid().unwrap_or_default());
    }
}

/// The first of the workspace's fields that a running pod cannot take on.
fn difference(own: &WorkspaceFields, resolved: &Resolved, pool: &Resolved) -> Option<&'static str> {
    let differences = [
        ("image", resolved.0.image != pool.0.image),
        ("env with valueFrom or $(…)", own.env.as_deref().is_some_and(|env| literal(env).is_none())),
        ("envFrom", resolved.0.env_from != pool.0.env_from),
        ("resources", resolved.0.resources != pool.0.resources),
        ("storage", resolved.volume() != pool.volume()),
        ("podTemplate", resolved.0.pod_template != pool.0.pod_template),
        ("secretRef in sources", !resolved.git_secrets().is_subset(&pool.git_secrets())),
    ];
    differences.into_iter().find_map(|(field, differs)| differs.then_some(field))
}

impl Actor {
    /// Whether the workspace now has a pod. If it could have had one and has not, an Event says why.
    pub(super) async fn claim_warm_pod(&mut self, pass: &mut Pass) -> Result<bool> {
        let cold = Some(self.cold_name());
        // The cache may not show a claim that an earlier leader made.
        if let Some(name) = pass.status.pod.clone().filter(|_| pass.status.pod != cold) {
            pass.pod = self
                .context
                .read::<Pod>(&self.family.namespace, &name)
                .await?
                .filter(|pod| is_owned_by(&**pod, &*pass.workspace));
            if pass.pod.is_some() {
                return Ok(true);
            }
        }
        let Ok(desired) = &pass.desired else { return Ok(false) };
        let template =
            desired.template.clone().filter(|template| template.spec.warm.unwrap_or(0) > 0 && pass.status.pod != cold);
        let Some(template) = template else { return Ok(false) };

        let reservation = match difference(&pass.workspace.spec.fields, &desired.resolved, &pool::resolved(&template)) {
            Some(field) => Err(format!("it has its own {field}, which a running pod cannot take on")),
            None if pod::claim(Default::default(), &desired.resolved.volume()).is_some()
                && self.find_claim(pass).await?.is_some() =>
            {
                Err("it has a volume already".into())
            }
            None => self
                .reserve(&template, pass.status.pod.as_deref())
                .ok_or_else(|| "the pool has no ready pod".to_owned()),
        };
        let reservation = match reservation {
            Ok(reservation) => reservation,
            Err(why) => {
                self.intend(pass, &self.cold_name()).await?;
                self.context.events.record(
                    &*pass.workspace,
                    false,
                    "ColdStart",
                    &format!("not using a warm pod: {why}"),
                );
                return Ok(false);
            }
        };

        let name = reservation.1.name_any();
        self.intend(pass, &name).await?;
        let Ok(desired) = &pass.desired else { return Err(Error::Stale) };
        let mut metadata = json!(self.pod_metadata(&pass.workspace, desired, name.clone()));
        (metadata["labels"][POOL_LABEL], metadata["annotations"][pod::WARM]) = (json!(null), json!("claimed"));
        pass.pod = Some(self.context.patch(&*reservation.1, json!({"metadata": metadata})).await?);
        self.context.events.record(&*pass.workspace, false, "WarmStart", &format!("claimed the warm pod {name}"));
        Ok(true)
    }

    /// The pod that was chosen before, if it is still there to take, or else the oldest.
    fn reserve(&self, template: &WorkspaceTemplate, chosen: Option<&str>) -> Option<Reservation> {
        let family = Family { namespace: self.family.namespace.clone(), head: Head::Template(template.name_any()) };
        let digest = pool::recipe(template, &self.context.options.pods).ok()?.digest;
        let mut claiming = self.context.claiming.lock();
        let pods = self.context.cache.members::<Pod>(&family).into_iter();
        let free = pods.filter(|pod| {
            pool::is_claimable(pod, template, &digest) && pod.uid().is_some_and(|uid| !claiming.contains(&uid))
        });
        let pod = free.min_by_key(|pod| (pod.metadata.name.as_deref() != chosen, pod.creation_timestamp()))?;
        claiming.extend(pod.uid());
        Some(Reservation(self.context.clone(), pod))
    }
}

#[test]
fn only_what_the_sidecar_can_apply_may_differ() {
    let template =
        json!({"image": "a", "storage": {"size": "1Gi"}, "sources": [{"git": "g", "secretRef": {"name": "s"}}]});
    let differs = |own: serde_json::Value| {
        let resolve = crate::resolve::tests::resolve;
        difference(
            &serde_json::from_value(own.clone()).unwrap(),
            &resolve(template.clone(), own),
            &resolve(template.clone(), json!({})),
        )
    };
    let applicable = json!({
        "image": "a", "env": [{"name": "A", "value": "$HOME"}], "sources": [{"git": "h"}], "setup": "make", "agent": {"turnTimeout": "1m"},
        "storage": {"whenDeleted": "Delete"}, "ttl": "1h",
    });
    assert_eq!(differs(applicable), None);
    assert_eq!(differs(json!({"storage": {"size": "2Gi"}})), Some("storage"));
    assert_eq!(differs(json!({"env": [{"name": "A", "value": "$(B)"}]})), Some("env with valueFrom or $(…)"));
    assert_eq!(differs(json!({"sources": [{"git": "g", "secretRef": {"name": "t"}}]})), Some("secretRef in sources"));
}
