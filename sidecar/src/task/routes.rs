//! One function for each route of an AgentTask. They answer from the volume, whether or not the task is at work.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;
use futures::stream;
use ptyard_protocol::ApiError;
use ptyard_protocol::checkpoint::PATCH_TYPE;
use ptyard_protocol::task::Summary;
use ptyard_records::TaskRecord;

use super::tasks::Tasks;
use crate::disk;
use crate::http::{self, Reply, Request};

const PIECE: u64 = 256 * 1024;

pub async fn summary(tasks: Arc<Tasks>, _: Request) -> Reply {
    http::json(&started(&tasks)?)
}

pub async fn verify(tasks: Arc<Tasks>, _: Request) -> Reply {
    let mut text = String::new();
    for attempt in started(&tasks)?.attempts {
        let log = tasks.records.log(&attempt).await.map_err(|error| unreadable("verify log", &error))?;
        if !log.is_empty() {
            text += &format!("[ptyard] run {}, attempt {}\n{log}", attempt.run, attempt.number);
        }
    }
    Ok(http::response(http::TEXT, http::full(text)))
}

pub async fn diff(tasks: Arc<Tasks>, _: Request) -> Reply {
    let summary = started(&tasks)?;
    if let Some(cause) = summary.no_diff {
        return Err(ApiError::conflict(format!("this task has no diff: {cause}")));
    }
    if summary.attempts.iter().all(|attempt| attempt.changes.is_none()) {
        return Err(ApiError::conflict("this task has no diff yet; one is made at the end of each attempt"));
    }

    let path = TaskRecord::diff_path(&tasks.records.folder);
    let file = disk::run(move || File::open(path)).await.map_err(|error| unreadable("diff", &error))?;
    let pieces = stream::try_unfold(file, |file| disk::run(move || next_piece(file)));
    Ok(http::response(PATCH_TYPE, http::stream(pieces)))
}

fn next_piece(file: File) -> io::Result<Option<(Bytes, File)>> {
    let mut piece = Vec::new();
    (&file).take(PIECE).read_to_end(&mut piece)?;
    Ok((!piece.is_empty()).then(|| (piece.into(), file)))
}

fn started(tasks: &Tasks) -> Result<Summary, ApiError> {
    let summary = tasks.records.read(|record| record.summary.clone());
    if summary.attempts.is_empty() {
        return Err(ApiError::not_found("this task has begun no attempt"));
    }
    Ok(summary)
}

fn unreadable(what: &str, error: &io::Error) -> ApiError {
    ApiError::internal(format!("cannot read the task's {what}: {error}"))
}
