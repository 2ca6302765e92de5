//! Reconciles one Workspace with its pod, its claim, its Shells and its AgentSessions.

mod children;
mod lifecycle;
mod pods;
mod report;
mod volume;
mod warm;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use ptyard_api::{TtlAction, Workspace, WorkspacePhase, WorkspaceStatus, WorkspaceTemplate, annotation};
use ptyard_cluster::cache::Family;
use ptyard_cluster::rate_limit::RateLimit;
use ptyard_cluster::sidecars::Address;
use ptyard_protocol::link::{AgentSettings, Order, Policy, Provision, Settings};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::context::{Context, Result, is_deleting};
use crate::dispatch::{Next, Reconciler};
use crate::link::{Link, LinkState, Sidecar};
use crate::plan::Site;
use crate::pod::{self, Blueprint};
use crate::resolve::{self, Resolved, digest};
use crate::verdict::Verdict;
use lifecycle::Goal;
pub use pods::refusal;

/// A link that is back within this long, as after a change of leader, never shows in status.
const LINK_GRACE: Duration = Duration::from_secs(5);
/// What one workspace may write to the API server, however often its sidecar reports.
const WRITES_PER_SECOND: u32 = 40;
const WRITE_BURST: u32 = 1200;

/// What it keeps between reconciles only saves work and spaces out retries.
pub struct Actor {
    context: Arc<Context>,
    family: Family,
    name: String,
    wake: Arc<Notify>,
    link: Option<Link>,
    pods: pods::Memory,
    question: Option<lifecycle::Question>,
    /// When each child's status was last written.
    written: HashMap<String, Instant>,
    writes: RateLimit,
}

/// What the spec asks for, with its template's defaults.
struct Desired {
    resolved: Resolved,
    template: Option<Arc<WorkspaceTemplate>>,
    blueprint: Blueprint,
    own_digest: String,
    full_digest: String,
}

/// One reconcile's view, and the status that it is building.
struct Pass {
    workspace: Arc<Workspace>,
    status: WorkspaceStatus,
    desired: std::result::Result<Desired, Verdict>,
    pod: Option<Arc<Pod>>,
    link: Option<LinkState>,
    now: Timestamp,
}

impl Pass {
    fn sidecar(&self) -> Option<&Sidecar> {
        self.link.as_ref()?.sidecar.as_ref()
    }

    /// The sidecar that is on the link now.
    fn live(&self) -> Option<&Sidecar> {
        self.sidecar().filter(|_| self.link.as_ref().is_some_and(|link| link.broken.is_none()))
    }

    /// The sidecar that can take work.
    fn usable(&self) -> Option<&Sidecar> {
        self.live().filter(|sidecar| {
            !sidecar.usage.asleep && self.pod.as_deref().is_some_and(|pod| !is_deleting(pod) && !pod::has_ended(pod))
        })
    }

    fn resolved(&self) -> Option<&Resolved> {
        self.desired.as_ref().ok().map(|desired| &desired.resolved)
    }

    /// A template can ask for a volume while the pod still has none, and sleep would lose that pod's files.
    fn idle_timeout(&self) -> Option<Duration> {
        self.resolved()?.idle_timeout().filter(|_| self.pod.as_deref().is_none_or(|pod| pod::claim_name(pod).is_some()))
    }

    /// Changes when the Workspace's own sources or setup do.
    fn revision(&self) -> String {
        let own = &self.workspace.spec.fields;
        digest(&(self.workspace.uid(), &own.sources, &own.setup))
    }
}

impl Actor {
    pub fn new(context: Arc<Context>, family: Family, name: String, wake: Arc<Notify>) -> Self {
        let writes = RateLimit::new(WRITES_PER_SECOND, WRITE_BURST);
        Self {
            context,
            family,
            name,
            wake,
            link: None,
            pods: pods::Memory::default(),
            question: None,
            written: HashMap::new(),
            writes,
        }
    }

    fn resolve(&self, workspace: &Workspace) -> std::result::Result<Desired, Verdict> {
        let find = |name: &String| {
            let missing =
                || Verdict::progressing("TemplateNotFound", format!("waiting for the WorkspaceTemplate {name:?}"));
            self.context.cache.get::<WorkspaceTemplate>(&self.family.namespace, name).ok_or_else(missing)
        };
        let (template, own) = (workspace.spec.template.as_ref().map(find).transpose()?, &workspace.spec.fields);
        let resolved = Resolved::new(template.as_ref().and_then(|template| template.spec.workspace.as_ref()), own);
        let blueprint = Blueprint::new(&resolved, &self.context.options.pods)?;
        let own_digest = digest(&(&workspace.spec.template, Resolved(own.clone()).pod_digest()));
        // The workspace's own sources and setup apply at once; those that it inherits wait for a new pod.
        let inherited = (
            resolved.0.sources.as_ref().filter(|_| own.sources.is_none()),
            resolved.0.setup.as_ref().filter(|_| own.setup.is_none()),
        );
        let full_digest = digest(&(&blueprint.digest, resolved.pod_digest(), inherited));
        Ok(Desired { resolved, template, blueprint, own_digest, full_digest })
    }

    /// Keeps a link to the pod, once it has an address and its volume is the workspace's.
    fn connect(&mut self, pass: &mut Pass) {
        let address = pass.pod.as_deref().filter(|pod| self.has_adopted(pod)).and_then(Address::of);
        if self.link.as_ref().map(|link| &link.address) != address.as_ref() {
            self.link = address.map(|address| Link::open(self.context.sidecars.clone(), address, self.wake.clone()));
        }
        pass.link = self.link.as_ref().map(Link::state);
    }

