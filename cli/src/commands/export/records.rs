//! Copies one record into a file. No more than a piece of output, a page of history or a patch is in memory at once.

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use kube::Resource;
use ptyard_client::{Client, Conversation, Patch, Shell, Sourced, Task};
use ptyard_protocol::attach::{CastQuery, LogQuery};
use ptyard_protocol::checkpoint::CheckpointList;
use ptyard_protocol::limits;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::folder::Draft;
use super::index::Saved;
use super::refusals::excuse;
use crate::output::{compact_json, sanitize};
use crate::transcript::Transcript;

/// Where one file's content comes from.
pub enum Record<'a> {
    Json(Value),
    SetupLog { client: &'a Client, workspace: &'a str },
    AgentLog { client: &'a Client, workspace: &'a str },
    ArchivedSetupLog { client: &'a Client, workspace: &'a str },
    ArchivedAgentLog { client: &'a Client, workspace: &'a str },
    Text(Session<'a>),
    Raw(Session<'a>),
    Screen(Session<'a>),
    Recording(Session<'a>),
    Status(&'a Conversation),
    Entries(&'a Conversation),
    Transcript(&'a Conversation),
    Checkpoints(&'a Sourced<CheckpointList>),
    Diff { conversation: &'a Conversation, turn: Option<u32> },
    TaskSummary(&'a Task),
    VerifyLog(&'a Task),
    TaskDiff(&'a Task),
}

#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub shell: &'a Shell,
    pub id: &'a str,
}

impl Record<'_> {
    /// An object without its spec, which can hold secrets in `env`, in a command or in a URL. Annotations go too, since
    /// `kubectl apply` keeps a copy of the spec in one.
    pub fn status_of(object: &(impl Resource + Serialize)) -> Self {
        let whole = json!(object);
        let metadata = object.meta();

        Self::Json(json!({
            "apiVersion": whole["apiVersion"],
            "kind": whole["kind"],
            "metadata": {
                "name": metadata.name,
                "namespace": metadata.namespace,
                "uid": metadata.uid,
                "creationTimestamp": metadata.creation_timestamp,
                "labels": metadata.labels.clone().unwrap_or_default(),
            },
            "status": whole["status"],
        }))
    }

    pub async fn copy_to(&self, file: &mut Draft) -> Result<Saved> {
        match self {
            Self::Json(value) => write_text(file, Sourced::<()>::default().with(pretty(value.clone()))),
            Self::SetupLog { client, workspace } => write_text(file, client.setup_log_sourced(workspace).await?),
            Self::AgentLog { client, workspace } => write_text(file, client.agent(workspace).log_sourced().await?),
            Self::ArchivedSetupLog { client, workspace } => {
                write_text(file, client.archived_setup_log(workspace).await?)
            }
            Self::ArchivedAgentLog { client, workspace } => {
                write_text(file, client.agent(workspace).archived().log_sourced().await?)
            }
            Self::Text(session) => copy_output(file, *session, LogQuery::default()).await,
            Self::Raw(session) => copy_output(file, *session, LogQuery { raw: true, ..LogQuery::default() }).await,
            Self::Screen(Session { shell, id }) => {
                let screen = shell.screen_sourced(Some(id)).await?;
                write_text(file, screen.map(|screen| sanitize(&screen.text)))
            }
            Self::Recording(Session { shell, id }) => {
                let mut recording = shell.cast_sourced(&CastQuery { session_id: Some(id.to_string()) }).await?;
                copy_stream(file, &mut recording.value).await?;
                Ok(recording.with(Vec::new()))
            }
            Self::Status(conversation) => {
                let state = conversation.status_sourced().await?;
                write_text(file, state.map(|state| pretty(json!(state))))
            }
            Self::Entries(conversation) => copy_history(file, conversation, None).await,
            Self::Transcript(conversation) => copy_history(file, conversation, Some(Transcript::default())).await,
            Self::Checkpoints(list) => write_text(file, list.with(pretty(json!(list.value)))),
            Self::Diff { conversation, turn } => {
                write_patch(file, conversation.diff_sourced(*turn).await.map_err(excuse)?)
            }
            Self::TaskSummary(task) => {
                let summary = task.summary().await.map_err(excuse)?;
                write_text(file, summary.map(|summary| pretty(json!(summary))))
            }
            Self::VerifyLog(task) => write_text(file, task.verify_log().await.map_err(excuse)?),
            Self::TaskDiff(task) => write_patch(file, task.diff().await.map_err(excuse)?),
        }
    }
}

pub fn pretty(mut value: Value) -> String {
    value.sort_all_objects();
    format!("{value:#}\n")
}

fn write_text(file: &mut Draft, text: Sourced<String>) -> Result<Saved> {
    file.write(&text.value)?;
    Ok(text.with(Vec::new()))
}

fn write_patch(file: &mut Draft, patch: Sourced<Patch>) -> Result<Saved> {
    file.write(&patch.value.bytes)?;
    Ok(patch.with(Vec::new()))
}

async fn copy_output(file: &mut Draft, session: Session<'_>, query: LogQuery) -> Result<Saved> {
    let mut log = session.shell.log_sourced(&LogQuery { session_id: Some(session.id.into()), ..query }).await?;
    copy_stream(file, &mut log.value.body).await?;

    let mut lacks = Vec::new();
    if log.value.start > 0 {
        lacks.push(format!("{} earlier bytes are no longer kept", log.value.start));
    }
    if log.incomplete {
        lacks.push("later output may be missing".into());
    }
    Ok(log.with(lacks))
}

async fn copy_stream(file: &mut Draft, pieces: &mut BoxStream<'static, ptyard_client::Result<Bytes>>) -> Result<()> {
    while let Some(piece) = timeout(limits::PING_TIMEOUT, pieces.try_next()).await.context("the answer stalled")?? {
        file.write(piece)?;
    }
    Ok(())
}

/// As a transcript if one is given, and otherwise as one line of JSON for each entry.
async fn copy_history(
    file: &mut Draft,
    conversation: &Conversation,
    mut transcript: Option<Transcript>,
) -> Result<Saved> {
    let mut saved = Saved::default();
    let mut last_seq = 0_u64;
    let mut missing = 0_u64;
    let mut marks_gap = false;

    let mut pages = conversation.pages(0);
    while let Some(page) = pages.try_next().await? {
        for entry in &page.value {
            missing = missing.saturating_add(entry.seq.saturating_sub(last_seq).saturating_sub(1));
            last_seq = entry.seq;
            marks_gap |= entry.event.marks_gap();

            match &mut transcript {
                Some(transcript) => file.write(transcript.render(&entry.event))?,
                None => file.write(compact_json(json!(entry)) + "\n")?,
            }
        }
        saved.archived = page.archived;
    }

    if let Some(transcript) = &mut transcript {
        file.write(transcript.finish())?;
    }
    if missing > 0 {
        saved.value.push(format!("{missing} entries are no longer kept"));
    } else if marks_gap {
        saved.value.push("a notice in it says that entries are missing".into());
    }
    Ok(saved)
}

#[cfg(test)]
mod tests {
    use ptyard_api::Shell;

    use super::*;

    #[test]
    fn an_objects_file_has_its_status_and_nothing_of_its_spec() {
        let shell = json!({
            "metadata": {"name": "demo", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}},
            "spec": {"workspace": "demo", "command": ["login", "hunter2"], "env": [{"name": "KEY", "value": "hunter2"}]},
            "status": {"exitCode": 3},
        });
        let shell: Shell = serde_json::from_value(shell).unwrap();

        let Record::Json(written) = Record::status_of(&shell) else { panic!("it is JSON") };
        assert_eq!(written["kind"], "Shell");
        assert_eq!(written["status"]["exitCode"], 3);
        assert!(!written.to_string().contains("hunter2"), "{written}");
    }
}
