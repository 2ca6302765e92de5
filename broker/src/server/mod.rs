//! The broker's four ports, from start to shutdown.
//!
//! | Port | For | Proof |
//! | --- | --- | --- |
//! | `calls` | Sidecars | A pod's token |
//! | `link` | The operator | Its client certificate |
//! | `plain` (two) | The egress probe; the kubelet and Prometheus | None |

mod calls;
mod identity;
mod link;
mod plain;
mod router;
mod strangers;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use identity::Identity;
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::broker::Broker;
use crate::secrets::Secrets;
use crate::{forge, git, limits};

/// How long the last report may take to leave.
const LAST_REPORT: Duration = Duration::from_secs(3);

pub struct Folders {
    /// The authority's certificate, and the broker's first key and certificate.
    pub tls: PathBuf,
    /// A folder for each Secret.
    pub secrets: PathBuf,
}

pub struct Listeners {
    pub calls: TcpListener,
    pub link: TcpListener,
    pub probe: TcpListener,
    pub health: TcpListener,
}

/// Runs until `stop` is ready. It then lets calls end, and tells the operator what they have used.
pub async fn run(folders: Folders, listeners: Listeners, stop: impl Future<Output = ()>) -> io::Result<()> {
    let identity = Arc::new(Identity::load(&folders.tls)?);
    let broker = Arc::new(Broker::new(Secrets::new(folders.secrets), git::new_sealing_key()?));
    let draining = CancellationToken::new();
    let settled = CancellationToken::new();

    let _probe = AbortOnDropHandle::new(tokio::spawn(plain::serve_probe(listeners.probe)));
    let _health = AbortOnDropHandle::new(tokio::spawn(plain::serve_health(listeners.health, broker.clone())));
    let _orders = AbortOnDropHandle::new(tokio::spawn(forge::serve(broker.clone())));
    let links = link::serve(listeners.link, broker.clone(), identity.clone(), settled.clone());
    let links = AbortOnDropHandle::new(tokio::spawn(links));

    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");
    tokio::select! {
        () = calls::serve(listeners.calls, broker.clone(), identity, draining.clone()) => {}
        () = stop => {}
    }

    tracing::info!("shutting down");
    draining.cancel();
    broker.tasks.close();
    let _ = timeout(limits::DRAIN, broker.tasks.wait()).await;
    broker.cut_off.cancel();
    broker.tasks.wait().await;

    settled.cancel();
    let _ = timeout(LAST_REPORT, links).await;
    Ok(())
}
