//! The two ports that ask for no proof: the egress probe's, and the one with `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use ptyard_protocol::broker::PROBE_BANNER;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::strangers::Strangers;
use crate::broker::Broker;

/// From one address.
const CONNECTIONS: usize = 16;
const CONNECTION_TIME: Duration = Duration::from_secs(5);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A proxy in the caller's own pod would accept the connection too, so only the banner proves that the port is open.
pub async fn serve_probe(listener: TcpListener) {
    serve(listener, async |mut stream: TcpStream| stream.write_all(PROBE_BANNER).await).await;
}

pub async fn serve_health(listener: TcpListener, broker: Arc<Broker>) {
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(broker);

    let service = TowerToHyperService::new(router);
    let speak_http =
        |stream| http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service.clone());
    serve(listener, speak_http).await;
}

async fn serve<F>(mut listener: TcpListener, answer: impl Fn(TcpStream) -> F)
where
    F: Future + Send + 'static,
{
    let strangers = Strangers::new(CONNECTIONS);
    loop {
        let (stream, peer) = Listener::accept(&mut listener).await;
        let Some(stranger) = strangers.admit(peer.ip()) else { continue };

        let answered = timeout(CONNECTION_TIME, answer(stream));
        tokio::spawn(async move {
            let _ = answered.await;
            drop(stranger);
        });
    }
}

/// The Service sends no calls before the operator has restored the counts.
async fn readiness(State(broker): State<Arc<Broker>>) -> (StatusCode, &'static str) {
    if broker.is_configured() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "starting\n") }
}

async fn metrics(State(broker): State<Arc<Broker>>) -> Response {
    match broker.metrics.encode() {
        Ok(text) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
