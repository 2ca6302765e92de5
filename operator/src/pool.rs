//! Keeps a template's warm pods: started, set up, and nobody's yet. A claimed pod has left for good.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use kube::api::ObjectMeta;
use ptyard_api::{POOL_LABEL, TemplateStatus, WORKSPACE_LABEL, WorkspaceTemplate, annotation};
use ptyard_cluster::cache::Family;
use ptyard_cluster::sidecars::Address;
use ptyard_protocol::link::{Order, Settings, SetupPhase};
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::context::{Context, Result, is_deleting, is_owned_by, owner};
use crate::dispatch::{Next, Reconciler};
use crate::link::Link;
use crate::options::PodOptions;
use crate::plan::{new_id, remaining};
use crate::pod::{self, Blueprint};
use crate::resolve::{Resolved, Volume, digest};
use crate::verdict::Verdict;
use crate::workspace::refusal;

const READY: &str = "ready";
/// How long the pool waits after a pod was refused or has failed.
const RETRY: Duration = Duration::from_secs(15);
/// How long it waits before it replaces a claimed pod, so that the claim has the API server and the node to itself.
const REFILL: Duration = Duration::from_millis(500);

pub struct Recipe {
    resolved: Resolved,
    blueprint: Blueprint,
    /// Of all that a warm pod is made from. One with another digest is replaced.
    pub digest: String,
}

pub fn resolved(template: &WorkspaceTemplate) -> Resolved {
    Resolved(template.spec.workspace.clone().unwrap_or_default())
}

pub fn recipe(template: &WorkspaceTemplate, options: &PodOptions) -> std::result::Result<Recipe, Verdict> {
    let resolved = resolved(template);
    if matches!(resolved.volume(), Volume::Existing(_)) && template.spec.warm.unwrap_or(0) > 0 {
        return Err(Verdict::stalled("InvalidPool", "warm pods cannot share an existingClaim"));
    }
    let blueprint = Blueprint::new(&resolved, options)?;
    Ok(Recipe {
        digest: digest(&(&blueprint.digest, resolved.volume(), &resolved.0.sources, &resolved.0.setup)),
        resolved,
        blueprint,
    })
}

fn is_current(pod: &Pod, template: &WorkspaceTemplate, digest: &str) -> bool {
    is_owned_by(pod, template)
        && !is_deleting(pod)
        && !pod::has_ended(pod)
        && annotation(pod, pod::FULL_DIGEST) == Some(digest)
}

pub fn is_claimable(pod: &Pod, template: &WorkspaceTemplate, digest: &str) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let healthy =
        pod::is_running(pod) && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True");
    healthy && is_current(pod, template, digest) && annotation(pod, pod::WARM) == Some(READY)
}

pub struct Pool {
    context: Arc<Context>,
    family: Family,
    name: String,
    wake: Arc<Notify>,
    /// To each pod, by UID. They set it up, and renew its certificate for as long as it waits.
    links: HashMap<String, Link>,
    certified: HashSet<String>,
    /// No pod is made before this time, and perhaps why.
    pause: Option<(Instant, Option<Verdict>)>,
}

impl Pool {
    pub fn new(context: Arc<Context>, family: Family, name: String, wake: Arc<Notify>) -> Self {
        Self { context, family, name, wake, links: HashMap::new(), certified: HashSet::new(), pause: None }
    }

    /// Deletes what is outdated, broken or too many, and returns the rest.
    async fn prune(&mut self, template: &WorkspaceTemplate, digest: &str, wanted: usize) -> Result<Vec<Arc<Pod>>> {
        let (context, namespace) = (&self.context, &self.family.namespace);
        let mut pods = context.cache.members::<Pod>(&self.family);
        pods.retain(|pod| is_owned_by(&**pod, template) && !is_deleting(&**pod));
        pods.sort_by_key(|pod| {
            (!is_current(pod, template, digest), !is_claimable(pod, template, digest), pod.creation_timestamp())
        });
        let kept = pods.iter().take(wanted).take_while(|pod| is_current(pod, template, digest)).count();
        for pod in pods.split_off(kept) {
            // Only as it was read, so that a pod which has just been claimed is spared.
            context.delete(&*pod, true).await?;
            if pod::has_ended(&pod) {
                self.pause = Some((Instant::now() + RETRY, None));
            }
        }
        for claim in context
            .cache
            .members::<PersistentVolumeClaim>(&self.family)
            .iter()
            .filter(|claim| is_owned_by(&***claim, template))
        {
            let name = claim.name_any();
            if !is_deleting(&**claim)
                && context.cache.get::<Pod>(namespace, &name).is_none()
                && context.read::<Pod>(namespace, &name).await?.is_none()
            {
                context.delete(&**claim, true).await?;
            }
        }
        Ok(pods)
    }

