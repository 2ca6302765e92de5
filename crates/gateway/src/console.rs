//! Hands the web console's files to `ptyard ui`, as one JSON object. They never run as a page of the gateway's origin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;
use ptyard_protocol::{ApiError, CONSOLE_ROUTE, PREFIX};
use tokio::sync::OnceCell;

use crate::reply::{self, Response};

pub struct Console {
    folder: PathBuf,
    bundle: OnceCell<Bytes>,
}

/// The route has a namespace only so that a RoleBinding can grant it at the API server's door.
pub fn is_route(path: &str) -> bool {
    let rest = path.strip_prefix(PREFIX).and_then(|rest| rest.strip_prefix("/namespaces/")?.split_once('/'));
    rest.is_some_and(|(_, route)| route == CONSOLE_ROUTE)
}

impl Console {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, bundle: OnceCell::new() }
    }

    pub async fn bundle(&self) -> Result<Response, ApiError> {
        let folder = self.folder.clone();
        let read = async || tokio::task::spawn_blocking(move || read(&folder)).await?;
        let bundle = self.bundle.get_or_try_init(read).await;
        let bundle =
            bundle.map_err(|error| ApiError::not_found(format!("the operator's image has no console: {error}")))?;
        Ok(reply::json(200, "").map(|_| reply::full(bundle.clone())))
    }
}

fn read(folder: &Path) -> io::Result<Bytes> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        files.insert(entry.file_name().to_string_lossy().into_owned(), fs::read_to_string(entry.path())?);
    }
    Ok(serde_json::to_vec(&serde_json::json!({"files": files}))?.into())
}
