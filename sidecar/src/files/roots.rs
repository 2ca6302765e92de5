//! The three directories that a file call can be confined to.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptyard_protocol::{ApiError, files};

use super::root::Root;
use super::tree::Workers;
use super::watch::Watches;
use crate::paths::Paths;

pub struct Roots {
    pub workspace: Arc<Root>,
    home: PathBuf,
    pub(super) workers: Workers,
    pub(super) watches: Watches,
}

impl Roots {
    pub fn open(paths: &Paths) -> io::Result<Self> {
        Ok(Self {
            workspace: Arc::new(Root::open(&paths.workspace)?),
            home: paths.home.clone(),
            workers: Workers::default(),
            watches: Watches::default(),
        })
    }

    /// It blocks. The other roots are opened for each call, so that a pod whose home cannot be read still starts.
    pub(super) fn get(&self, name: files::Root) -> Result<Arc<Root>, ApiError> {
        let location = match name {
            files::Root::Workspace => return Ok(self.workspace.clone()),
            files::Root::Home => &self.home,
            files::Root::Fs => Path::new("/"),
        };

        match self.workspace.open_other(location) {
            Ok(root) => Ok(Arc::new(root)),
            Err(error) => Err(super::error::at(format_args!("{location:?}"), error)),
        }
    }
}