    async fn add(&self, template: &WorkspaceTemplate, recipe: &Recipe) -> Result<Arc<Pod>> {
        // Short enough to be the pod's host name.
        let name = format!("{}-warm-{}", self.name[..self.name.len().min(48)].trim_end_matches('-'), &new_id()[..8]);
        let labels = [(WORKSPACE_LABEL, ""), (POOL_LABEL, &self.name), ("app.kubernetes.io/managed-by", "ptyard")];
        let mut metadata = ObjectMeta {
            name: Some(name.clone()),
            namespace: template.namespace(),
            labels: Some(labels.map(|(key, value)| (key.into(), value.into())).into()),
            owner_references: Some(vec![owner(template)]),
            ..ObjectMeta::default()
        };
        let claim = pod::claim(metadata.clone(), &recipe.resolved.volume());
        if let Some(claim) = &claim {
            self.context.create(claim).await?;
        }
        metadata.annotations =
            Some([(pod::FULL_DIGEST.into(), recipe.digest.clone()), (pod::WARM.into(), "waiting".into())].into());
        self.context.create(&recipe.blueprint.pod(metadata, None, claim.map(|_| name.as_str()), &new_id()[..8])).await
    }

    /// Sees a pod through its setup. Says what is wrong with it, if anything is.
    async fn prepare(&mut self, pod: &Pod, recipe: &Recipe, next: &mut Next) -> Result<Option<Verdict>> {
        let uid = pod.uid().unwrap_or_default();
        if !pod::is_running(pod) && !self.certified.contains(&uid) {
            pod::give_certificate(&self.context, pod).await?;
            self.certified.insert(uid.clone());
        }
        let open = |address| Link::open(self.context.sidecars.clone(), address, self.wake.clone());
        if let Some(address) =
            Address::of(pod).filter(|address| self.links.get(&uid).is_none_or(|link| link.address != *address))
        {
            self.links.insert(uid.clone(), open(address));
        }
        let Some((link, sidecar)) = self.links.get(&uid).and_then(|link| Some((link, link.state().sidecar?))) else {
            let wait =
                remaining(pod.creation_timestamp().map(|time| time.0).unwrap_or_default(), RETRY, Timestamp::now());
            wait.inspect(|wait| next.within(*wait));
            return Ok(pod::diagnose(pod, None, wait.is_none()));
        };
        // A pod that can be claimed gets no more settings: they could reach it after its new owner's.
        if annotation(pod, pod::WARM) != Some(READY) {
            let provision = recipe.resolved.provision(recipe.digest.clone(), true);
            link.order(&sidecar, Order::Configure(Settings { provision, ..Settings::default() }));
            if sidecar.setup.phase == SetupPhase::Done {
                self.context.patch(pod, json!({"metadata": {"annotations": {pod::WARM: READY}}})).await?;
            }
        }
        Ok(sidecar.setup.failure.map(|failure| {
            Verdict::stalled(&failure.reason, format!("warm pod {}: {}", pod.name_any(), failure.message))
        }))
    }

    async fn fill(&mut self, template: &WorkspaceTemplate, recipe: &Recipe, next: &mut Next) -> Result<(u32, Verdict)> {
        let wanted = template.spec.warm.unwrap_or(0) as usize;
        let mut pods = self.prune(template, &recipe.digest, wanted).await?;
        let is_kept = |uid: &String| pods.iter().any(|pod| pod.metadata.uid.as_ref() == Some(uid));
        self.certified.retain(is_kept);
        if self.links.extract_if(|uid, _| !is_kept(uid)).count() > 0 {
            self.pause.get_or_insert((Instant::now() + REFILL, None));
        }
        self.pause.take_if(|(until, _)| *until <= Instant::now());
        while pods.len() < wanted && self.pause.is_none() {
            match self.add(template, recipe).await {
                Ok(pod) => pods.push(pod),
                Err(error) => self.pause = Some((Instant::now() + RETRY, Some(refusal(error, "a warm pod")?))),
            }
        }
        self.pause.iter().for_each(|(until, _)| next.within(until.duration_since(Instant::now())));

        let mut trouble = self.pause.clone().and_then(|(_, verdict)| verdict).filter(|_| pods.len() < wanted);
        for pod in &pods {
            trouble = trouble.or(self.prepare(pod, recipe, next).await?);
        }
        let ready = pods.iter().filter(|pod| is_claimable(pod, template, &recipe.digest)).count();
        let verdict = match trouble {
            Some(trouble) => trouble,
            None if ready < wanted => {
                Verdict::progressing("Warming", format!("{ready} of {wanted} warm pods are ready"))
            }
            None => Verdict::ready("Ready", format!("{ready} warm pods are ready")),
        };
        Ok((ready as u32, verdict))
    }
}

impl Reconciler for Pool {
    const KIND: &'static str = "WorkspaceTemplate";

    async fn reconcile(&mut self, next: &mut Next) -> Result<()> {
        let template = self.context.cache.get::<WorkspaceTemplate>(&self.family.namespace, &self.name);
        let Some(template) = template.filter(|template| !is_deleting(&**template)) else {
            next.finished = true;
            return Ok(());
        };
        let (ready, verdict) = match recipe(&template, &self.context.options.pods) {
            Ok(recipe) => self.fill(&template, &recipe, next).await?,
            Err(invalid) => (self.prune(&template, "", 0).await?.len() as u32, invalid),
        };
        let (before, generation) = (template.status.clone().unwrap_or_default(), template.metadata.generation);
        let conditions = verdict.conditions(&before.conditions, None, generation, Timestamp::now());
        let status = TemplateStatus { observed_generation: generation, ready: Some(ready), conditions };
        if status != before {
            self.context.write_status(&*template, &status).await?;
            self.context.events.transition(&*template, &before.conditions, &verdict);
        }
        Ok(())
    }
}
