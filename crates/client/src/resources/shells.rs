//! Creating, restarting and deleting Shells.
//!
//! `Shell` here is the resource. The handle for its session routes is `shell::Shell`.

use std::time::Duration;

use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::PartialObjectMeta;
use kube::core::response::reason;
use kube::{Api, ResourceExt};
use ptyard_api::condition::{self, RECONCILING};
use ptyard_api::{RESTARTED_AT, Reason, Shell, ShellPhase, ShellSpec, ShellStatus};
use ptyard_protocol::drive::{self, Answer, Options};
use ptyard_protocol::{ApiError, limits};
use serde_json::json;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::shell;
use crate::target::Target;

/// How long a Shell's status may lag behind an exit that its caller has already seen.
const STATUS_LAG: Duration = Duration::from_secs(1);
/// How long `start` waits for a program's first output, and then for a pause in it.
const FIRST_OUTPUT_MS: u64 = 3000;
/// How long `delete_shell` waits for the processes to end.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

/// What has the name that a new Shell is to take.
enum Predecessor {
    Gone,
    Finished { uid: Option<String> },
}

/// How a wait for a restart ends, other than by its timeout.
enum Restart {
    Done(Box<Shell>),
    Deleted,
}

impl Client {
    /// Makes a call, and if its Shell is missing, creates that and calls again. The usual case costs no other request.
    pub async fn with_shell<T, F: Future<Output = Result<T>>>(
        &self,
        target: &Target,
        call: impl Fn(shell::Shell) -> F,
    ) -> Result<T> {
        match call(self.shell(&target.name)).await {
            // With no kubeconfig, nothing can be created.
            Err(Error::Api(error)) if error.reason == reason::NOT_FOUND && self.kube().is_ok() => {}
            result => return result,
        }

        self.require_workspace(&target.workspace).await?;
        if target.is_nested() {
            self.create_if_missing(&new_shell(target, ShellSpec::default())).await?;
        } else {
            self.wait_for_default_shell(&target.workspace).await?;
        }
        call(self.shell(&target.name)).await
    }

    /// Creates a Shell, in place of a finished one of its name, and answers its first output.
    pub async fn start(
        &self,
        target: &Target,
        spec: ShellSpec,
        quiet_ms: Option<u64>,
        options: Options,
    ) -> Result<Answer> {
        let shells = self.api::<Shell>()?;

        let name_is_taken = async { Ok(shells.get_opt(&target.name).await?.is_some()) };
        let ((), name_is_taken) = tokio::try_join!(self.require_workspace(&target.workspace), name_is_taken)?;
        if name_is_taken {
            self.delete_finished_shell(target).await?;
        }

        let created = shells.create(&PostParams::default(), &new_shell(target, spec)).await?;
        let shell = self.shell(&target.name).with_uid(created.uid());
        first_output(&shell, quiet_ms, options).await
    }

    async fn delete_finished_shell(&self, target: &Target) -> Result<()> {
        let check = |shell: Option<&Shell>| match shell {
            None => Some(Predecessor::Gone),
            Some(shell) if is_finished(shell) => Some(Predecessor::Finished { uid: shell.uid() }),
            Some(_) => None,
        };

        match self.wait_for(&target.name, STATUS_LAG, check).await? {
            Some(Predecessor::Gone) => Ok(()),
            Some(Predecessor::Finished { uid }) => {
                // Someone else may have replaced it meanwhile.
                let only_that_one =
                    DeleteParams::default().preconditions(Preconditions { uid, resource_version: None });
                self.api::<Shell>()?.delete(&target.name, &only_that_one).await?;
                Ok(())
            }
            None => {
                let message =
                    format!("{target} is still running; `ptyard delete {target}` ends it, or choose another name");
                Err(ApiError::conflict(message).into())
            }
        }
    }