    fn order(&self, sidecar: &Sidecar, order: Order) {
        self.link.iter().for_each(|link| link.order(sidecar, order.clone()));
    }

    fn configure(&self, pass: &Pass) {
        let Some(sidecar) = pass.usable() else { return };
        let own = Resolved(pass.workspace.spec.fields.clone());
        let (agent, provision) = match pass.resolved() {
            Some(resolved) => (resolved.agent(), resolved.provision(pass.revision(), false)),
            // Without its template, a workspace keeps the settings that it has.
            None if sidecar.configured => return,
            // After a restart it has none: shells work, and the agent may do nothing that the template might forbid.
            None => (
                AgentSettings { permissions: [("default".into(), Policy::Deny)].into(), ..own.agent() },
                Provision::default(),
            ),
        };
        let was_warm = pass.pod.as_deref().is_some_and(|pod| annotation(pod, pod::WARM).is_some());
        let env = own.0.env.as_deref().filter(|_| was_warm).and_then(resolve::literal).unwrap_or_default();
        let (workspace, workspace_uid) = (self.name.clone(), pass.workspace.uid().unwrap_or_default());
        self.order(sidecar, Order::Configure(Settings { workspace, workspace_uid, agent, env, provision }));
    }

    /// Writes the status so far, if it has changed.
    async fn save(&mut self, pass: &mut Pass) -> Result<()> {
        if pass.workspace.status.as_ref() != Some(&pass.status) {
            self.writes.spend(1).await;
            pass.workspace = self.context.write_status(&*pass.workspace, &pass.status).await?;
        }
        Ok(())
    }

    /// Whether the link has only just broken, or only just been opened to a pod that was running before.
    fn in_grace(pass: &Pass, next: &mut Next) -> bool {
        let running = pass.status.boot_id.is_some()
            && pass.pod.as_deref().is_some_and(|pod| pod::may_be_running(pod) && !is_deleting(pod));
        let left = pass
            .link
            .as_ref()
            .and_then(|link| link.broken.as_ref())
            .and_then(|(since, _)| LINK_GRACE.checked_sub(since.elapsed()));
        left.filter(|_| running).inspect(|left| next.within(*left)).is_some()
    }

    async fn orphans(&mut self, next: &mut Next) -> Result<()> {
        (self.link, self.pods) = (None, pods::Memory::default());
        let obstacle =
            Some(Verdict::progressing("WorkspaceNotFound", format!("waiting for the Workspace {:?}", self.name)));
        let loss = ("WorkspaceDeleted".into(), "the workspace was deleted".into());
        let site = Site {
            now: Timestamp::now(),
            pod_uid: None,
            sidecar: None,
            connected: false,
            obstacle,
            setup: None,
            resting: false,
            paused: false,
            loss,
        };
        let children = self.children(None);
        next.finished = children.is_empty();
        self.reconcile_children(&children, None, &site, next).await
    }
}

impl Reconciler for Actor {
    const KIND: &'static str = "Workspace";

    async fn reconcile(&mut self, next: &mut Next) -> Result<()> {
        let (cache, namespace) = (&self.context.cache, &self.family.namespace);
        let workspace = match cache.get::<Workspace>(namespace, &self.name) {
            Some(workspace) if !is_deleting(&*workspace) => workspace,
            // Its pod may be running, and nothing can be said about what is in it.
            None if cache
                .undecodable::<Workspace>(namespace)
                .iter()
                .any(|it| it.metadata.name.as_ref() == Some(&self.name)) =>
            {
                return Ok(());
            }
            Some(_) => return Ok(()),
            None => return self.orphans(next).await,
        };
        let (status, desired) = (workspace.status.clone().unwrap_or_default(), self.resolve(&workspace));
        let mut pass =
            Pass { pod: self.own_pod(&workspace), workspace, status, desired, link: None, now: Timestamp::now() };
        self.connect(&mut pass);
        if Self::in_grace(&pass, next) {
            return Ok(());
        }

        let goal = lifecycle::goal(&pass, self.children(Some(&pass.workspace)).has_work());
        lifecycle::note_use(&mut pass, goal);
        let obstacle = match goal {
            Goal::Run => self.run_pod(&mut pass, next).await?,
            Goal::Rest(phase) => Some(self.rest(&mut pass, phase).await?),
        };
        self.connect(&mut pass);
        self.configure(&pass);
        let obstacle = match obstacle {
            None => self.pod_trouble(&pass, next).await,
            obstacle => obstacle,
        };

        let default_shell = self.keep_default_shell(&pass).await;
        let children = self.children(Some(&pass.workspace));
        let asking = self.is_asking(&pass);
        let site = report::site(&pass, goal, obstacle.as_ref(), asking);
        // A child that cannot be written must not keep the workspace's own status back.
        let planned = self.reconcile_children(&children, Some(&pass), &site, next).await;
        let expired = self.expire_shells(&children, &mut pass, next).await;
        if goal == Goal::Run && !children.has_unsent_work(&pass) {
            self.offer_sleep(&pass, next);
        }
        self.report(&mut pass, goal, obstacle).await?;

        let deletes = pass.resolved().is_some_and(|resolved| resolved.0.ttl_action == Some(TtlAction::Delete));
        if goal == Goal::Rest(WorkspacePhase::Expired) && deletes {
            self.context.delete(&*pass.workspace, true).await?;
        }
        lifecycle::until_expiry(&pass).filter(|_| pass.usable().is_none()).inspect(|left| next.within(*left));
        default_shell.and(planned).and(expired)
    }
}
