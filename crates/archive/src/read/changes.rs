//! A conversation's checkpoints and diffs, and the records of a task.

use futures::stream;
use ptyard_protocol::checkpoint::{DiffQuery, PATCH_TYPE};
use ptyard_protocol::routes::Kind;
use ptyard_protocol::warning;

use super::blob_reader::BlobReader;
use super::call::Call;
use super::reply::{JSON, NoAnswer, Reply, TEXT, json, streamed};
use crate::format::{CheckpointIndex, Content, ContentFolder, ContentIndex, TaskIndex, TaskPart};

pub async fn checkpoints(call: &Call) -> Reply {
    let index: CheckpointIndex = index(call, &checkpoint_folder(call)?).await?;
    json(&index.list())
}

pub async fn diff(call: &Call) -> Reply {
    let DiffQuery { turn } = call.query()?;
    let folder = checkpoint_folder(call)?;
    let index: CheckpointIndex = index(call, &folder).await?;

    let list = index.list();
    let notices = list.diff(turn)?.notices;
    let patch = index.patch(turn).ok_or(NoAnswer::NotArchived)?;
    answer(call, &folder, patch, PATCH_TYPE, notices).await
}

pub async fn task(call: &Call, part: TaskPart) -> Reply {
    let folder = call.workspace.task();
    let index: TaskIndex = index(call, &folder).await?;
    let record = index.records.get(&part).ok_or(NoAnswer::NotArchived)?;

    let content_type = match part {
        TaskPart::Summary => JSON,
        TaskPart::Verify => TEXT,
        TaskPart::Diff => PATCH_TYPE,
    };
    answer(call, &folder, &record.content, content_type, &record.notices).await
}

fn checkpoint_folder(call: &Call) -> Result<ContentFolder, NoAnswer> {
    Ok(call.workspace.object(Kind::AgentSession, &call.uid)?.checkpoints())
}

async fn index<T: ContentIndex>(call: &Call, folder: &ContentFolder) -> Result<T, NoAnswer> {
    call.store.document(&folder.index()).await?.ok_or(NoAnswer::NotArchived)
}

async fn answer(
    call: &Call,
    folder: &ContentFolder,
    content: &Content,
    content_type: &'static str,
    notices: &[String],
) -> Reply {
    let blob = match content {
        Content::Kept(blob) => blob,
        Content::Refused(refusal) => return Err(refusal.clone().into()),
    };

    let reader = BlobReader::new(call.store.clone(), folder.blob(blob)?, blob.clone());
    let body = stream::try_unfold(reader, async |mut reader| Ok(reader.next().await?.map(|piece| (piece, reader))));

    let mut response = streamed(content_type, body).await?;
    for notice in notices {
        warning::append(response.headers_mut(), notice);
    }
    Ok(response)
}
