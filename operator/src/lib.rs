//! The controllers, and the process that also runs the gateway. It carries intent down and truth up, and keeps nothing
//! that a restart would lose.
//!
//! ```text
//! cache ─▶ dispatch ─┬▶ workspace: resolve ─▶ lifecycle ─▶ pod, volume ─▶ link ─▶ plan (shells, agent sessions) ─▶ status
//!                    └▶ pool: a template's warm pods
//! ```
//!
//! One task reconciles a Workspace with all that belongs to it, so its parts never race each other. Every write that
//! decides something is conditional on a resource version, so a second leader can do no harm.

mod bootstrap;
mod context;
mod dispatch;
mod events;
mod health;
mod leader;
mod link;
mod metrics;
mod options;
mod plan;
mod pod;
mod pool;
mod resolve;
mod undecodable;
mod verdict;
mod workspace;

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
pub use options::Options;
use ptyard_cluster::cache::Cache;
use ptyard_cluster::sidecars::Sidecars;
use ptyard_gateway::Gateway;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// How long a stopping replica serves on, until its Service has stopped sending it connections.
const DRAIN: Duration = Duration::from_secs(3);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(8);

pub async fn run(options: Options) -> anyhow::Result<()> {
    options.start_logging()?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut registry = prometheus_client::registry::Registry::with_prefix("ptyard");
    let (metrics, gateway_metrics) =
        (metrics::Metrics::register(&mut registry), ptyard_gateway::metrics::Metrics::register(&mut registry));
    let health = Arc::new(health::Health::new(registry));
    tokio::spawn(health.clone().serve(listen(options.health_port).await?));

    let start = async {
        let client = bootstrap::client().await?;
        let authority = Arc::new(bootstrap::authority(&client, &options).await?);
        let (cache, sidecars) =
            (Cache::start(&client, options.watch_namespace.clone()).await, Sidecars::new(authority)?);
        let config = bootstrap::gateway_config(&client, &options).await?;
        let gateway = Gateway::new(config, client.clone(), cache.clone(), sidecars.clone(), gateway_metrics)?;
        anyhow::Ok((gateway, context::Context::new(options.clone(), client, cache, sidecars, metrics)))
    };
    let (gateway, context) = tokio::select! {
        started = start => started?,
        _ = terminate.recv() => return Ok(()),
    };
    let serving = tokio::spawn(gateway.clone().serve(listen(options.port).await?));
    health.started(gateway.clone(), context.clone());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving");

    let stop = CancellationToken::new();
    let mut leading = tokio::spawn(leader::campaign(context.clone(), stop.clone()));
    tokio::select! {
        () = bootstrap::keep_published(&context) => {}
        ended = serving => return ended?.context("the gateway stopped"),
        ended = &mut leading => return ended?.context("leader election stopped"),
        _ = terminate.recv() => {}
    }
    tracing::info!("shutting down");
    stop.cancel();
    sleep(DRAIN).await;
    let _ = timeout(CLOSE_TIMEOUT, async { tokio::join!(gateway.close(), leading) }).await;
    Ok(())
}

async fn listen(port: u16) -> anyhow::Result<TcpListener> {
    match TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)).await {
        Ok(listener) => Ok(listener),
        Err(_) => TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))
            .await
            .with_context(|| format!("cannot listen on port {port}")),
    }
}
