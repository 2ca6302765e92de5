//! Why a tree could not be packed or unpacked.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file system refused. The name is relative to the tree.
    #[error("{name:?}: {cause}")]
    Entry { name: PathBuf, cause: io::Error },
    #[error("the archive's entry {0:?} leads outside the directory")]
    Outside(PathBuf),
    #[error("the archive's entry {0:?} is sparse; pack it as an ordinary file")]
    Sparse(PathBuf),
    #[error("the archive is damaged, or is not an uncompressed tar archive: {0}")]
    Damaged(String),
    /// The archive's bytes stopped coming, or could not be sent.
    #[error("the archive broke off: {0}")]
    Transfer(io::Error),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn at<E: Into<io::Error>>(name: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::Entry { name: name.into(), cause: cause.into() }
    }
}
