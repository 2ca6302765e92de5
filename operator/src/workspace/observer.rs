//! Gathers what a plan depends on, and keeps the link and the pull that some of it comes from. It asks the API server
//! nothing.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Resource, ResourceExt};
use ptyard_api::{AgentTask, RESTARTED_AT, Shell, Workspace, WorkspaceTemplate, annotation};
use ptyard_cluster::cache::{Family, Head};
use ptyard_cluster::sidecars::Address;
use tokio::sync::Notify;

use super::brokering::Brokering;
use super::budgets::Budgets;
use super::children::Children;
use super::claim_users::{ClaimUsers, claim_in_status};
use super::desired::Desired;
use super::memory::Memory;
use super::observed::{DefaultShell, Observed, claim_left_in_pool, cold_name};
use super::plan::PullRequest;
use super::pulls::Pulls;
use crate::environment::{Environment, Pull};
use crate::ownership::{is_deleting, is_owned_by};
use crate::pod;
use crate::reconcile::{Context, Executor};
use crate::sidecar::Link;
use crate::spec::Volume;
use crate::verdict::Verdict;

pub enum Presence {
    Found(Arc<Workspace>),
    /// It is being deleted or cannot be decoded. Its pod may be running, and nothing can be said about what is in it.
    Untouchable,
    Absent,
}

/// Changes whenever a user edits or restarts the Workspace, or edits its template.
#[derive(PartialEq)]
struct SpecVersions {
    workspace: SpecVersion,
    template: Option<SpecVersion>,
    restarted_at: Option<String>,
}

#[derive(PartialEq)]
struct SpecVersion {
    uid: Option<String>,
    generation: Option<i64>,
}

impl SpecVersion {
    fn of(object: &impl Resource) -> Self {
        Self { uid: object.uid(), generation: object.meta().generation }
    }
}

struct KnownSpec {
    versions: SpecVersions,
    desired: Result<Arc<Desired>, Verdict>,
}

pub struct Observer<E> {
    context: Arc<Context<E>>,
    family: Family,
    name: String,
    wake: Arc<Notify>,
    link: Option<Link>,
    /// These two are about the link's pod.
    pull: Option<Pull>,
    pulls: Pulls,
    spec: Option<KnownSpec>,
}

