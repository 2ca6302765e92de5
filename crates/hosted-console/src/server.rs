//! The hosted console's routes and its listener.

use std::convert::identity;
use std::future::ready;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use ptyard_client::is_dns_label;
use ptyard_cluster::pki::{self, RenewingCertificate};
use ptyard_console::{Assets, accept_connections, api_routes, site};
use rustls::ServerConfig;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use crate::guard::{require_own_page, require_session};
use crate::paths::{CALLBACK_PATH, SIGN_IN_PATH, SIGN_OUT_PATH};
use crate::provider::Provider;
use crate::settings::{Settings, StartError, read_certificates};
use crate::sign_in;
use crate::state::AppState;

const MAX_CONNECTIONS: usize = 4096;
const CONCURRENT_SIGN_INS: usize = 16;

/// Runs until it is dropped. It starts while the provider is down, and asks it only when someone signs in.
pub async fn serve(listener: TcpListener, settings: Settings) -> Result<(), StartError> {
    let assets =
        Assets::in_folder(settings.assets.clone()).ok_or_else(|| StartError::Assets(settings.assets.clone()))?;
    let tls = settings.tls_folder.clone().map(tls_acceptor).transpose()?;
    let cluster = cluster_config(&settings)?;
    let router = router(Arc::new(app_state(settings, cluster)?), assets);

    match tls {
        Some(tls) => accept_connections(listener, router, MAX_CONNECTIONS, |stream| tls.accept(stream)).await,
        None => accept_connections(listener, router, MAX_CONNECTIONS, |stream| ready(Ok(stream))).await,
    }
    Ok(())
}

fn app_state(settings: Settings, cluster: kube::Config) -> Result<AppState, StartError> {
    Ok(AppState {
        provider: Provider::new(settings.provider, settings.url.with_path(CALLBACK_PATH))?,
        url: settings.url,
        sessions: Arc::default(),
        session_lifetime: settings.session_lifetime,
        cluster,
        namespaces: settings.namespaces,
        sign_in_slots: Semaphore::new(CONCURRENT_SIGN_INS),
    })
}

fn cluster_config(settings: &Settings) -> Result<kube::Config, StartError> {
    if let Some(name) = settings.namespaces.iter().find(|name| !is_dns_label(name)) {
        return Err(StartError::Namespace(name.clone()));
    }

    let authorities = read_certificates(&settings.api_server_ca)?;
    let mut config = kube::Config::new(settings.api_server.clone());
    config.root_cert = Some(authorities.iter().map(|authority| authority.to_vec()).collect());
    if let Some(first) = settings.namespaces.first() {
        config.default_namespace.clone_from(first);
    }
    Ok(config)
}

fn tls_acceptor(folder: PathBuf) -> Result<TlsAcceptor, pki::Error> {
    let config = ServerConfig::builder_with_provider(pki::provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(RenewingCertificate::from_folder(folder)?));
    Ok(Arc::new(config).into())
}

/// A layer covers only what was added before it, and the last one runs first.
fn router(app: Arc<AppState>, assets: Assets) -> Router {
    let origin: Arc<str> = app.url.origin().into();

    let routes = api_routes()
        .route_layer(from_fn_with_state(app.sessions.clone(), require_session))
        .route(SIGN_OUT_PATH, post(sign_in::sign_out).with_state(app.clone()))
        .route_layer(from_fn_with_state(origin, require_own_page))
        .route(SIGN_IN_PATH, get(sign_in::start).with_state(app.clone()))
        .route(CALLBACK_PATH, get(sign_in::callback).with_state(app))
        .route("/healthz", get("ok\n"));
    site(routes, assets, identity)
}

#[cfg(test)]
mod tests;
