//! Carries out the plans of a workspace's Shells and AgentSessions: write the status, and only then send the order.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kube::core::{DeserializeGuard, ObjectMeta};
use kube::{Api, ResourceExt};
use ptyard_api::condition::{self, COMPLETE, Condition, FAILED};
use ptyard_api::{AgentSession, AgentSessionStatus, Shell, ShellSpec, ShellStatus, WORKSPACE_LABEL, Workspace};
use ptyard_cluster::cache::{Member, version};
use ptyard_protocol::limits;
use ptyard_protocol::link::{Order, SetupPhase};
use serde::Serialize;
use serde_json::json;
use tokio::time::Instant;

use super::{Actor, Pass};
use crate::context::{Error, Result, is_deleting, is_owned_by, owner};
use crate::dispatch::Next;
use crate::plan::shell::Siblings;
use crate::plan::{self, Plan, Site, remaining};

/// Marks the Shell that the operator made, as opposed to a user's of the same name.
const DEFAULT_LABEL: &str = "ptyard.dev/default";
const EXPIRED_SHELLS: usize = 256;

/// What a Shell and an AgentSession have in common.
trait Child: Member {
    type Status: Clone + PartialEq + Serialize;
    /// The least time between two writes that change nothing but what `steady` leaves out.
    const RESTLESS: Duration;

    fn status(&self) -> Option<&Self::Status>;
    fn conditions(&self) -> &[Condition];
    fn steady(status: &Self::Status) -> Self::Status;
}

impl Child for Shell {
    type Status = ShellStatus;
    const RESTLESS: Duration = Duration::from_secs(1);

    fn status(&self) -> Option<&ShellStatus> {
        self.status.as_ref()
    }

    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }

    fn steady(status: &ShellStatus) -> ShellStatus {
        ShellStatus { busy: None, cwd: None, clients: None, ..status.clone() }
    }
}

impl Child for AgentSession {
    type Status = AgentSessionStatus;
    const RESTLESS: Duration = Duration::from_secs(5);

    fn status(&self) -> Option<&AgentSessionStatus> {
        self.status.as_ref()
    }

    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }

    fn steady(status: &AgentSessionStatus) -> AgentSessionStatus {
        AgentSessionStatus { last_progress_at: None, ..status.clone() }
    }
}

/// Each in order of creation.
pub struct Children {
    pub shells: Vec<Arc<Shell>>,
    sessions: Vec<Arc<AgentSession>>,
}

impl Children {
    pub fn is_empty(&self) -> bool {
        self.shells.is_empty() && self.sessions.is_empty()
    }

    /// Whether any waits for a start that it has never had.
    pub fn has_work(&self) -> bool {
        self.shells.iter().take(limits::SHELLS).any(|shell| plan::shell::has_work(shell))
            || self.sessions.iter().take(limits::CONVERSATIONS).any(|session| plan::agent_session::has_work(session))
    }

    /// Whether sleep would only be followed by waking. Work that waits on a failed setup does not put off a `ttl`.
    pub(super) fn has_unsent_work(&self, pass: &Pass) -> bool {
        let blocked = pass.live().is_some_and(|sidecar| sidecar.setup.phase == SetupPhase::Failed);
        self.has_work()
            && !(blocked
                && super::lifecycle::until_expiry(pass).is_none()
                && pass.resolved().is_some_and(|it| it.ttl().is_some()))
    }
}

/// What carrying out one plan came to.
#[derive(Default)]
struct Carried {
    wrote: Option<String>,
    again: Option<Duration>,
}

impl Actor {
    /// Leaves out those that are being deleted, also as the children of an earlier Workspace of this name.
    pub(super) fn children(&self, workspace: Option<&Workspace>) -> Children {
        fn current<K: Member>(actor: &Actor, workspace: Option<&Workspace>) -> Vec<Arc<K>> {
            let mut children = actor.context.cache.members::<K>(&actor.family);
            let owner_is_gone = |child: &K| {
                child.owner_references().iter().any(|it| {
                    it.kind == "Workspace"
                        && it.name == actor.name
                        && Some(&it.uid) != workspace.and_then(|it| it.metadata.uid.as_ref())
                })
            };
            children.retain(|child| !is_deleting(&**child) && !owner_is_gone(child));
            children.sort_by_key(|child| child.creation_timestamp());
            children
        }
        let mut shells = current::<Shell>(self, workspace);
        // Timestamps have whole seconds. Within one, an object that has not been written to yet has its creation's version.
        shells.sort_by_key(|shell| {
            (
                shell.status.as_ref().and_then(|status| status.ordinal).unwrap_or(u32::MAX),
                shell.creation_timestamp(),
                version(&**shell),
            )
        });
        Children { shells, sessions: current(self, workspace) }
    }