impl<E: Environment> Observer<E> {
    pub fn new(context: Arc<Context<E>>, namespace: String, name: String, wake: Arc<Notify>) -> Self {
        let family = Family { namespace, head: Head::Workspace(name.clone()) };
        let pulls = Pulls::new(context.environment.now().instant);
        Self { context, family, name, wake, link: None, pull: None, pulls, spec: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn link(&self) -> Option<&Link> {
        self.link.as_ref()
    }

    pub fn workspace_is_gone(&mut self) {
        self.keep_link_to(None);
        self.context.counts.forget(&self.family.namespace, &self.name);
    }

    pub fn start_pull(&mut self, request: &PullRequest) {
        let Some(link) = &self.link else { return };
        self.pull =
            self.context.environment.start_pull(link.address.clone(), request.inventory.clone(), self.wake.clone());
        self.pulls.started(request.mark);
    }

    pub fn workspace(&self) -> Presence {
        let environment = &self.context.environment;
        match environment.get::<Workspace>(&self.family.namespace, &self.name) {
            Some(workspace) if is_deleting(&*workspace) => Presence::Untouchable,
            Some(workspace) => Presence::Found(workspace),
            None if environment.is_undecodable::<Workspace>(&self.family.namespace, &self.name) => {
                Presence::Untouchable
            }
            None => Presence::Absent,
        }
    }

    pub fn children(&self, workspace: Option<&Workspace>) -> Children {
        let environment = &self.context.environment;
        Children::current(environment.members(&self.family), environment.members(&self.family), &self.name, workspace)
    }

    pub fn pods(&self) -> Vec<Arc<Pod>> {
        self.context.environment.members(&self.family)
    }

    pub fn default_shell(&self) -> DefaultShell {
        let environment = &self.context.environment;
        match environment.get::<Shell>(&self.family.namespace, &self.name) {
            Some(shell) => DefaultShell::Found(shell),
            None if environment.is_undecodable::<Shell>(&self.family.namespace, &self.name) => {
                DefaultShell::Undecodable
            }
            None => DefaultShell::Missing,
        }
    }

    pub fn observe(&mut self, workspace: Arc<Workspace>, executor: &mut Executor<E>, memory: &Memory) -> Observed {
        let mut status = workspace.status.clone().unwrap_or_default();
        let desired = self.desired(&workspace, executor);

        let pods = self.pods();
        let claims = self.context.environment.members::<PersistentVolumeClaim>(&self.family);
        let owned = pods.iter().filter(|pod| is_owned_by(&***pod, &*workspace));
        let pod = owned.max_by_key(|pod| pod.metadata.name == status.pod).cloned();
        executor.pods_are(&pods);

        if status.pod_stop.is_none() {
            let pod_uid = pod.as_ref().and_then(|pod| pod.metadata.uid.as_ref());
            status.pod_stop = memory.written_stop.clone().filter(|stop| Some(&stop.pod_uid) == pod_uid);
        }

        let workable = pod.as_deref().filter(|pod| claim_left_in_pool(pod, &claims).is_none());
        self.keep_link_to(workable.and_then(Address::of));
        self.note_end_of_pull();

        let environment = &self.context.environment;
        let namespace = &self.family.namespace;
        let node = pod.as_deref().and_then(pod::node_name);
        let mounted = pod.as_deref().and_then(pod::claim_name);
        let pool = desired.as_ref().ok().and_then(|desired| desired.pool());
        let warm_pods = match pool {
            Some(template) if pod.is_none() => self.unreserved_pods(template),
            _ => Vec::new(),
        };

        Observed {
            now: environment.now(),
            seed: environment.seed(),
            pod_options: self.context.pod_options.clone(),
            name: self.name.clone(),
            mounted_claim: mounted.and_then(|name| environment.get(namespace, name)),
            is_claim_deleting: mounted.is_some_and(|name| environment.is_claim_deleting(namespace, name)),
            is_node_draining: node.is_some_and(|name| environment.is_node_draining(name)),
            claim_users: self.claim_users(&workspace, desired.as_deref().ok(), pod.as_deref(), &claims),
            budgets: self.budgets(),
            brokering: Brokering::observe(&self.context, &workspace, desired.as_deref().ok(), pod.as_deref()),
            pulls: environment.has_archive().then(|| self.pulls.clone()),
            task: environment.get::<AgentTask>(namespace, &self.name).filter(|it| is_owned_by(&*workspace, &**it)),
            children: self.children(Some(&workspace)),
            default_shell: self.default_shell(),
            link: self.link.as_ref().map(Link::state),
            knowledge: executor.knowledge(),
            memory: memory.clone(),
            workspace,
            status,
            desired,
            pod,
            pods,
            claims,
            warm_pods,
        }
    }

    /// Works it out again only after an edit, since every report of a sidecar brings a reconcile.
    fn desired(&mut self, workspace: &Workspace, executor: &mut Executor<E>) -> Result<Arc<Desired>, Verdict> {
        let template = match &workspace.spec.template {
            Some(name) => self.context.environment.get::<WorkspaceTemplate>(&self.family.namespace, name),
            None => None,
        };
        let versions = SpecVersions {
            workspace: SpecVersion::of(workspace),
            template: template.as_deref().map(SpecVersion::of),
            restarted_at: annotation(workspace, RESTARTED_AT).map(String::from),
        };
        if let Some(known) = &self.spec
            && known.versions == versions
        {
            return known.desired.clone();
        }

        executor.spec_changed();
        let desired = Desired::new(workspace, template, &self.context.pod_options).map(Arc::new);
        self.spec = Some(KnownSpec { versions, desired: desired.clone() });
        desired
    }

    fn keep_link_to(&mut self, address: Option<Address>) {
        if self.link.as_ref().map(|link| &link.address) != address.as_ref() {
            self.link = address.map(|address| self.context.environment.open_link(address, self.wake.clone()));
            self.pull = None;
            self.pulls = Pulls::new(self.context.environment.now().instant);
        }
    }

    fn note_end_of_pull(&mut self) {
        let Some(result) = self.pull.as_ref().and_then(Pull::result) else { return };
        self.pulls.finished(result.clone(), self.context.environment.now().instant);
        self.pull = None;
    }

    pub fn budgets(&self) -> Option<Budgets> {
        let environment = &self.context.environment;
        if !environment.sees_budgets(&self.family.namespace) {
            return None;
        }

        let others = Family { namespace: self.family.namespace.clone(), head: Head::OtherBudgets };
        Some(Budgets { own: environment.members(&self.family), others: environment.members(&others) })
    }

    /// The search goes through the whole namespace, so it is left out for a pod on a claim of the workspace's own.
    fn claim_users(
        &self,
        workspace: &Workspace,
        desired: Option<&Desired>,
        pod: Option<&Pod>,
        claims: &[Arc<PersistentVolumeClaim>],
    ) -> ClaimUsers {
        let existing = match desired.map(|desired| desired.resolved.volume()) {
            Some(Volume::Existing(name)) => Some(name),
            _ => None,
        };
        if pod.is_some() && existing.is_none() {
            return ClaimUsers::default();
        }

        let mut names = vec![cold_name(&self.name)];
        names.extend(claims.iter().map(|claim| claim.name_any()));
        names.extend(claim_in_status(workspace).map(String::from));
        names.extend(existing.clone());
        ClaimUsers::find(&self.context.environment, workspace, &names, existing.as_deref())
    }

    fn unreserved_pods(&self, template: &WorkspaceTemplate) -> Vec<Arc<Pod>> {
        let pool = Family { namespace: self.family.namespace.clone(), head: Head::Template(template.name_any()) };
        let mut pods = self.context.environment.members::<Pod>(&pool);
        pods.retain(|pod| pod.metadata.uid.as_ref().is_some_and(|uid| !self.context.reservations.contains(uid)));
        pods
    }
}
