//! The console's own files. They are the same for everyone, so they need no token.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ptyard_client::Client;

const INDEX: &str = "index.html";

pub enum Assets {
    /// From the operator's image, by name.
    Bundle(BTreeMap<String, String>),
    /// Read at each request, for work on the console.
    Folder(PathBuf),
}

pub struct Asset {
    pub content_type: &'static str,
    pub text: String,
}

impl Assets {
    pub async fn load(client: &Client, folder: Option<PathBuf>) -> Result<Self> {
        if let Some(folder) = folder {
            ensure!(folder.join(INDEX).is_file(), "{} has no {INDEX}", folder.display());
            return Ok(Self::Folder(folder));
        }

        let files = client.console().await.context("cannot get the console from the operator")?;
        Ok(Self::Bundle(files))
    }

    /// The file for a request's path.
    pub async fn get(&self, path: &str) -> Option<Asset> {
        let name = if path == "/" { INDEX } else { path.trim_start_matches('/') };

        let text = match self {
            Self::Bundle(files) => files.get(name)?.clone(),
            // The console has no subfolders, and without a slash no name leads out of the folder.
            Self::Folder(_) if name.contains('/') => return None,
            Self::Folder(folder) => tokio::fs::read_to_string(folder.join(name)).await.ok()?,
        };
        Some(Asset { content_type: content_type(name), text })
    }
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    }
}
