//! `ptyard-operator archive`, from start-up to shutdown. It never calls Kubernetes.

use std::fs;
use std::sync::Arc;

use anyhow::Context as _;
use prometheus_client::registry::Registry;
use ptyard_archive::{Metrics, Settings};
use ptyard_cluster::pki::Authority;
use tokio::signal::unix::{SignalKind, signal};

use crate::bootstrap::{CERTIFICATE_FILE, KEY_FILE};
use crate::health::Health;
use crate::listen::listen;
use crate::options::ArchiveProcessOptions;

/// Runs until SIGTERM.
pub async fn run(options: ArchiveProcessOptions) -> anyhow::Result<()> {
    options.logging.start()?;
    let mut terminate = signal(SignalKind::terminate())?;
    let terminated = async move {
        terminate.recv().await;
    };

    let authority = Arc::new(read_authority(&options)?);
    let listener = listen(options.port).await?;

    let mut registry = Registry::with_prefix("ptyard");
    let metrics = Metrics::register(&mut registry);
    let health = Arc::new(Health::always_ready(registry));
    tokio::spawn(health.serve(listen(options.health_port).await?));

    let settings = Settings {
        url: options.url,
        workspace_limit: options.workspace_limit,
        ca_file: options.bucket_ca,
        environment: std::env::vars().collect(),
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "serving the archive");
    Ok(ptyard_archive::serve(listener, authority, settings, metrics, terminated).await?)
}

fn read_authority(options: &ArchiveProcessOptions) -> anyhow::Result<Authority> {
    let read = |name| {
        let path = options.authority.join(name);
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    };

    Authority::load(read(CERTIFICATE_FILE)?, read(KEY_FILE)?, options.certificate_lifetime)
        .context("the certificate authority is unusable")
}
