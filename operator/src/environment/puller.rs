//! Runs the pulls of all workspaces, a bounded number at a time, and counts how they end.

use std::sync::Arc;
use std::time::Instant;

use ptyard_archive::{CollectError, Collector, Inventory, Slots};
use ptyard_cluster::archive;
use ptyard_cluster::sidecars::Address;

use super::pull::PullResult;
use crate::metrics::{Metrics, PullOutcome};

pub struct Puller {
    collector: Collector,
    slots: Slots,
    metrics: Metrics,
}

impl Puller {
    pub fn new(collector: Collector, metrics: Metrics) -> Self {
        Self { collector, slots: Slots::default(), metrics }
    }

    pub async fn pull(self: Arc<Self>, address: Address, inventory: Inventory) -> PullResult {
        let _slot = self.slots.take(&inventory).await;

        let began = Instant::now();
        let result = self.collector.collect(&address, &inventory).await;
        self.metrics.pulled(outcome(&result), began.elapsed());

        if let Err(error) = &result {
            let namespace = &inventory.workspace.namespace;
            tracing::info!(namespace, workspace = inventory.name, %error, "a pull into the archive failed");
        }
        result
    }
}

fn outcome(result: &PullResult) -> PullOutcome {
    match result {
        Ok(()) => PullOutcome::Ok,
        Err(CollectError::Archive(archive::Error::Unavailable(_))) => PullOutcome::ArchiveDown,
        Err(CollectError::Archive(archive::Error::Full(_))) => PullOutcome::ArchiveFull,
        Err(CollectError::Archive(archive::Error::OverLimit(_))) => PullOutcome::OverLimit,
        Err(CollectError::SidecarUnreachable(_)) => PullOutcome::SidecarUnreachable,
        Err(CollectError::Unfinished(_)) => PullOutcome::Unfinished,
        Err(CollectError::Archive(_) | CollectError::BadAnswer(_)) => PullOutcome::Error,
    }
}