    pub(super) async fn keep_default_shell(&self, pass: &Pass) -> Result<()> {
        let Some(wanted) = pass.resolved().map(|resolved| resolved.0.default_shell != Some(false)) else {
            return Ok(());
        };
        // Editing a template ends nobody's shell.
        let may_end = pass.workspace.spec.fields.default_shell.is_some() || pass.status.boot_id.is_none();
        match self.context.cache.get::<Shell>(&self.family.namespace, &self.name) {
            None if wanted => {
                let mut metadata = ObjectMeta {
                    owner_references: Some(vec![owner(&*pass.workspace)]),
                    ..self.metadata(self.name.clone())
                };
                metadata.labels.get_or_insert_default().insert(DEFAULT_LABEL.into(), "true".into());
                let spec = ShellSpec { workspace: self.name.clone(), ..ShellSpec::default() };
                self.context.create(&Shell { metadata, spec, status: None }).await.map(drop)
            }
            Some(shell)
                if !wanted
                    && may_end
                    && shell.labels().contains_key(DEFAULT_LABEL)
                    && is_owned_by(&*shell, &*pass.workspace) =>
            {
                self.context.delete(&*shell, false).await
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn reconcile_children(
        &mut self,
        children: &Children,
        pass: Option<&Pass>,
        site: &Site<'_>,
        next: &mut Next,
    ) -> Result<()> {
        let (workspace, this) = (pass.map(|pass| &*pass.workspace), &*self);
        let expired = pass.map_or(&[][..], |pass| &pass.status.expired_shells);
        let mut ordinal = children.shells.iter().filter_map(|shell| shell.status.as_ref()?.ordinal).max().unwrap_or(0);
        let shells = children.shells.iter().enumerate().map(|(index, shell)| {
            ordinal =
                ordinal.saturating_add(shell.status.as_ref().is_none_or(|status| status.ordinal.is_none()).into());
            let plan =
                plan::shell::plan(shell, site, &Siblings { ordinal, over_limit: index >= limits::SHELLS, expired });
            this.carry_out(shell.clone(), workspace, plan, site)
        });
        let shells: Vec<_> = shells.collect();
        let sessions = children.sessions.iter().enumerate().map(|(index, session)| async move {
            let plan = plan::agent_session::plan(session, site, index >= limits::CONVERSATIONS);
            let ended = plan
                .status
                .turns
                .unwrap_or(0)
                .saturating_sub(session.status.as_ref().and_then(|status| status.turns).unwrap_or(0));
            let reason = plan.status.last_stop_reason.clone();
            let carried = this.carry_out(session.clone(), workspace, plan, site).await?;
            if ended > 0 {
                this.context.metrics.turns_ended(ended, reason.as_deref());
            }
            Ok(carried)
        });
        let sessions: Vec<_> = sessions.collect();
        let (shells, sessions) = tokio::join!(join_all(shells), join_all(sessions));

        let mut result = self.forget_the_deleted(children, pass).await;
        self.written.retain(|_, at| at.elapsed() < AgentSession::RESTLESS);
        for carried in shells.into_iter().chain(sessions) {
            let Carried { wrote, again } = carried.map_err(|error| result = Err(error)).unwrap_or_default();
            again.inspect(|delay| next.within(*delay));
            if let Some(uid) = wrote {
                self.written.insert(uid, Instant::now());
                self.writes.spend(1).await;
            }
        }
        result
    }

    async fn carry_out<K: Child>(
        &self,
        mut child: Arc<K>,
        workspace: Option<&Workspace>,
        plan: Plan<K::Status>,
        site: &Site<'_>,
    ) -> Result<Carried> {
        let (uid, mut carried) = (child.uid().unwrap_or_default(), Carried { wrote: None, again: plan.again });
        if child.status() != Some(&plan.status) {
            let restless = child.status().is_some_and(|status| K::steady(status) == K::steady(&plan.status));
            match self.written.get(&uid).and_then(|at| K::RESTLESS.checked_sub(at.elapsed())).filter(|_| restless) {
                Some(wait) => carried.again = Some(plan.again.map_or(wait, |again| again.min(wait))),
                None => {
                    let written = self.context.write_status(&*child, &plan.status).await?;
                    let events = &self.context.events;
                    plan.events
                        .iter()
                        .for_each(|event| events.record(&*child, event.warning, &event.reason, &event.message));
                    events.transition(&*child, child.conditions(), &plan.verdict);
                    (child, carried.wrote) = (written, Some(uid));
                }
            }
        }
        if let Some((sidecar, order)) = site.sidecar.filter(|_| site.connected).zip(plan.order) {
            self.order(sidecar, order);
        }
        if let Some(workspace) = workspace.filter(|workspace| !is_owned_by(&*child, *workspace)) {
            // Another controller may own it too.
            let reference =
                k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference { controller: None, ..owner(workspace) };
            let owners = [child.owner_references(), &[reference]].concat();
            self.context
                .patch(
                    &*child,
                    json!({"metadata": {"ownerReferences": owners, "labels": {WORKSPACE_LABEL: self.name}}}),
                )
                .await?;
        }
        Ok(carried)
    }

    /// Ends the work of objects that are gone. That cannot be undone, so the API server is asked and not just the cache.
    async fn forget_the_deleted(&self, children: &Children, pass: Option<&Pass>) -> Result<()> {
        let Some((sidecar, workspace_uid)) = pass.and_then(|pass| pass.usable().zip(pass.workspace.uid())) else {
            return Ok(());
        };
        let known: std::collections::HashSet<_> = children
            .shells
            .iter()
            .filter_map(|it| it.uid())
            .chain(children.sessions.iter().filter_map(|it| it.uid()))
            .collect();
        let shells = sidecar.shells.keys().filter(|uid| !known.contains(*uid));
        // A retained volume's conversations from an earlier Workspace stay where they are.
        let conversations =
            sidecar.conversations.values().filter(|it| it.workspace_uid == workspace_uid && !known.contains(&it.uid));
        let forget = |uid: &String| Order::Forget { uid: uid.clone() };
        let is_new = |uid: &&String| self.link.as_ref().is_some_and(|link| !link.has_sent(&forget(uid)));
        let unknown: Vec<_> = shells.chain(conversations.map(|it| &it.uid)).filter(is_new).collect();
        if !unknown.is_empty() {
            let (shells, sessions) = tokio::try_join!(self.existing::<Shell>(), self.existing::<AgentSession>())?;
            unknown
                .into_iter()
                .filter(|uid| !shells.contains(uid) && !sessions.contains(uid))
                .for_each(|uid| self.order(sidecar, forget(uid)));
        }
        Ok(())
    }

    /// The UIDs of this workspace's objects of a kind, whether or not they can be decoded.
    async fn existing<K: Member>(&self) -> Result<Vec<String>> {
        let api = Api::<DeserializeGuard<K>>::namespaced(self.context.client.clone(), &self.family.namespace);
        let selector = kube::api::ListParams::default().fields(&format!("spec.workspace={}", self.name));
        Ok(self
            .context
            .request(api.list_metadata(&selector))
            .await?
            .iter()
            .filter(|object| !is_deleting(*object))
            .filter_map(ResourceExt::uid)
            .collect())
    }

    /// Deletes finished Shells whose TTL has passed, once the Workspace's status remembers that they ran.
    pub(super) async fn expire_shells(&self, children: &Children, pass: &mut Pass, next: &mut Next) -> Result<()> {
        for shell in &children.shells {
            let finished = [COMPLETE, FAILED].iter().any(|kind| condition::is_true(shell.conditions(), kind))
                && !plan::shell::has_work(shell);
            let finished_at = shell.status.as_ref().and_then(|status| status.finished_at.as_ref()).filter(|_| finished);
            let Some((at, ttl)) = finished_at.zip(shell.spec.ttl_seconds_after_finished) else { continue };
            if let Some(left) = remaining(at.0, Duration::from_secs(ttl.into()), pass.now) {
                next.within(left);
                continue;
            }
            let tombstone = plan::shell::tombstone(shell);
            if shell.spec.command.is_none()
                || pass.workspace.status.as_ref().is_some_and(|status| status.expired_shells.contains(&tombstone))
            {
                self.context
                    .delete(&**shell, true)
                    .await
                    .or_else(|error| if matches!(error, Error::Stale) { Ok(()) } else { Err(error) })?;
            } else {
                let expired = &mut pass.status.expired_shells;
                expired.retain(|other| other.name != tombstone.name);
                expired.drain(..expired.len().saturating_sub(EXPIRED_SHELLS - 1));
                expired.push(tombstone);
            }
        }
        Ok(())
    }
}
