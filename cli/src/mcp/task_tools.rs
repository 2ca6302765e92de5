//! The tools for tasks. A server for one workspace does not offer them, since each task makes a workspace.

use std::time::Duration;

use kube::api::ListParams;
use ptyard_api::{AgentTask, AgentTaskSpec, Budget, Deliver, PullRequest};
use ptyard_client::{Error, Retry};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reply::{DEFAULT_TIMEOUT_MS, Reply, ToolError, truncate};
use super::server::Server;
use crate::source;
use crate::task_report::{self, TaskReport};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateTask {
    /// Lower-case letters, digits and '-'. Its workspace gets the same name.
    name: String,
    /// What the agent is asked to do.
    prompt: String,
    /// The WorkspaceTemplate that gives its repositories, agent and keys.
    template: Option<String>,
    /// Where it works, relative to /workspace. Default: the template's only repository.
    working_dir: Option<String>,
    /// Shell text that must succeed, such as the tests. If it fails, its output goes back to the agent.
    verify: Option<String>,
    /// Default 3.
    max_attempts: Option<u32>,
    /// Push the result to this branch once it has passed.
    branch: Option<String>,
    /// The commit's subject and the pull request's title.
    title: Option<String>,
    /// Open a pull request for the branch.
    pull_request: Option<bool>,
    /// The most that it may spend on models, as a decimal number.
    budget: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OnTask {
    /// The task's name.
    name: String,
    /// The most text to return. Default 12288.
    max_bytes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WaitTask {
    #[serde(flatten)]
    task: OnTask,
    /// How long to wait for the verdict. Default 50000.
    timeout_ms: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RetryTask {
    /// The task's name.
    name: String,
    /// A new prompt, such as a review's comments.
    prompt: Option<String>,
    /// Delete its workspace, and start from the repositories again. The prompt must then hold the whole task.
    fresh: Option<bool>,
    /// A new limit for what all its runs together may spend.
    budget: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListTasks {
    /// The most text to return. Default 12288.
    max_bytes: Option<usize>,
}

#[tool_router(router = task_tools, vis = "pub")]
impl Server {
    /// Hand a task to another coding agent, in a new workspace. It answers at once; wait_task gives the verdict.
    #[tool(annotations(destructive_hint = true, open_world_hint = true))]
    async fn create_task(&self, Parameters(input): Parameters<CreateTask>) -> Reply {
        let pull_request = input.pull_request.unwrap_or(false).then(PullRequest::default);
        if pull_request.is_some() && input.branch.is_none() {
            return Err(ToolError("pullRequest needs a branch".into()));
        }
        let spec = AgentTaskSpec {
            template: input.template,
            prompt: input.prompt,
            working_dir: input.working_dir,
            verify: input.verify,
            max_attempts: input.max_attempts,
            budget: input.budget.map(|cost| Budget { cost: Some(cost), tokens: None }),
            deliver: input.branch.map(|branch| Deliver { branch, title: input.title, pull_request }),
            ..AgentTaskSpec::default()
        };

        self.client.create_task(&input.name, spec).await?;
        Ok(format!("[task {} is created]", input.name))
    }

    /// List the tasks with their verdicts, attempts, changes, cost and branch.
    #[tool(annotations(read_only_hint = true))]
    async fn list_tasks(&self, Parameters(input): Parameters<ListTasks>) -> Reply {
        let tasks = self.client.api::<AgentTask>()?.list(&ListParams::default()).await.map_err(Error::from)?;
        Ok(truncate(task_report::list(&tasks.items, false), input.max_bytes))
    }

    /// Wait for a task's verdict, and get its attempts, the agent's summary and what verify printed. When the time is up,
    /// it says how far the task has come.
    #[tool(annotations(read_only_hint = true))]
    async fn wait_task(&self, Parameters(input): Parameters<WaitTask>) -> Reply {
        let OnTask { name, max_bytes } = input.task;
        let timeout = Duration::from_millis(input.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
        let task = match self.client.task_finished(&name, timeout, |_| {}).await? {
            Some(task) => task,
            None => self.client.get_task(&name).await?,
        };

        let report = TaskReport::fetch(&self.client, task).await?;
        Ok(truncate(report.value.text(), max_bytes) + &source::warning(&report).unwrap_or_default())
    }

    /// Get all that a task has changed in its repository, as a patch.
    #[tool(annotations(read_only_hint = true))]
    async fn task_diff(&self, Parameters(input): Parameters<OnTask>) -> Reply {
        let patch = self.client.task(&input.name).diff().await?;
        let text = match String::from_utf8_lossy(&patch.value.bytes) {
            text if text.is_empty() => "[the diff is empty]".into(),
            text => truncate(text.into(), input.max_bytes),
        };
        Ok(text + &source::warning(&patch).unwrap_or_default())
    }

    /// Run a task again, which updates the same branch and pull request. It answers at once.
    #[tool(annotations(destructive_hint = true, open_world_hint = true))]
    async fn retry_task(&self, Parameters(input): Parameters<RetryTask>) -> Reply {
        self.client
            .retry_task(
                &input.name,
                Retry { prompt: input.prompt, fresh: input.fresh.unwrap_or(false), cost: input.budget },
            )
            .await?;
        Ok(format!("[task {} will run again]", input.name))
    }

    /// Ask for a task to be ended. One whose push has begun is finished all the same; wait_task gives the verdict.
    #[tool(annotations(destructive_hint = true))]
    async fn cancel_task(&self, Parameters(input): Parameters<OnTask>) -> Reply {
        let task = self.client.cancel_task(&input.name).await?;
        if task.is_finished() {
            return Ok(format!("[it has ended already: {}]", task_report::verdict(&task)));
        }
        Ok(format!("[task {} is being cancelled]", input.name))
    }
}
