//! Tasks as text, for `ptyard task` and for the MCP tools.

use kube::ResourceExt;
use ptyard_api::{AgentTask, condition};
use ptyard_client::{Client, Error, Sourced};
use ptyard_protocol::task::{Attempt, AttemptState, Summary};
use serde::{Deserialize, Serialize};

use crate::{duration, table};

/// How much is shown of the prompt and of the script.
const SPEC_BYTES: usize = 1000;

/// A task with its records.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskReport {
    pub task: AgentTask,
    #[serde(flatten)]
    summary: Summary,
    verify_log: String,
}

impl TaskReport {
    pub async fn fetch(client: &Client, task: AgentTask) -> Result<Sourced<Self>, Error> {
        let records = client.task(&task.name_any()).with_uid(task.uid());
        let status = task.status.clone().unwrap_or_default();
        let mut report = Self::bare(task);
        let has_begun = status.attempts > Some(0);
        if !has_begun && status.run <= Some(1) {
            return Ok(Sourced::<()>::default().with(report));
        }

        let summary = match records.summary().await {
            Ok(summary) => summary,
            // The order for the first attempt is on its way, or a retry has a new workspace.
            Err(error) if error.code() == Some(404) && !(has_begun && report.task.is_finished()) => {
                return Ok(Sourced::<()>::default().with(report));
            }
            Err(error) => return Err(error),
        };
        report.verify_log = records.verify_log().await?.value;
        Ok(summary.map(|summary| Self { summary, ..report }))
    }

    /// With what status has, and no records.
    pub fn bare(task: AgentTask) -> Self {
        Self { task, summary: Summary::default(), verify_log: String::new() }
    }

    /// What the agent said last.
    pub fn message(&self) -> Option<&str> {
        self.summary.attempts.last()?.message.as_deref()
    }

    pub fn text(&self) -> String {
        let mut text = format!("{}\n{}", verdict(&self.task), facts(&self.task));
        text += &format!("\nPrompt:\n{}", indented(&start_of(&self.task.spec.prompt)));
        if let Some(script) = &self.task.spec.verify {
            text += &format!("\nVerify:\n{}", indented(&start_of(script)));
        }
        if !self.summary.attempts.is_empty() {
            text += &format!("\n{}", attempts(&self.summary.attempts));
        }
        if let Some(message) = self.message() {
            text += &format!("\nThe agent's summary:\n{}", indented(message));
        }
        if !self.verify_log.is_empty() {
            text += &format!("\nWhat verify printed:\n{}", indented(&self.verify_log));
        }
        text
    }
}

/// Such as `fix: Failed (VerifyFailed): verify exited with code 2`.
pub fn verdict(task: &AgentTask) -> String {
    let status = task.status.clone().unwrap_or_default();
    let phase = task.phase().to_string();
    let reason = status.reason.filter(|reason| *reason != phase).map(|reason| format!(" ({reason})"));
    let retry = if task.phase().is_final() && !task.is_finished() { "; a retry is on its way" } else { "" };

    let message = condition::summary(&status.conditions);
    format!("{}: {phase}{}: {message}{retry}", task.name_any(), reason.unwrap_or_default())
}

/// One line for each that is known.
pub fn facts(task: &AgentTask) -> String {
    let status = task.status.clone().unwrap_or_default();
    let usage = status.usage.map(|usage| match usage.cost {
        Some(cost) => format!("{} tokens, cost {cost}", usage.total_tokens),
        None => format!("{} tokens", usage.total_tokens),
    });
    let facts = [
        ("changes:", status.changes.map(|changes| changes.summary)),
        ("usage:", usage),
        ("branch:", status.branch),
        ("commit:", status.commit),
        ("pull request:", status.pull_request),
    ];

    let known = facts.iter().filter_map(|(name, value)| Some(format!("  {name:14}{}\n", value.as_ref()?)));
    known.collect()
}

pub fn list(tasks: &[AgentTask], with_namespace: bool) -> String {
    let header = ["NAMESPACE", "NAME", "PHASE", "REASON", "ATTEMPTS", "CHANGES", "COST", "BRANCH", "AGE"];
    let mut rows = vec![header.map(String::from)];
    for task in tasks {
        let status = task.status.clone().unwrap_or_default();
        rows.push([
            task.namespace().unwrap_or_default(),
            task.name_any(),
            task.phase().to_string(),
            status.reason.unwrap_or_default(),
            status.attempts.unwrap_or(0).to_string(),
            status.changes.map(|changes| changes.summary).unwrap_or_default(),
            status.usage.and_then(|usage| usage.cost).unwrap_or_default(),
            status.branch.unwrap_or_default(),
            task.creation_timestamp().map(|at| duration::since(at.0.as_millisecond())).unwrap_or_default(),
        ]);
    }

    let skipped = usize::from(!with_namespace);
    table::text(rows.iter().map(|row| &row[skipped..]))
}

fn attempts(attempts: &[Attempt]) -> String {
    let mut rows = vec![["RUN", "ATTEMPT", "TOOK", "CHANGES", "RESULT"].map(String::from)];
    for attempt in attempts {
        let took = attempt.finished_ms.map(|end| duration::short(end.saturating_sub(attempt.started_ms).max(0) as u64));
        rows.push([
            attempt.run.to_string(),
            attempt.number.to_string(),
            took.unwrap_or_default(),
            attempt.changes.map(|changes| changes.to_string()).unwrap_or_default(),
            result(attempt),
        ]);
    }
    table::text(rows.iter().map(|row| &row[..]))
}

fn result(attempt: &Attempt) -> String {
    let result = match (attempt.state, attempt.verify_exit_code) {
        (AttemptState::Working, _) => "the agent is at work".into(),
        (AttemptState::Verifying, _) => "verify is running".into(),
        (AttemptState::Verified, _) => "verify passed".into(),
        (AttemptState::Unverified, _) => "ended, with no verify".into(),
        (AttemptState::VerifyFailed, Some(code @ 1..)) => format!("verify exited with code {code}"),
        (AttemptState::VerifyFailed, _) => "verify kept changing files".into(),
        (AttemptState::TurnFailed, _) => {
            format!("the turn ended with {}", attempt.stop_reason.as_deref().unwrap_or("?"))
        }
        (AttemptState::Stopped, _) => "stopped".into(),
        (AttemptState::Lost, _) => "lost with the pod".into(),
        (AttemptState::Failed, _) => "failed".into(),
    };
    match &attempt.error {
        Some(error) => format!("{result}: {error}"),
        None => result,
    }
}

/// The spec has the rest.
fn start_of(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(SPEC_BYTES)) {
        (whole, "") => whole.into(),
        (start, _) => format!("{start}…"),
    }
}

/// So that nothing in it passes for a line of ptyard's own.
fn indented(text: &str) -> String {
    text.trim_end().lines().map(|line| format!("  {line}\n")).collect()
}
