//! The collector's calls to the archive about one workspace, as [`messages`](crate::messages) lists them.

use axum::body::Body;
use bytes::Bytes;
use http::Method;
use ptyard_cluster::archive::wire::workspace_path;
use ptyard_cluster::archive::{Archive, Error, WorkspaceKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::format::{Blob, CheckpointIndex, CheckpointUpdate, Cursor, LogKind, StoredSession, TaskIndex, TaskUpdate};
use crate::messages::{Append, Marks, Registration, Runs};

/// The UIDs and session ids that it is given have been checked as segments.
pub struct Sink<'a> {
    archive: &'a Archive,
    path: String,
}

impl<'a> Sink<'a> {
    pub fn new(archive: &'a Archive, workspace: &WorkspaceKey) -> Result<Self, Error> {
        Ok(Self { archive, path: workspace_path(workspace)? })
    }

    pub async fn register(&self, registration: &Registration) -> Result<Marks, Error> {
        self.call(Method::PUT, "", json(registration)?).await
    }

    pub async fn mark(&self, marks: &Marks) -> Result<(), Error> {
        self.call(Method::PUT, "/marks", json(marks)?).await
    }

    pub async fn merge_log(&self, kind: LogKind, text: Bytes) -> Result<(), Error> {
        self.call(Method::PUT, &format!("/logs/{}", kind.name()), text).await
    }

    pub async fn sealed_sessions(&self, uid: &str) -> Result<Vec<String>, Error> {
        self.call(Method::GET, &format!("/shells/{uid}"), Body::empty()).await
    }

    pub async fn put_runs(&self, uid: &str, runs: &Runs) -> Result<(), Error> {
        self.call(Method::POST, &format!("/shells/{uid}/runs"), json(runs)?).await
    }

    pub async fn put_blob(&self, uid: &str, session_id: &str, content: Bytes) -> Result<Blob, Error> {
        self.call(Method::POST, &format!("/shells/{uid}/sessions/{session_id}/blobs"), content).await
    }

    pub async fn put_session(&self, uid: &str, session: &StoredSession) -> Result<(), Error> {
        self.call(Method::POST, &format!("/shells/{uid}/sessions"), json(session)?).await
    }

    pub async fn cursor(&self, uid: &str) -> Result<Cursor, Error> {
        self.call(Method::GET, &format!("/agentsessions/{uid}"), Body::empty()).await
    }

    pub async fn append(&self, uid: &str, append: &Append, mut entries: Vec<u8>) -> Result<(), Error> {
        let mut first_line = json(append)?;
        first_line.push(b'\n');
        entries.splice(..0, first_line);

        self.call(Method::POST, &format!("/agentsessions/{uid}"), entries).await
    }

    pub async fn checkpoints(&self, uid: &str) -> Result<Option<CheckpointIndex>, Error> {
        self.call(Method::GET, &format!("/agentsessions/{uid}/checkpoints"), Body::empty()).await
    }

    pub async fn update_checkpoints(&self, uid: &str, update: &CheckpointUpdate, patch: &[u8]) -> Result<(), Error> {
        self.call(Method::POST, &format!("/agentsessions/{uid}/checkpoints"), line_before(update, patch)?).await
    }

    pub async fn task(&self) -> Result<TaskIndex, Error> {
        self.call(Method::GET, "/task", Body::empty()).await
    }

    pub async fn update_task(&self, update: &TaskUpdate, content: &[u8]) -> Result<(), Error> {
        self.call(Method::POST, "/task", line_before(update, content)?).await
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, tail: &str, body: impl Into<Body>) -> Result<T, Error> {
        self.archive.call(method, &format!("{}{tail}", self.path), body.into()).await
    }
}

fn json(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(value).map_err(|error| Error::Refused(error.to_string()))
}

fn line_before(value: &impl Serialize, content: &[u8]) -> Result<Vec<u8>, Error> {
    Ok([&json(value)?[..], b"\n", content].concat())
}
