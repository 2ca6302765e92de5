//! `ptyard-operator console`: the process of the hosted web console. It runs in a pod of its own, with no rights.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use axum::http::Uri;
use clap::Parser;
use ptyard_hosted_console::{ProviderSettings, PublicUrl, Settings};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::listen::listen;
use crate::options::{Logging, at_least_a_second};

#[derive(Debug, Parser)]
#[command(bin_name = "ptyard-operator console", version, about = "Serves the web console to people who sign in")]
pub struct ConsoleOptions {
    /// The address to listen on [default: port 8080 of every address]
    #[arg(long)]
    listen: Option<SocketAddr>,
    /// Where browsers reach the console, such as https://ptyard.example.com
    #[arg(long)]
    url: PublicUrl,
    /// A folder with tls.crt and tls.key; without it, a proxy in front must end TLS
    #[arg(long)]
    tls_folder: Option<PathBuf>,
    /// The API server's URL [default: from KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT]
    #[arg(long)]
    api_server: Option<Uri>,
    /// A PEM file with the API server's authority
    #[arg(long)]
    api_server_ca: PathBuf,
    /// The OpenID provider, exactly as its tokens name it
    #[arg(long)]
    oidc_issuer: String,
    #[arg(long)]
    oidc_client_id: String,
    #[arg(long)]
    oidc_client_secret_file: Option<PathBuf>,
    /// A scope to ask for beside openid
    #[arg(long, default_values = ["email", "profile", "offline_access"])]
    oidc_scope: Vec<String>,
    /// One more parameter of the authorization request
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    oidc_auth_param: Vec<(String, String)>,
    /// A PEM file with the authority of a private provider
    #[arg(long)]
    oidc_ca: Option<PathBuf>,
    /// A namespace to offer to people who may not list them; the first is shown first
    #[arg(long)]
    namespace: Vec<String>,
    /// How long a sign-in lasts at most
    #[arg(long, default_value = "12h", value_parser = at_least_a_second)]
    session_lifetime: Duration,
    /// The folder with the page's files
    #[arg(long, default_value = "/console")]
    assets: PathBuf,
    #[command(flatten)]
    logging: Logging,
}

const DEFAULT_PORT: u16 = 8080;

pub async fn run(options: ConsoleOptions) -> anyhow::Result<()> {
    options.logging.start()?;
    let mut terminate = signal(SignalKind::terminate())?;

    let listener = match options.listen {
        Some(address) => TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?,
        None => listen(DEFAULT_PORT).await?,
    };
    let settings = options.into_settings()?;

    tracing::info!(version = env!("CARGO_PKG_VERSION"), url = settings.url.origin(), "serving the console");
    tokio::select! {
        result = ptyard_hosted_console::serve(listener, settings) => Ok(result?),
        _ = terminate.recv() => Ok(()),
    }
}

impl ConsoleOptions {
    fn into_settings(self) -> anyhow::Result<Settings> {
        let api_server = match self.api_server {
            Some(url) => url,
            None => api_server_of_pod().context("cannot find the API server; pass --api-server")?,
        };
        let provider = ProviderSettings {
            issuer: self.oidc_issuer,
            client_id: self.oidc_client_id,
            client_secret_file: self.oidc_client_secret_file,
            scopes: self.oidc_scope.into_iter().filter(|scope| scope != "openid").collect(),
            auth_params: self.oidc_auth_param,
            ca_file: self.oidc_ca,
        };

        Ok(Settings {
            url: self.url,
            tls_folder: self.tls_folder,
            assets: self.assets,
            api_server,
            api_server_ca: self.api_server_ca,
            provider,
            namespaces: self.namespace,
            session_lifetime: self.session_lifetime,
        })
    }
}

/// `kube::Config::incluster` would also want a service account's token, which this pod does not have.
fn api_server_of_pod() -> anyhow::Result<Uri> {
    let host = std::env::var("KUBERNETES_SERVICE_HOST")?;
    let port = std::env::var("KUBERNETES_SERVICE_PORT")?;

    let is_ipv6 = host.contains(':');
    let url = if is_ipv6 { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") };
    Ok(url.parse()?)
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("must be NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
