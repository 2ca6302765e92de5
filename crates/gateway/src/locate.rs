//! From a route to the pod that serves it: waiting for what is starting, and waking what is asleep.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use ptyard_api::condition::{self, RECONCILING, STALLED};
use ptyard_api::{AgentSession, RESTARTED_AT, Shell, ShellPhase, WAKE_AT, Workspace, WorkspacePhase, is_requested};
use ptyard_protocol::ApiError;

use crate::Gateway;
use crate::cache::Member;
use crate::route::{Kind, Route};
use crate::sidecars::Address;

/// What the query says about the object that the caller means.
#[derive(Default)]
pub struct Hints {
    /// The caller has seen the object with this UID, perhaps before this replica has.
    pub uid: Option<String>,
    /// The caller is coming back to a session, and a new pod would be of no use to it.
    pub resumes: bool,
}

pub enum Located {
    Ready {
        uid: String,
        address: Address,
        may_sleep: bool,
    },
    /// Not yet, and why.
    Waiting(String),
}

impl Gateway {
    async fn find<K: Member>(
        &self,
        namespace: &str,
        name: &str,
        uid: Option<&str>,
    ) -> Result<Option<Arc<K>>, ApiError> {
        let cached = self
            .cache
            .get::<K>(namespace, name)
            .filter(|object| uid.is_none_or(|uid| object.meta().uid.as_deref() == Some(uid)));
        if cached.is_some() {
            return Ok(cached);
        }
        let live = Api::<K>::namespaced(self.client.clone(), namespace).get_opt(name).await;
        let live = live.map_err(|error| {
            ApiError::unavailable(format!("cannot read the {}: {}", K::kind(&()), crate::explain(&error)))
        })?;
        Ok(live.map(|object| self.cache.learn(object)))
    }

    async fn subject<K: Member>(&self, route: &Route, uid: Option<&str>) -> Result<Arc<K>, ApiError> {
        let (namespace, name) = (&route.object.namespace, &route.object.name);
        if !self.cache.watches(namespace) {
            return Err(ApiError::new(404, "NotWatched", format!("ptyard does not watch the namespace {namespace:?}")));
        }
        let missing =
            || ApiError::not_found(format!("{} {name:?} not found in the namespace {namespace:?}", K::plural(&())));
        self.find(namespace, name, uid).await?.ok_or_else(missing)
    }

    /// The UID of the route's object, its workspace's name, and the object itself if it is a Shell.
    pub(crate) async fn object(
        &self,
        route: &Route,
        uid: Option<&str>,
    ) -> Result<(String, String, Option<Arc<Shell>>), ApiError> {
        let (uid, workspace, shell) = match route.object.kind {
            Kind::Workspace => (self.subject::<Workspace>(route, uid).await?.uid(), route.object.name.clone(), None),
            Kind::Shell => {
                self.subject::<Shell>(route, uid).await.map(|it| (it.uid(), it.spec.workspace.clone(), Some(it)))?
            }
            Kind::AgentSession => {
                self.subject::<AgentSession>(route, uid).await.map(|it| (it.uid(), it.spec.workspace.clone(), None))?
            }
        };
        Ok((uid.unwrap_or_default(), workspace, shell))
    }

