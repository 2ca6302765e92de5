//! The few things that commands do with resources, beyond what kubectl does in one call.

use std::fmt::Debug;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use ptyard_api::condition::{self, READY, RECONCILING, STALLED};
use ptyard_api::{
    AgentSession, AgentSessionSpec, RESTARTED_AT, Shell, ShellPhase, ShellSpec, ShellStatus, WAKE_AT, Workspace,
    WorkspacePhase,
};
use ptyard_protocol::drive::{self, Answer, Options};
use ptyard_protocol::{ApiError, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{Client, Error, Result, Target};

/// How long a Shell's status may lag behind an exit that its caller has already seen.
const STATUS_LAG: Duration = Duration::from_secs(1);
/// How long `start` waits for a program's first output.
const FIRST_OUTPUT_MS: u64 = 3000;

pub trait Object:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
    + Send
    + 'static
{
}
impl<
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + Serialize
        + DeserializeOwned
        + Send
        + 'static,
> Object for K
{
}

/// The status, once it describes the current spec.
fn current(shell: &Shell) -> Option<&ShellStatus> {
    shell.status.as_ref().filter(|status| status.observed_generation == shell.metadata.generation)
}

fn is_finished(shell: &Shell) -> bool {
    let ended = |status: &ShellStatus| {
        matches!(status.phase, Some(ShellPhase::Exited | ShellPhase::Stopped | ShellPhase::Lost | ShellPhase::Failed))
    };
    current(shell).is_some_and(|status| ended(status) && !condition::is_true(&status.conditions, RECONCILING))
}

impl Client {
    pub fn api<K: Object>(&self) -> Result<Api<K>> {
        Ok(Api::namespaced(self.kube()?, self.namespace()))
    }

    /// Watches one object until `check` finds something. It is given nothing while the object does not exist.
    pub async fn wait_for<K: Object, T>(
        &self,
        name: &str,
        patience: Duration,
        mut check: impl FnMut(Option<&K>) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut changes = watcher::watch_object(self.api::<K>()?, name).default_backoff().boxed();
        let watch = async {
            while let Some(change) = changes.next().await {
                match change.map(|object| check(object.as_ref())) {
                    Ok(None) => {}
                    Ok(found) => return Ok(found),
                    Err(watcher::Error::InitialListFailed(error @ kube::Error::Api(_))) => return Err(error.into()),
                    Err(_) => {}
                }
            }
            Ok(None)
        };
        tokio::time::timeout(patience, watch).await.unwrap_or(Ok(None))
    }

    /// Waits until a Workspace is as its spec asks. `progress` hears what it is waiting for.
    pub async fn workspace_ready(
        &self,
        name: &str,
        patience: Duration,
        mut progress: impl FnMut(&str),
    ) -> Result<Workspace> {
        let mut last = String::from("it does not exist");
        let settled = self.wait_for(name, patience, |workspace: Option<&Workspace>| {
            let Some(workspace) = workspace else { return Some(Err("it has been deleted".to_owned())) };
            let status = workspace.status.clone().unwrap_or_default();
            last = condition::summary(&status.conditions).into();
            let waking = status.phase == Some(WorkspacePhase::Sleeping)
                && ptyard_api::is_requested(workspace, WAKE_AT, &status.wake_at);
            let is_current = status.observed_generation == workspace.metadata.generation && !waking;
            match [READY, STALLED].map(|kind| is_current && condition::is_true(&status.conditions, kind)) {
                [true, _] => Some(Ok(workspace.clone())),
                [_, true] => Some(Err(last.clone())),
                _ => {
                    progress(&last);
                    None
                }
            }
        });
        let settled = settled.await?.unwrap_or_else(|| Err(format!("gave up after {} s: {last}", patience.as_secs())));
        settled.map_err(|why| Error::NotReady(format!("workspace {name} is not ready: {why}")))
    }

    async fn workspace(&self, target: &Target) -> Result<Workspace> {
        let (name, namespace) = (&target.workspace, self.namespace());
        let missing = || {
            ApiError::not_found(format!(
                "there is no workspace {name:?} in the namespace {namespace:?}; `ptyard create {name}` makes one"
            ))
        };
        Ok(self.api::<Workspace>()?.get_opt(name).await?.ok_or_else(missing)?)
    }

    async fn create_if_missing<K: Object>(&self, object: &K) -> Result<()> {
        match self.api::<K>()?.create(&PostParams::default(), object).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
            created => Ok(created.map(drop)?),
        }
    }

    /// Makes a call, and if its Shell is missing, creates that and calls again. The usual case costs no other request.
    pub async fn with_shell<T, F: Future<Output = Result<T>>>(
        &self,
        target: &Target,
        call: impl Fn(crate::Shell) -> F,
    ) -> Result<T> {
        match call(self.shell(&target.name)).await {
            Err(Error::Api(error)) if error.reason == "NotFound" && self.kube().is_ok() => {}
            answer => return answer,
        }
        self.workspace(target).await?;
        if target.is_nested() {
            self.create_if_missing(&Shell::new(
                &target.name,
                ShellSpec { workspace: target.workspace.clone(), ..ShellSpec::default() },
            ))
            .await?;
        } else {
            // The operator makes the default shell when it first sees the workspace.
            let seen = |it: Option<&Workspace>| {
                it.is_none_or(|it| it.status.as_ref().is_some_and(|status| status.shells.is_some())).then_some(())
            };
            self.wait_for(&target.workspace, limits::STARTUP_WAIT, seen).await?;
        }
        call(self.shell(&target.name)).await
    }

    /// The target's conversation, created if it is missing.
    pub async fn ensure_conversation(
        &self,
        target: &Target,
        working_dir: Option<String>,
    ) -> Result<crate::Conversation> {
        if self.kube().is_ok() && self.api::<AgentSession>()?.get_opt(&target.name).await?.is_none() {
            self.workspace(target).await?;
            let spec = AgentSessionSpec { workspace: target.workspace.clone(), working_dir, prompt: None };
            self.create_if_missing(&AgentSession::new(&target.name, spec)).await?;
        }
        Ok(self.conversation(&target.name))
    }

    /// Creates a Shell, in place of a finished one of its name, and answers its first output.
    pub async fn start(
        &self,
        target: &Target,
        spec: ShellSpec,
        quiet_ms: Option<u64>,
        options: Options,
    ) -> Result<Answer> {
        let (api, name) = (self.api::<Shell>()?, &target.name);
        if tokio::try_join!(self.workspace(target), async { Ok(api.get_opt(name).await?) })?.1.is_some() {
            let finished = self.wait_for(name, STATUS_LAG, |shell: Option<&Shell>| {
                shell.is_none_or(is_finished).then(|| shell.and_then(Shell::uid))
            });
            let live = || {
                ApiError::conflict(format!(
                    "{target} is still running; `ptyard delete {target}` ends it, or choose another name"
                ))
            };
            if let uid @ Some(_) = finished.await?.ok_or_else(live)? {
                api.delete(name, &DeleteParams::default().preconditions(Preconditions { uid, resource_version: None }))
                    .await?;
            }
        }
        let created = api
            .create(
                &PostParams::default(),
                &Shell::new(name, ShellSpec { workspace: target.workspace.clone(), ..spec }),
            )
            .await?;
        let (shell, options) = (self.shell(name).with_uid(created.uid()), Options { offset: Some(0), ..options });
        let first = drive::Step {
            until: Some(r"\S".into()),
            timeout_ms: Some(FIRST_OUTPUT_MS),
            options: options.clone(),
            ..Default::default()
        };
        let session_id = Some(shell.step(&first).await?.session_id);
        shell
            .step(&drive::Step {
                quiet_ms,
                timeout_ms: Some(FIRST_OUTPUT_MS),
                options: Options { session_id, ..options },
                ..Default::default()
            })
            .await
    }

    /// Replaces a Shell's session with a fresh one, and returns the Shell as it was and as it is.
    pub async fn reset(&self, name: &str) -> Result<(Shell, Shell)> {
        let stamp = jiff::Timestamp::now().to_string();
        let patch = Patch::Merge(json!({"metadata": {"annotations": {RESTARTED_AT: stamp}}}));
        let before = self.api::<Shell>()?.patch(name, &PatchParams::default(), &patch).await?;
        let mut last = String::new();
        let restarted = self.wait_for(name, limits::STARTUP_WAIT, |shell: Option<&Shell>| {
            let Some(shell) = shell else { return Some(None) };
            let status = current(shell)?;
            last = condition::summary(&status.conditions).into();
            let started = status.started_at.is_some()
                || matches!(status.phase, Some(ShellPhase::Stopped | ShellPhase::Suspended));
            let sleeping = condition::find(&status.conditions, READY).is_some_and(|ready| ready.reason == "Sleeping");
            (!ptyard_api::is_requested(shell, RESTARTED_AT, &status.restarted_at) && started && !sleeping)
                .then(|| Some(shell.clone()))
        });
        let started = |shell: &Shell| shell.status.as_ref().is_some_and(|status| status.pid.is_some());
        let after = restarted.await?.flatten().filter(started);
        Ok((before, after.ok_or_else(|| Error::NotReady(format!("shell {name} has no new session: {last}")))?))
    }

    /// Ends a Shell's whole process tree, and then deletes it. Returns whether it existed.
    pub async fn delete_shell(&self, name: &str) -> Result<bool> {
        let api = self.api::<Shell>()?;
        // Stopped first, so that its restart policy starts nothing in between.
        match api.patch(name, &PatchParams::default(), &Patch::Merge(json!({"spec": {"stopped": true}}))).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => return Ok(false),
            // An object that cannot be decoded is still deletable.
            Err(kube::Error::SerdeError(_)) => {}
            Err(error) => return Err(error.into()),
            // Where the pod is out of reach, the operator ends what is left when it can.
            Ok(shell)
                if shell
                    .status
                    .as_ref()
                    .is_some_and(|status| status.pid.is_some() && status.phase != Some(ShellPhase::Suspended)) =>
            {
                let _ =
                    tokio::time::timeout(Duration::from_secs(20), self.shell(name).stop(&drive::Stop::default())).await;
            }
            Ok(_) => {}
        }
        let untyped = Api::<kube::core::PartialObjectMeta<Shell>>::namespaced(self.kube()?, self.namespace());
        untyped.delete(name, &DeleteParams::default()).await?;
        Ok(true)
    }
}
