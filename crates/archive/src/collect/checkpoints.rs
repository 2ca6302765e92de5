//! Pulls one conversation's checkpoints: each turn that the archive lacks, with its patch, and then the whole patch.

use ptyard_protocol::checkpoint::{PATCH_BYTES, TURNS, TurnChanges};
use ptyard_protocol::limits;
use ptyard_protocol::routes::Operation;
use ptyard_protocol::task::Changes;
use serde::Deserialize;

use super::error::CollectError;
use super::fetched::{Fetched, bounded_notices};
use super::pull::Pull;
use super::source::Resource;
use crate::format::{CheckpointUpdate, Whole};
use crate::json::AtMost;

const LIST_BYTES: usize = 2 * 1024 * 1024;
/// No conversation gets this far. The bound leaves the archive's own numbers room to be ahead.
const MAX_NUMBER: u32 = 1 << 30;

/// A `CheckpointList`, within limits.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct List {
    turns: AtMost<TurnChanges, { 2 * TURNS }>,
    changes: Option<Changes>,
    diff_id: Option<String>,
    notices: Vec<String>,
}

/// What is archived of a list.
struct Ended {
    turns: Vec<TurnChanges>,
    /// Without its patch.
    whole: Whole,
}

pub async fn pull(pull: &Pull<'_>, uid: &str) -> Result<(), CollectError> {
    let Some(Ended { turns, whole }) = read_list(pull, uid).await? else { return Ok(()) };
    let mut index = pull.sink.checkpoints(uid).await?;

    let lacking: Vec<_> = turns.iter().filter(|turn| index.as_ref().is_none_or(|it| it.wants_turn(turn))).collect();
    let mut first_failure = None;
    for turn in &lacking {
        match copy_turn(pull, uid, turn).await {
            // One patch that the sidecar cannot make must not keep the later ones out.
            Err(error @ CollectError::BadAnswer(_)) => first_failure = first_failure.or(Some(error)),
            other => other?,
        }
    }

    if !lacking.is_empty() {
        index = pull.sink.checkpoints(uid).await?;
    }
    if index.is_none_or(|index| index.wants_whole(turns.last(), &whole)) {
        copy_whole(pull, uid, turns.last().cloned(), whole).await?;
    }
    first_failure.map_or(Ok(()), Err)
}

/// `None` if the conversation has been deleted since the pull began.
async fn read_list(pull: &Pull<'_>, uid: &str) -> Result<Option<Ended>, CollectError> {
    let resource = Resource::route("a list of checkpoints", Operation::ConversationCheckpoints, uid, LIST_BYTES);
    let Some(mut download) = pull.source.get_if_kept(resource).await? else { return Ok(None) };
    let json = download.bytes().await?;
    let List { turns, changes, diff_id, notices } = download.parse(&json)?;

    let mut ended = Vec::new();
    for turn in turns.0.into_iter().filter(|turn| !turn.running) {
        if !(1..=MAX_NUMBER).contains(&turn.number) || turn.id.len() > limits::ID {
            return Err(download.malformed());
        }
        ended.push(TurnChanges { notices: bounded_notices(turn.notices), ..turn });
    }

    let whole = Whole { changes, diff_id, notices: bounded_notices(notices), patch: None };
    Ok(Some(Ended { turns: ended, whole }))
}

async fn copy_turn(pull: &Pull<'_>, uid: &str, turn: &TurnChanges) -> Result<(), CollectError> {
    let resource = patch(uid).with_query(&format!("turn={}", turn.number));
    let fetched = fetch(pull, resource, turn.diff_id.as_deref()).await?;

    let patch = fetched.as_ref().map(|fetched| fetched.content.clone());
    send(pull, uid, CheckpointUpdate::Turn { turn: turn.clone(), patch }, fetched).await
}

async fn copy_whole(pull: &Pull<'_>, uid: &str, last: Option<TurnChanges>, whole: Whole) -> Result<(), CollectError> {
    let fetched = fetch(pull, patch(uid), whole.diff_id.as_deref()).await?;

    let patch = fetched.as_ref().map(|fetched| fetched.content.clone());
    send(pull, uid, CheckpointUpdate::Whole { last, whole: Whole { patch, ..whole } }, fetched).await
}

fn patch(uid: &str) -> Resource {
    Resource::route("a diff", Operation::ConversationDiff, uid, PATCH_BYTES)
}

/// The patch with this id, if there is one.
async fn fetch<'a>(
    pull: &Pull<'a>,
    resource: Resource,
    diff_id: Option<&str>,
) -> Result<Option<Fetched<'a>>, CollectError> {
    let Some(diff_id) = diff_id else { return Ok(None) };

    let fetched = Fetched::get(&pull.source, resource).await?;
    if fetched.is_other_than(diff_id) {
        return Err(CollectError::Unfinished("a conversation's diff changed while it was read".into()));
    }
    Ok(Some(fetched))
}

async fn send(
    pull: &Pull<'_>,
    uid: &str,
    update: CheckpointUpdate,
    fetched: Option<Fetched<'_>>,
) -> Result<(), CollectError> {
    let content = fetched.as_ref().map(|fetched| &fetched.bytes[..]).unwrap_or_default();
    Ok(pull.sink.update_checkpoints(uid, &update, content).await?)
}
