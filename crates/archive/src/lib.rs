//! The archive: a second copy of each workspace's records, which outlasts its pod and its volume.

mod collect;
mod metrics;
mod settings;

use std::sync::Arc;

pub use collect::{CollectError, Collector, Inventory, KnownConversation, KnownShell};
pub use metrics::Metrics;
use ptyard_cluster::pki::{self, Authority};
pub use settings::{Settings, StartError};
use tokio::net::TcpListener;

/// Serves until `shutdown` completes.
pub async fn serve(
    _listener: TcpListener,
    authority: Arc<Authority>,
    _settings: Settings,
    _metrics: Metrics,
    shutdown: impl Future<Output = ()>,
) -> Result<(), StartError> {
    pki::archive_server_config(&authority)?;
    shutdown.await;
    Ok(())
}
