//! Creating, awaiting, cancelling and retrying an AgentTask.

use std::time::Duration;

use kube::api::{Patch, PatchParams, PostParams};
use ptyard_api::condition::{self, STALLED};
use ptyard_api::{AgentTask, AgentTaskSpec, FIRST_PROMPT, FRESH, RESTARTED_AT, WorkspaceTemplate, annotation};
use ptyard_protocol::ApiError;
use serde_json::{Value, json};

use crate::client::Client;
use crate::error::{Error, Result};

/// All of an object's annotations together may have 256 KiB.
const KEPT_PROMPT_BYTES: usize = 64 * 1024;

/// How a task runs again.
#[derive(Debug, Clone, Default)]
pub struct Retry {
    /// Replaces the task's prompt, as with a reviewer's comments. The first is kept in an annotation.
    pub prompt: Option<String>,
    /// Start from the sources, in a new workspace with a new conversation.
    pub fresh: bool,
    /// Replaces `budget.cost`, which covers the earlier runs too.
    pub cost: Option<String>,
}

impl Client {
    /// A task whose template is missing would wait for it for ever, so that is refused.
    pub async fn create_task(&self, name: &str, spec: AgentTaskSpec) -> Result<AgentTask> {
        // A caller who may not read templates finds out from the task's status.
        if let Some(template) = &spec.template
            && let Ok(None) = self.api::<WorkspaceTemplate>()?.get_metadata_opt(template).await
        {
            let message = format!("there is no template {template:?} in the namespace {:?}", self.namespace());
            return Err(ApiError::not_found(message).into());
        }

        match self.api()?.create(&PostParams::default(), &AgentTask::new(name, spec)).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => {
                Err(ApiError::conflict(format!("the task {name} exists already; retry it, or delete it first")).into())
            }
            created => Ok(created?),
        }
    }

    pub async fn get_task(&self, name: &str) -> Result<AgentTask> {
        self.api::<AgentTask>()?.get_opt(name).await?.ok_or_else(|| self.no_task(name))
    }

    /// Gives the task once it has a verdict, or nothing if the time is up first. `progress` sees each version before
    /// that. It fails if the task is stalled, so that someone has to act.
    pub async fn task_finished(
        &self,
        name: &str,
        timeout: Duration,
        mut progress: impl FnMut(&AgentTask),
    ) -> Result<Option<AgentTask>> {
        let check = |task: Option<&AgentTask>| {
            let Some(task) = task else { return Some(Err(self.no_task(name))) };
            if task.is_finished() {
                return Some(Ok(task.clone()));
            }

            // With a verdict, it is that of the run before a retry.
            let status = task.status.as_ref().filter(|_| !task.phase().is_final())?;
            let is_current = status.observed_generation == task.metadata.generation;
            if is_current && condition::is_true(&status.conditions, STALLED) && task.spec.cancel != Some(true) {
                let cause = condition::summary(&status.conditions);
                return Some(Err(Error::NotReady(format!(
                    "task {name} is stalled, and goes on once this is mended: {cause}"
                ))));
            }
            progress(task);
            None
        };
        self.wait_for(name, timeout, check).await?.transpose()
    }

    /// It does nothing to a task that has a verdict.
    pub async fn cancel_task(&self, name: &str) -> Result<AgentTask> {
        let task = self.get_task(name).await?;
        if task.is_finished() {
            return Ok(task);
        }
        self.patch_task(name, json!({"spec": {"cancel": true}})).await
    }

    /// Asks for another run, which follows the one that is under way, if any.
    pub async fn retry_task(&self, name: &str, retry: Retry) -> Result<AgentTask> {
        let now = jiff::Timestamp::now().to_string();
        let mut patch = json!({
            "metadata": {"annotations": {RESTARTED_AT: now, FRESH: retry.fresh.then_some(&now)}},
            "spec": {"cancel": null},
        });
        if let Some(prompt) = retry.prompt {
            let task = self.get_task(name).await?;
            let first = annotation(&task, FIRST_PROMPT).unwrap_or(&task.spec.prompt);
            let kept = (!retry.fresh).then(|| &first[..first.floor_char_boundary(KEPT_PROMPT_BYTES)]);
            patch["metadata"]["annotations"][FIRST_PROMPT] = kept.into();
            patch["spec"]["prompt"] = prompt.into();
        }
        if let Some(cost) = retry.cost {
            patch["spec"]["budget"] = json!({"cost": cost});
        }
        self.patch_task(name, patch).await
    }

    async fn patch_task(&self, name: &str, patch: Value) -> Result<AgentTask> {
        match self.api::<AgentTask>()?.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Err(self.no_task(name)),
            patched => Ok(patched?),
        }
    }

    fn no_task(&self, name: &str) -> Error {
        ApiError::not_found(format!("there is no task {name:?} in the namespace {:?}", self.namespace())).into()
    }
}