    pub(crate) async fn locate(&self, route: &Route, hints: &Hints) -> Result<Located, ApiError> {
        let (uid, name, shell) = self.object(route, hints.uid.as_deref()).await?;
        let Some(workspace) = self.cache.get::<Workspace>(&route.object.namespace, &name) else {
            return Ok(Located::Waiting(format!("workspace {name:?} does not exist")));
        };
        let status = workspace.status.clone().unwrap_or_default();
        let about = || format!("workspace {name:?}: {}", condition::summary(&status.conditions));
        if status.observed_generation != workspace.metadata.generation
            || is_requested(&*workspace, RESTARTED_AT, &status.restarted_at)
        {
            return Ok(Located::Waiting(format!(
                "the operator has not acted on the latest change to workspace {name:?}"
            )));
        }
        let refuse = |code, reason, text: &str| Err(ApiError::new(code, reason, format!("workspace {name:?} {text}")));
        match status.phase.unwrap_or_default() {
            WorkspacePhase::Suspended | WorkspacePhase::Sleeping if hints.resumes => {
                return refuse(410, "Gone", "has no pod any more, and the session went with it");
            }
            WorkspacePhase::Suspended => {
                return refuse(409, "Suspended", "is suspended; `ptyard resume` brings it back");
            }
            WorkspacePhase::Expired => {
                return refuse(410, "Expired", "has expired; a new ptyard.dev/restartedAt brings it back");
            }
            WorkspacePhase::Sleeping if route.is_passive() => {
                return refuse(409, "Sleeping", "is asleep; reading a log does not wake it, and `ptyard resume` does");
            }
            WorkspacePhase::Sleeping => self.wake(&workspace).await?,
            WorkspacePhase::Failed if condition::is_true(&status.conditions, STALLED) => {
                return Err(ApiError::new(409, "Stalled", about()));
            }
            _ => {}
        }

        let pod =
            status.pod.as_ref().and_then(|pod| self.cache.get::<Pod>(&route.object.namespace, pod)).filter(|pod| {
                pod.metadata.deletion_timestamp.is_none()
                    && pod.owner_references().iter().any(|owner| Some(&owner.uid) == workspace.metadata.uid.as_ref())
            });
        let (Some(address), Some(boot_id)) = (pod.and_then(|pod| Address::of(&pod)), &status.boot_id) else {
            return Ok(Located::Waiting(about()));
        };
        if let Some(waiting) = shell.map(|shell| wait_for_shell(&shell, boot_id, hints)).transpose()?.flatten() {
            return Ok(Located::Waiting(waiting));
        }
        Ok(Located::Ready { uid, address, may_sleep: status.stops_when_idle == Some(true) })
    }

    /// Asks by annotation: the spec is the user's, and GitOps would undo a change to it.
    async fn wake(&self, workspace: &Workspace) -> Result<(), ApiError> {
        if is_requested(workspace, WAKE_AT, &workspace.status.as_ref().and_then(|status| status.wake_at.clone())) {
            return Ok(());
        }
        let patch = serde_json::json!({"metadata": {"annotations": {WAKE_AT: jiff::Timestamp::now().to_string()}}});
        let api = Api::<Workspace>::namespaced(self.client.clone(), &workspace.namespace().unwrap_or_default());
        let woken = api.patch(&workspace.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await;
        self.cache.learn(woken.map_err(|error| {
            ApiError::unavailable(format!("cannot wake the workspace: {}", crate::explain(&error)))
        })?);
        Ok(())
    }
}

/// Why a call must wait for a Shell, if it must.
fn wait_for_shell(shell: &Shell, boot_id: &str, hints: &Hints) -> Result<Option<String>, ApiError> {
    let status = shell.status.clone().unwrap_or_default();
    let about = format!("shell {:?}: {}", shell.name_any(), condition::summary(&status.conditions));
    let settled = status.observed_generation == shell.metadata.generation
        && !is_requested(shell, RESTARTED_AT, &status.restarted_at);
    let ready = match status.phase.unwrap_or_default() {
        _ if hints.resumes => true,
        _ if !settled => false,
        ShellPhase::Stopped | ShellPhase::Exited | ShellPhase::Lost if status.session_id.is_none() => {
            return Err(ApiError::conflict(about));
        }
        ShellPhase::Pending if condition::is_true(&status.conditions, STALLED) => {
            return Err(ApiError::conflict(about));
        }
        ShellPhase::Pending | ShellPhase::Suspended => false,
        ShellPhase::Running => {
            status.boot_id.as_deref() == Some(boot_id) && !condition::is_true(&status.conditions, RECONCILING)
        }
        ShellPhase::Lost => !condition::is_true(&status.conditions, RECONCILING),
        ShellPhase::Exited | ShellPhase::Stopped | ShellPhase::Failed => true,
    };
    Ok((!ready).then_some(about))
}
