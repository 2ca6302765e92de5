//! `task` and its subcommands.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::Api;
use kube::api::{DeleteParams, ListParams};
use ptyard_api::{
    AgentTask, AgentTaskPhase, AgentTaskSpec, Budget, Deliver, FIRST_PROMPT, PullRequest, Reason, annotation, condition,
};
use ptyard_client::{Client, Error, Retry};

use super::checkpoints::show_patch;
use crate::args::{TaskCommand, TaskRetryArgs, TaskRunArgs};
use crate::exit::Exit;
use crate::input::text_argument;
use crate::output::{self, Format, note, sanitize};
use crate::source;
use crate::task_report::{self, TaskReport};

/// A task has its own timeout, and nothing limits its time in the queue.
const FOLLOW: Duration = Duration::from_secs(365 * 24 * 3600);
const CANCEL_WAIT: Duration = Duration::from_secs(120);

pub async fn run(client: &Client, format: Format, command: TaskCommand) -> Result<Exit> {
    match command {
        TaskCommand::Run(args) => create(client, format, *args).await,
        TaskCommand::Ls { all_namespaces } => list(client, format, all_namespaces).await,
        TaskCommand::Show(task) => show(client, format, &task.name).await,
        TaskCommand::Diff(task) => show_patch(format, client.task(&task.name).diff().await?),
        TaskCommand::Wait(task) => follow(client, format, &task.name).await,
        TaskCommand::Cancel(task) => cancel(client, format, &task.name).await,
        TaskCommand::Retry(args) => retry(client, format, args).await,
        TaskCommand::Delete(task) => delete(client, format, &task.name).await,
    }
}

async fn create(client: &Client, format: Format, args: TaskRunArgs) -> Result<Exit> {
    let name = &args.name;
    let pull_request = args.pull_request.then_some(PullRequest { base: args.base });
    let spec = AgentTaskSpec {
        template: args.template,
        prompt: prompt(&args.prompt)?,
        working_dir: args.cwd,
        verify: args.verify,
        max_attempts: args.max_attempts,
        budget: args.budget.map(|cost| Budget { cost: Some(cost), tokens: None }),
        timeout: args.timeout,
        priority: args.priority,
        deliver: args.branch.map(|branch| Deliver { branch, title: args.title, pull_request }),
        cancel: None,
    };

    let task = client.create_task(name, spec).await?;
    if args.no_wait {
        return format.confirm(&task, format!("task {name} is created; `ptyard task wait {name}` follows it"));
    }
    follow(client, format, name).await
}

fn prompt(words: &[String]) -> Result<String> {
    let text = text_argument(words)?;
    ensure!(!text.trim().is_empty(), "the prompt is empty");
    Ok(text)
}

async fn retry(client: &Client, format: Format, args: TaskRetryArgs) -> Result<Exit> {
    let name = &args.name;
    let prompt = args.prompt.map(|text| prompt(&[text])).transpose()?;

    let task = client.retry_task(name, Retry { prompt, fresh: args.fresh, cost: args.budget }).await?;
    if args.fresh && annotation(&task, FIRST_PROMPT).is_some() {
        note(format!(
            "warning: the new conversation gets only the last retry's prompt, and not the first, which the annotation \
             {FIRST_PROMPT} has; --prompt gives it the whole task"
        ));
    }
    if task.phase().takes_slot() {
        note(format!("[task {name} is running, and the retry follows that run]"));
    }
    if args.no_wait {
        return format.confirm(&task, format!("task {name} will run again; `ptyard task wait {name}` follows it"));
    }
    follow(client, format, name).await
}

/// The agent's summary goes to stdout, and the rest to stderr.
async fn follow(client: &Client, format: Format, name: &str) -> Result<Exit> {
    let mut last_line = String::new();
    let progress = |task: &AgentTask| {
        let Some(status) = task.status.as_ref().filter(|status| !status.conditions.is_empty()) else { return };
        let line = format!("[{}]", condition::summary(&status.conditions));
        if line != last_line {
            note(&line);
            last_line = line;
        }
    };
    let task = client.task_finished(name, FOLLOW, progress).await?.context("gave up waiting")?;
    let exit = exit_code(&task);

    // The verdict stands without the records.
    let report = match TaskReport::fetch(client, task.clone()).await {
        Ok(report) => report.value,
        Err(error) => {
            note(format!("[cannot read the task's records: {error}]"));
            TaskReport::bare(task)
        }
    };
    if format == Format::Json {
        output::print_json(&report)?;
        return Ok(exit);
    }

    if let Some(message) = report.message() {
        output::print(sanitize(message.trim_end()) + "\n")?;
    }
    note(format!("{}\n{}", task_report::verdict(&report.task), task_report::facts(&report.task)).trim_end());
    if exit != Exit::SUCCESS {
        note(format!("`ptyard task show {name}` has its attempts and what verify printed"));
    }
    Ok(exit)
}

fn exit_code(task: &AgentTask) -> Exit {
    let reason = task.status.as_ref().and_then(|status| condition::reason(&status.conditions));
    match task.phase() {
        AgentTaskPhase::Succeeded => Exit::SUCCESS,
        AgentTaskPhase::Cancelled => Exit::CANCELLED,
        _ if reason == Some(Reason::TimedOut) => Exit::TIMED_OUT,
        _ => Exit::FAILURE,
    }
}

async fn list(client: &Client, format: Format, all_namespaces: bool) -> Result<Exit> {
    let api: Api<AgentTask> = if all_namespaces { Api::all(client.kube()?) } else { client.api()? };
    let tasks = api.list(&ListParams::default()).await.map_err(Error::from)?.items;

    if tasks.is_empty() {
        return format.confirm(&tasks, "there are no tasks here; `ptyard task run NAME PROMPT` makes one");
    }
    format.show(&tasks, &task_report::list(&tasks, all_namespaces))
}

async fn show(client: &Client, format: Format, name: &str) -> Result<Exit> {
    let task = client.get_task(name).await?;
    match TaskReport::fetch(client, task.clone()).await {
        Ok(report) => {
            let text = report.value.text();
            source::show(format, report, &text)
        }
        Err(error) => {
            if format == Format::Text {
                output::print(sanitize(&TaskReport::bare(task).text()))?;
            }
            Err(anyhow::Error::from(error).context("cannot read the task's records"))
        }
    }
}

async fn cancel(client: &Client, format: Format, name: &str) -> Result<Exit> {
    client.cancel_task(name).await?;
    let task = client.task_finished(name, CANCEL_WAIT, |_| {}).await?;
    let task = task.with_context(|| format!("task {name} is to be cancelled, but has not ended yet"))?;

    let verdict = task_report::verdict(&task);
    ensure!(task.phase() == AgentTaskPhase::Cancelled, "it was too late to cancel {verdict}");
    format.confirm(&task, verdict)
}

async fn delete(client: &Client, format: Format, name: &str) -> Result<Exit> {
    let task = client.get_task(name).await?;
    client.api::<AgentTask>()?.delete(name, &DeleteParams::background()).await.map_err(Error::from)?;
    format.confirm(&task, format!("task {name} is deleted, with its workspace"))
}
