//! One function for each route of a conversation's checkpoints. The server's router calls them.

use std::sync::Arc;

use ptyard_protocol::checkpoint::{DiffQuery, PATCH_BYTES, PATCH_TYPE, TIMEOUT, Undo};
use ptyard_protocol::{ApiError, warning};
use tokio::time::Instant;

use super::checkpoints::{Checkpoints, Retry};
use super::error::Error;
use super::snapshot::within;
use super::{diff, summary};
use crate::http::{self, Reply, Request};

pub async fn list(checkpoints: Arc<Checkpoints>, uid: String, _: Request) -> Reply {
    let (_, list) = within(Instant::now() + TIMEOUT, checkpoints.read(&uid, Retry::Nothing)).await?;
    http::json(&list)
}

pub async fn diff(checkpoints: Arc<Checkpoints>, uid: String, request: Request) -> Reply {
    let DiffQuery { turn } = http::query(&request)?;
    let deadline = Instant::now() + TIMEOUT;
    let host = &checkpoints.host;

    let (record, list) = within(deadline, checkpoints.read(&uid, Retry::FailedEnd)).await?;
    let trees = summary::trees(&record, &list, turn)?;
    let described = list.diff(turn)?;

    let permit = async { checkpoints.patches.clone().acquire_owned().await.map_err(|_| Error::TimedOut) };
    let permit = within(deadline, permit).await?;
    if within(deadline, diff::is_too_large(host, &trees)).await? {
        return Err(ApiError::too_large(format!("the patch is larger than {} MiB", PATCH_BYTES >> 20)));
    }

    let mut response = http::response(PATCH_TYPE, http::stream(diff::stream(host, &trees, permit)?));
    for notice in described.notices {
        warning::append(response.headers_mut(), notice);
    }
    http::with_headers(response, [("etag", format!("\"{}\"", described.id))])
}

pub async fn undo(checkpoints: Arc<Checkpoints>, uid: String, request: Request) -> Reply {
    let undo: Undo = http::body(request).await?;
    http::check_id(undo.id.as_deref())?;
    http::json(&checkpoints.undo(uid, undo).await?)
}
