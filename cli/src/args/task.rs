//! The arguments of the commands for tasks.

use clap::{Args, Subcommand};
use ptyard_api::parse_duration;
use ptyard_client::Target;
use ptyard_protocol::broker::Money;

#[derive(Subcommand)]
pub enum TaskCommand {
    /// Give an agent a task in a workspace of its own, follow it, and exit by its verdict
    ///
    /// It exits with 0 if the task succeeded, 1 if it failed, 124 if it timed out and 130 if it was cancelled. A task
    /// that is stalled gives 125, and goes on once the cause is mended. Ctrl-C leaves the task running.
    Run(Box<TaskRunArgs>),
    /// List tasks with their verdicts
    Ls {
        /// Show every namespace
        #[arg(short = 'A', long)]
        all_namespaces: bool,
    },
    /// Show a task's verdict, its attempts, the agent's summary and what verify printed
    Show(TaskName),
    /// Print all that a task has changed, as a patch
    Diff(TaskName),
    /// Follow a task, and exit by its verdict
    Wait(TaskName),
    /// End a task, unless its push has begun
    Cancel(TaskName),
    /// Run a task again, and update the same branch and pull request
    Retry(TaskRetryArgs),
    /// Delete a task with its workspace, files and records; its branch and pull request stay
    Delete(TaskName),
}

#[derive(Args)]
pub struct TaskName {
    #[arg(value_parser = parse_name)]
    pub name: String,
}

#[derive(Args)]
pub struct TaskRunArgs {
    #[arg(value_parser = parse_name)]
    pub name: String,
    /// Several words are joined with spaces, and - reads the text from stdin
    #[arg(required = true)]
    pub prompt: Vec<String>,
    /// The WorkspaceTemplate that gives its sources, agent and broker
    #[arg(long)]
    pub template: Option<String>,
    /// Where it works, relative to /workspace [default: the template's only source]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,
    /// A script for `sh -e` to run after each attempt; if it fails, its output goes back to the agent
    #[arg(long, value_name = "CMD")]
    pub verify: Option<String>,
    /// [default: 3]
    #[arg(long, value_name = "N")]
    pub max_attempts: Option<u32>,
    /// Push the result to this branch once it has passed
    #[arg(long)]
    pub branch: Option<String>,
    /// The commit's subject and the pull request's title [default: Task NAME]
    #[arg(long, requires = "branch")]
    pub title: Option<String>,
    /// Open a pull request for the branch
    #[arg(long, requires = "branch")]
    pub pull_request: bool,
    /// The pull request's base [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH", requires = "pull_request")]
    pub base: Option<String>,
    /// The most that it may spend on models, such as 2.50
    #[arg(long, value_name = "COST", value_parser = parse_cost)]
    pub budget: Option<String>,
    /// Fail the task after this long, not counting the queue [default: 4h]
    #[arg(long, value_parser = check_duration)]
    pub timeout: Option<String>,
    /// A higher one leaves the queue first [default: 0]
    #[arg(long, allow_negative_numbers = true)]
    pub priority: Option<i32>,
    /// Only create it
    #[arg(long)]
    pub no_wait: bool,
}

#[derive(Args)]
pub struct TaskRetryArgs {
    #[arg(value_parser = parse_name)]
    pub name: String,
    /// Replace its prompt, as with a review's comments; - reads the text from stdin
    #[arg(long, allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// Start from the sources again, and delete its workspace, conversation and records
    #[arg(long)]
    pub fresh: bool,
    /// A new limit for what all its runs together may spend
    #[arg(long, value_name = "COST", value_parser = parse_cost)]
    pub budget: Option<String>,
    /// Only ask for it
    #[arg(long)]
    pub no_wait: bool,
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    match text.parse::<Target>() {
        Ok(target) if !target.is_nested() => Ok(target.name),
        _ => Err("a task's name is lower-case letters, digits and '-'"),
    }
}

fn parse_cost(text: &str) -> Result<String, &'static str> {
    let cost: Money = text.parse().map_err(|_| "a cost is a plain number, such as 5 or 2.50")?;
    Ok(cost.to_string())
}

/// The spec takes it as it was typed.
fn check_duration(text: &str) -> Result<String, String> {
    parse_duration(text).map(|_| text.into())
}
