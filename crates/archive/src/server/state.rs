//! What all calls share, and the bound on the bodies that they hold.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use ptyard_cluster::archive::Error;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::format::WorkspaceFolder;
use crate::messages::BODY_BYTES;
use crate::metrics::Metrics;
use crate::read::Admission;
use crate::settings::{Settings, StartError};
use crate::shared::Shared;
use crate::store::Store;
use crate::write::Workspace;

/// The bytes of all writes under way.
const WRITE_BYTES: usize = 32 * 1024 * 1024;
/// What a write counts as besides its body, for the records that it reads.
const WRITE_OVERHEAD: usize = 1024 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct State {
    pub store: Store,
    pub metrics: Metrics,
    pub reads: Admission,
    workspace_limit: u64,
    workspaces: Shared<WorkspaceFolder, Workspace>,
    write_bytes: Arc<Semaphore>,
}

/// The body of a write, which counts against the bound until this is dropped.
pub struct Upload {
    pub bytes: Bytes,
    _permit: OwnedSemaphorePermit,
}

impl State {
    pub fn new(settings: &Settings, metrics: Metrics) -> Result<Self, StartError> {
        Ok(Self {
            store: Store::open(settings, metrics.clone())?,
            metrics,
            reads: Admission::default(),
            workspace_limit: settings.workspace_limit,
            workspaces: Shared::default(),
            write_bytes: Arc::new(Semaphore::new(WRITE_BYTES)),
        })
    }

    pub fn workspace(&self, folder: WorkspaceFolder) -> Arc<Workspace> {
        self.workspaces.get(folder.clone(), || Workspace::new(self.store.clone(), folder, self.workspace_limit))
    }

    /// Reads a body once there is room for it.
    pub async fn upload(&self, body: Body) -> Result<Upload, Error> {
        let length = length(&body, BODY_BYTES)?;

        let permit = self.write_bytes.clone().acquire_many_owned((length + WRITE_OVERHEAD) as u32).await;
        let permit = permit.map_err(|error| Error::Unavailable(error.to_string()))?;
        Ok(Upload { bytes: read_body(body, BODY_BYTES).await?, _permit: permit })
    }
}

pub async fn read_body(mut body: Body, limit: usize) -> Result<Bytes, Error> {
    let mut bytes = Vec::with_capacity(length(&body, limit)?);

    let read = async {
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
        }
        Ok::<_, axum::Error>(())
    };
    match timeout(BODY_TIMEOUT, read).await {
        Ok(Ok(())) => Ok(bytes.into()),
        _ => Err(Error::Unavailable("the body of the call did not arrive".into())),
    }
}

fn length(body: &Body, limit: usize) -> Result<usize, Error> {
    match body.size_hint().exact() {
        Some(length) if length <= limit as u64 => Ok(length as usize),
        _ => Err(Error::Refused(format!("a body must state its length, which is at most {limit} bytes"))),
    }
}
