//! Leader election. Every replica serves the gateway, and one reconciles.

use std::sync::Arc;

use futures::future::OptionFuture;
use kube_lease_manager::LeaseManagerBuilder;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::archive::Chores;
use crate::dispatch;
use crate::environment::Kubernetes;
use crate::options::Options;
use crate::reconcile::Context;

const LEASE: &str = "ptyard";
/// The longest that status goes without updates after a leader dies, give or take a second.
const LEASE_SECONDS: u64 = 8;
const RENEW_BEFORE_SECONDS: u64 = 4;

/// Reconciles whenever this replica holds the lease, and gives it up on `stop`.
pub async fn campaign(
    context: Arc<Context<Kubernetes>>,
    chores: Option<Chores>,
    options: Options,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let builder = || {
        LeaseManagerBuilder::new(context.environment.client.clone(), LEASE)
            .with_namespace(&options.namespace)
            .with_identity(&options.identity)
            .with_duration(LEASE_SECONDS)
            .with_grace(RENEW_BEFORE_SECONDS)
    };
    // Two replicas that start together both try to create the lease.
    let manager = match builder().build().await {
        Ok(manager) => manager,
        Err(_) => builder().build().await?,
    };

    let (holds_lease, election) = manager.watch().await;
    // The election gives up the lease once its receiver is dropped, which happens here on `stop`.
    stop.run_until_cancelled(lead_when_elected(&context, chores.as_ref(), holds_lease)).await;
    election.await??;
    Ok(())
}

async fn lead_when_elected(
    context: &Arc<Context<Kubernetes>>,
    chores: Option<&Chores>,
    mut holds_lease: watch::Receiver<bool>,
) {
    while holds_lease.wait_for(|holds| *holds).await.is_ok() {
        tracing::info!("leading");
        context.metrics.set_leading(true);

        tokio::select! {
            () = dispatch::run(context) => {}
            Some(()) = OptionFuture::from(chores.map(Chores::run)) => {}
            _ = holds_lease.wait_for(|holds| !holds) => {}
        }

        tracing::info!("no longer leading");
        context.metrics.set_leading(false);
        context.environment.cache.stop_noting();
    }
}
