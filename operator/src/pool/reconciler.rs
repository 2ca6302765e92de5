//! Reconciles one template with its warm pods: observe, plan, apply, report.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use ptyard_api::{TemplateStatus, WorkspaceTemplate};
use ptyard_cluster::cache::{Family, Head};
use ptyard_cluster::sidecars::Address;
use tokio::sync::Notify;

use super::observed::{Observed, Unfinished};
use super::planner::{self, Plan};
use super::recipe::Recipe;
use crate::broker::BrokerView;
use crate::environment::{Environment, Event, Result, Write};
use crate::ownership::{is_deleting, is_owned_by};
use crate::reconcile::{Context, Executor, Next, Outcome, Purpose, Reconciler, Step};
use crate::sidecar::Link;

/// How long the pool waits before it replaces a pod that has left, so that the workspace which took it has the API
/// server and the node to itself.
const REFILL_PAUSE: Duration = Duration::from_millis(500);

pub struct PoolReconciler<E> {
    context: Arc<Context<E>>,
    namespace: String,
    name: String,
    wake: Arc<Notify>,
    executor: Executor<E>,
    /// To each pod, by UID. They set it up, and renew its certificate for as long as it waits.
    links: HashMap<String, Link>,
    generation: Option<i64>,
    unfinished: Option<Unfinished>,
    paused_until: Option<Instant>,
}

impl<E: Environment> Reconciler for PoolReconciler<E> {
    const KIND: &'static str = "WorkspaceTemplate";

    async fn reconcile(&mut self) -> Result<Next> {
        let template = self.context.environment.get::<WorkspaceTemplate>(&self.namespace, &self.name);
        let Some(template) = template.filter(|template| !is_deleting(&**template)) else { return Ok(Next::Finished) };
        self.executor.begin(Some(Event::reference(&*template)));

        let observed = self.observe(template);
        let plan = planner::plan(&observed);
        self.prepare(&plan).await;

        // Writing the status proves that the template was current, so no stale view deletes anything.
        if self.report(&observed, &plan).await {
            for step in &plan.deletions {
                self.executor.run(step).await;
            }
        }
        // It comes last, since the deletions may make room for it.
        self.add_pod(&plan).await;

        self.executor.finish(plan.timer)
    }
}

impl<E: Environment> PoolReconciler<E> {
    pub fn new(context: Arc<Context<E>>, namespace: String, name: String, wake: Arc<Notify>) -> Self {
        Self {
            executor: Executor::new(context.clone(), namespace.clone()),
            context,
            namespace,
            name,
            wake,
            links: HashMap::new(),
            generation: None,
            unfinished: None,
            paused_until: None,
        }
    }

    fn observe(&mut self, template: Arc<WorkspaceTemplate>) -> Observed {
        if self.generation != template.metadata.generation {
            self.generation = template.metadata.generation;
            self.executor.spec_changed();
        }

        let family = Family { namespace: self.namespace.clone(), head: Head::Template(self.name.clone()) };
        let mut pods = self.context.environment.members::<Pod>(&family);
        pods.retain(|pod| is_owned_by(&**pod, &*template) && !is_deleting(&**pod));
        self.executor.pods_are(&pods);
        self.keep_links(&pods);

        let environment = &self.context.environment;
        let has_pod = |name: &str| environment.get::<Pod>(&self.namespace, name).is_some();
        let mut podless_claims = environment.members::<PersistentVolumeClaim>(&family);
        podless_claims.retain(|claim| is_owned_by(&**claim, &*template) && !has_pod(&claim.name_any()));
        // A try that seemed to fail may have made the pod after all.
        self.unfinished.take_if(|unfinished| has_pod(&unfinished.name));

        let sidecars = self.links.iter().filter_map(|(uid, link)| Some((uid.clone(), link.state().sidecar?)));
        let broker = template.spec.workspace.as_ref().and_then(|fields| fields.broker.as_deref());
        let owner = template.uid().unwrap_or_default();
        let tokens = self.links.keys().map(|uid| (uid.clone(), environment.token(uid, &owner)));
        Observed {
            now: environment.now(),
            seed: environment.seed(),
            broker: broker.map(|name| BrokerView::observe(environment, &self.namespace, name)),
            tokens: tokens.collect(),
            recipe: Recipe::new(&template, &self.context.pod_options),
            template,
            pods,
            podless_claims,
            sidecars: sidecars.collect(),
            knowledge: self.executor.knowledge(),
            unfinished: self.unfinished.clone(),
            paused_until: self.paused_until,
        }
    }

    /// Keeps a link to each pod that has an address, and to no other.
    fn keep_links(&mut self, pods: &[Arc<Pod>]) {
        let environment = &self.context.environment;
        let mut former = std::mem::take(&mut self.links);

        for address in pods.iter().filter_map(|pod| Address::of(pod)) {
            let link = match former.remove(&address.pod_uid) {
                Some(link) if link.address == address => link,
                _ => environment.open_link(address, self.wake.clone()),
            };
            self.links.insert(link.address.pod_uid.clone(), link);
        }

        let now = environment.now().instant;
        if !former.is_empty() && self.paused_until.is_none_or(|until| until <= now) {
            self.paused_until = Some(now + REFILL_PAUSE);
        }
    }

    /// Sees the pods that are kept through their setup.
    async fn prepare(&self, plan: &Plan) {
        for settings in &plan.settings {
            if let Some(link) = self.links.get(&settings.pod_uid) {
                link.send(settings.connection, &settings.order);
            }
        }
        for step in &plan.preparations {
            self.executor.run(step).await;
        }
    }

    /// Says whether the status was written, which it is if it has changed or if there is something to delete.
    async fn report(&self, observed: &Observed, plan: &Plan) -> bool {
        let template = &*observed.template;
        let before = template.status.clone().unwrap_or_default();
        let generation = template.metadata.generation;

        let failures = self.executor.failures();
        let verdict = failures.verdict(plan.steps()).unwrap_or_else(|| plan.verdict.clone());
        let status = TemplateStatus {
            observed_generation: generation,
            ready: Some(plan.ready),
            conditions: verdict.conditions(&before.conditions, None, generation, &observed.now.stored()),
        };
        let deletes = self.executor.is_any_due(&plan.deletions);
        if status == before && !deletes {
            return false;
        }

        let mut step = Step::new(Purpose::WriteStatus, Write::status(template, &status));
        if !failures.has_announced(&verdict) {
            step = step.then_record(Event::transition(template, &before.conditions, &verdict));
        }
        matches!(self.executor.run(&step).await, Outcome::Done(_))
    }

    async fn add_pod(&mut self, plan: &Plan) {
        self.paused_until = plan.paused_until;
        let Some(addition) = &plan.addition else { return };

        self.unfinished = match self.executor.run(&addition.step).await {
            Outcome::Failed | Outcome::Stale => Some(addition.pod.clone()),
            Outcome::Done(_) => None,
        };
    }
}
