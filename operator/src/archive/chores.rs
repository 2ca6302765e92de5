//! What the leader does for the archive as a whole.

use std::sync::Arc;

use kube::Client;
use ptyard_cluster::archive::Archive;
use ptyard_cluster::cache::Cache;

use super::sweeper::Sweeper;
use super::upkeep::Upkeep;
use crate::options::Options;

pub struct Chores {
    upkeep: Upkeep,
    sweeper: Sweeper,
}

impl Chores {
    pub fn new(archive: Arc<Archive>, client: &Client, cache: Arc<Cache>, options: &Options) -> Self {
        let upkeep = Upkeep::new(client, options);
        let sweeper = Sweeper::new(archive, client.clone(), cache, &options.archive);
        Self { upkeep, sweeper }
    }

    /// Never returns.
    pub async fn run(&self) {
        tokio::join!(self.upkeep.run(), self.sweeper.run());
    }
}
