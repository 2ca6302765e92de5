//! One pull of one workspace.

use std::sync::Arc;

use ptyard_cluster::archive::Archive;
use ptyard_cluster::sidecars::{Address, Sidecars};

use super::error::CollectError;
use super::inventory::Inventory;

/// A process has one, which bounds the memory of all its pulls together.
pub struct Collector {
    _archive: Arc<Archive>,
    _sidecars: Arc<Sidecars>,
}

impl Collector {
    pub fn new(archive: Arc<Archive>, sidecars: Arc<Sidecars>) -> Self {
        Self { _archive: archive, _sidecars: sidecars }
    }

    /// `Ok` if the archive now has everything that the sidecar had finished when the pull began.
    pub async fn collect(&self, _pod: &Address, _inventory: &Inventory) -> Result<(), CollectError> {
        Err(CollectError::Unfinished("nothing was pulled".into()))
    }
}
