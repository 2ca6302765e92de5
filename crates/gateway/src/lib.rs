//! Authorizes a session call, finds the pod and copies bytes. It understands no terminal or ACP payloads.
//!
//! ```text
//! server ─▶ route ─▶ identity ─▶ quota ─▶ access ─▶ locate (wait, wake) ─▶ forward, relay ─▶ sidecars
//! ```
//!
//! The controllers share its [`cache`], its [`pki`] and its way to reach [`sidecars`].

mod access;
mod call;
mod console;
mod discovery;
mod forward;
mod front_proxy;
mod identity;
mod locate;
mod memo;
pub mod metrics;
mod openapi;
pub mod quota;
mod relay;
mod reply;
mod route;
mod server;
mod serving;
mod ticket;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use ptyard_cluster::{cache, describe, explain, pki, sidecars};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub struct Config {
    /// The name by which the API server calls the gateway. It always gets a certificate from our own authority.
    pub service_name: String,
    /// More names and addresses for that certificate.
    pub other_names: Vec<String>,
    /// A folder with `tls.crt` and `tls.key` to show to everyone but the API server.
    pub certificate_folder: Option<PathBuf>,
    /// Whether identity headers from the API server's front proxy are believed.
    pub aggregated: bool,
    /// Web origins that may call. Without any, pages can open WebSockets with a ticket and make no other call.
    pub allowed_origins: Vec<String>,
    /// The web console's files.
    pub console_folder: PathBuf,
    /// How often open streams and long calls are authorized again.
    pub recheck_interval: Duration,
    pub calls_per_user: usize,
    pub calls_per_second: u32,
}

pub struct Gateway {
    config: Config,
    client: kube::Client,
    cache: Arc<cache::Cache>,
    sidecars: Arc<sidecars::Sidecars>,
    serving: Arc<serving::Serving>,
    front_proxy: front_proxy::FrontProxy,
    reviews: access::Reviews,
    tickets: ticket::Tickets,
    quota: quota::Quota,
    console: console::Console,
    metrics: metrics::Metrics,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Gateway {
    pub fn new(
        config: Config,
        client: kube::Client,
        cache: Arc<cache::Cache>,
        sidecars: Arc<sidecars::Sidecars>,
        metrics: metrics::Metrics,
    ) -> Result<Arc<Self>, pki::Error> {
        let authority = sidecars.authority().clone();
        Ok(Arc::new(Self {
            serving: Arc::new(serving::Serving::new(&config, authority.clone())?),
            front_proxy: front_proxy::FrontProxy::default(),
            reviews: access::Reviews::new(client.clone()),
            tickets: ticket::Tickets::new(&authority.secret("tickets")),
            quota: quota::Quota::new(config.calls_per_user, config.calls_per_second),
            console: console::Console::new(config.console_folder.clone()),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
            config,
            client,
            cache,
            sidecars,
            metrics,
        }))
    }

    /// Whether both doors can tell who is calling.
    pub fn is_ready(&self) -> bool {
        !self.config.aggregated || self.front_proxy.is_loaded()
    }

    /// Tells every client to try again elsewhere, and returns when all have been told.
    pub async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
