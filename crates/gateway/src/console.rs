//! Hands the web console's files to `ptyard ui`, as one JSON object. They never run as a page of the gateway's origin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;
use ptyard_protocol::ApiError;
use tokio::sync::OnceCell;

pub struct Console {
    folder: PathBuf,
    bundle: OnceCell<Bytes>,
}

impl Console {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, bundle: OnceCell::new() }
    }

    /// The files, which are read on first use.
    pub async fn bundle(&self) -> Result<Bytes, ApiError> {
        let load = async || {
            let folder = self.folder.clone();
            tokio::task::spawn_blocking(move || read_bundle(&folder)).await?
        };

        match self.bundle.get_or_try_init(load).await {
            Ok(bundle) => Ok(bundle.clone()),
            Err(error) => Err(ApiError::not_found(format!("the operator's image has no console: {error}"))),
        }
    }
}

fn read_bundle(folder: &Path) -> io::Result<Bytes> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        files.insert(name, fs::read_to_string(entry.path())?);
    }

    Ok(serde_json::to_vec(&serde_json::json!({"files": files}))?.into())
}
