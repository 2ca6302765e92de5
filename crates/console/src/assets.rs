//! The console's own files. They are the same for everyone, so they need no guard.

use std::collections::BTreeMap;
use std::path::PathBuf;

const INDEX: &str = "index.html";

pub enum Assets {
    /// From the operator's image, by name.
    Bundle(BTreeMap<String, String>),
    /// Read at each request.
    Folder(PathBuf),
}

pub(crate) struct Asset {
    pub content_type: &'static str,
    pub text: String,
}

impl Assets {
    /// Nothing if the folder does not hold a built console.
    pub fn in_folder(folder: PathBuf) -> Option<Self> {
        folder.join(INDEX).is_file().then_some(Self::Folder(folder))
    }

    /// The file for a request's path.
    pub(crate) async fn get(&self, path: &str) -> Option<Asset> {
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
