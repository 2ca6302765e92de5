//! Pulls the records of the task that owns a workspace.
//!
//! The summary is read first and last, and stored if both agree. So the archive never shows an attempt without its
//! log and its diff.

use ptyard_protocol::task::{DIFF_BYTES, SUMMARY_BYTES, VERIFY_LOG_BYTES};

use super::error::CollectError;
use super::fetched::Fetched;
use super::pull::Pull;
use super::source::Resource;
use crate::format::{TaskIndex, TaskPart, TaskRecord, TaskUpdate};

pub async fn pull(pull: &Pull<'_>) -> Result<(), CollectError> {
    let first = fetch(pull, TaskPart::Summary).await?;
    // The sidecar has not been given the task yet, or has a new volume.
    if first.is_not_found() {
        return Ok(());
    }
    // Only one answer may be held at a time.
    let announced = first.content.clone();
    drop(first);

    let index = pull.sink.task().await?;
    for part in [TaskPart::Verify, TaskPart::Diff] {
        store(pull, &index, part, fetch(pull, part).await?).await?;
    }

    let summary = fetch(pull, TaskPart::Summary).await?;
    if summary.content != announced {
        return Err(CollectError::Unfinished("a task's records changed while they were read".into()));
    }
    store(pull, &index, TaskPart::Summary, summary).await
}

async fn fetch<'a>(pull: &Pull<'a>, part: TaskPart) -> Result<Fetched<'a>, CollectError> {
    let uid = &pull.inventory.workspace.uid;
    let resource = match part {
        TaskPart::Summary => Resource::route("a task's summary", part.operation(), uid, SUMMARY_BYTES),
        TaskPart::Verify => Resource::route("a task's verify log", part.operation(), uid, VERIFY_LOG_BYTES),
        TaskPart::Diff => Resource::route("a task's diff", part.operation(), uid, DIFF_BYTES),
    };
    Fetched::get(&pull.source, resource).await
}

async fn store(pull: &Pull<'_>, index: &TaskIndex, part: TaskPart, fetched: Fetched<'_>) -> Result<(), CollectError> {
    let record = TaskRecord { content: fetched.content.clone(), notices: fetched.notices() };
    if index.records.get(&part) != Some(&record) {
        pull.sink.update_task(&TaskUpdate { part, record }, &fetched.bytes).await?;
    }
    Ok(())
}
