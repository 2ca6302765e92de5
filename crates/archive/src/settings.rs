//! What the archive's process is configured with, and why it may refuse that.

use std::io;
use std::path::PathBuf;

use ptyard_cluster::pki;

#[derive(Debug, Clone)]
pub struct Settings {
    /// `file:///folder`, or `s3://bucket/prefix`.
    pub url: String,
    /// The most bytes that one workspace may have stored.
    pub workspace_limit: u64,
    /// Certificates, as PEM, that a bucket's server may chain to besides the public roots.
    pub ca_file: Option<PathBuf>,
    /// The process's environment. Its `AWS_*` variables say how to reach a bucket.
    pub environment: Vec<(String, String)>,
}

impl Settings {
    pub const DEFAULT_WORKSPACE_LIMIT: u64 = 1024 * 1024 * 1024;

    /// The defaults, with an empty environment.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), workspace_limit: Self::DEFAULT_WORKSPACE_LIMIT, ca_file: None, environment: Vec::new() }
    }
}

/// A fault in the settings. A bucket that is down is none: the archive starts, and its calls fail with the cause.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the archive's URL must be file:///folder or s3://bucket/prefix")]
    Url,
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot set up the archive's store: {0}")]
    Store(#[from] object_store::Error),
    #[error(transparent)]
    Certificate(#[from] pki::Error),
}