    /// Replaces a Shell's session with a fresh one, and returns the Shell as it was and as it is.
    pub async fn reset(&self, name: &str) -> Result<(Shell, Shell)> {
        let now = jiff::Timestamp::now().to_string();
        let patch = Patch::Merge(json!({"metadata": {"annotations": {RESTARTED_AT: now}}}));
        let before = self.api::<Shell>()?.patch(name, &PatchParams::default(), &patch).await?;

        let mut summary = String::new();
        let check = |shell: Option<&Shell>| {
            let Some(shell) = shell else { return Some(Restart::Deleted) };
            let status = current_status(shell)?;
            summary = condition::summary(&status.conditions).into();
            restart_has_settled(shell, status).then(|| Restart::Done(Box::new(shell.clone())))
        };

        match self.wait_for(name, limits::STARTUP_WAIT, check).await? {
            Some(Restart::Done(after)) if has_pid(&after) => Ok((before, *after)),
            _ => Err(Error::NotReady(format!("shell {name} has no new session: {summary}"))),
        }
    }

    /// Ends a Shell's whole process tree, and then deletes it. Returns whether it existed.
    pub async fn delete_shell(&self, name: &str) -> Result<bool> {
        // Marked as stopped first, so that its restart policy starts nothing in between.
        let patch = Patch::Merge(json!({"spec": {"stopped": true}}));
        let may_be_running = match self.api::<Shell>()?.patch(name, &PatchParams::default(), &patch).await {
            Ok(shell) => has_pid(&shell) && !is_suspended(&shell),
            Err(kube::Error::Api(status)) if status.is_not_found() => return Ok(false),
            // An object that cannot be decoded is still deletable.
            Err(kube::Error::SerdeError(_)) => false,
            Err(error) => return Err(error.into()),
        };

        // Where the pod is out of reach, the operator ends what is left when it can.
        if may_be_running {
            let _ = tokio::time::timeout(STOP_TIMEOUT, self.shell(name).stop(&drive::Stop::default())).await;
        }

        let untyped = Api::<PartialObjectMeta<Shell>>::namespaced(self.kube()?, self.namespace());
        untyped.delete(name, &DeleteParams::default()).await?;
        Ok(true)
    }
}

fn new_shell(target: &Target, spec: ShellSpec) -> Shell {
    Shell::new(&target.name, ShellSpec { workspace: target.workspace.clone(), ..spec })
}

/// Waits until the program has printed something, and then until it pauses. Both calls read from the first byte.
async fn first_output(shell: &shell::Shell, quiet_ms: Option<u64>, options: Options) -> Result<Answer> {
    let from_start = Options { offset: Some(0), ..options };

    let until_any_output = drive::Step {
        until: Some(r"\S".into()),
        timeout_ms: Some(FIRST_OUTPUT_MS),
        options: from_start.clone(),
        ..drive::Step::default()
    };
    let first = shell.step(&until_any_output).await?;

    let until_pause = drive::Step {
        quiet_ms,
        timeout_ms: Some(FIRST_OUTPUT_MS),
        options: Options { session_id: Some(first.session_id), ..from_start },
        ..drive::Step::default()
    };
    shell.step(&until_pause).await
}

/// The status, once it describes the current spec.
fn current_status(shell: &Shell) -> Option<&ShellStatus> {
    shell.status.as_ref().filter(|status| status.observed_generation == shell.metadata.generation)
}

/// Whether its session has ended, and no other will follow.
fn is_finished(shell: &Shell) -> bool {
    use ShellPhase::{Exited, Failed, Lost, Stopped};

    let Some(status) = current_status(shell) else { return false };
    let has_ended = matches!(status.phase, Some(Exited | Stopped | Lost | Failed));
    has_ended && !condition::is_true(&status.conditions, RECONCILING)
}

/// Whether the operator has acted on the restart, and a session has started or none will.
fn restart_has_settled(shell: &Shell, status: &ShellStatus) -> bool {
    if ptyard_api::is_requested(shell, RESTARTED_AT, &status.restarted_at) {
        return false;
    }

    // The phase is `Suspended` while the workspace is asleep too, but a restart wakes it.
    if condition::reason(&status.conditions) == Some(Reason::Sleeping) {
        return false;
    }
    status.started_at.is_some() || matches!(status.phase, Some(ShellPhase::Stopped | ShellPhase::Suspended))
}

fn has_pid(shell: &Shell) -> bool {
    shell.status.as_ref().is_some_and(|status| status.pid.is_some())
}

fn is_suspended(shell: &Shell) -> bool {
    shell.status.as_ref().is_some_and(|status| status.phase == Some(ShellPhase::Suspended))
}
