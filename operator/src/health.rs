//! `/healthz`, `/readyz` and `/metrics`. They are served from the start, before the replica has reached the cluster.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use prometheus_client::registry::Registry;
use ptyard_cluster::cache::Cache;
use ptyard_gateway::Gateway;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::metrics::Metrics;

const CONNECTIONS: usize = 64;
const CONNECTION_TIME: Duration = Duration::from_secs(5);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Health {
    registry: Registry,
    /// Nothing in the archive's process, which is ready once it listens.
    replica: Option<Replica>,
}

struct Replica {
    metrics: Metrics,
    started: OnceLock<Started>,
}

struct Started {
    gateway: Arc<Gateway>,
    cache: Arc<Cache>,
}

impl Health {
    pub fn for_replica(registry: Registry, metrics: Metrics) -> Self {
        Self { registry, replica: Some(Replica { metrics, started: OnceLock::new() }) }
    }

    pub fn always_ready(registry: Registry) -> Self {
        Self { registry, replica: None }
    }

    pub fn started(&self, gateway: Arc<Gateway>, cache: Arc<Cache>) {
        if let Some(replica) = &self.replica {
            replica.started.get_or_init(|| Started { gateway, cache });
        }
    }

    /// Accepts connections itself, since `axum::serve` limits neither their number nor their time.
    pub async fn serve(self: Arc<Self>, mut listener: TcpListener) {
        let service = TowerToHyperService::new(self.router());
        let mut connections = JoinSet::new();

        loop {
            while connections.try_join_next().is_some() {}
            // Idle connections must not keep the kubelet's probe out.
            if connections.len() >= CONNECTIONS {
                connections.shutdown().await;
            }

            let (stream, _) = Listener::accept(&mut listener).await;
            let connection =
                http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service.clone());
            connections.spawn(timeout(CONNECTION_TIME, connection));
        }
    }

    fn router(self: Arc<Self>) -> Router {
        Router::new()
            .route("/healthz", any(async || plain(StatusCode::OK, "ok\n")))
            .route("/readyz", any(readiness))
            .route("/metrics", any(metrics))
            .fallback(async || plain(StatusCode::NOT_FOUND, "not found\n"))
            .with_state(self)
    }
}

async fn readiness(State(health): State<Arc<Health>>) -> Response {
    let Some(replica) = &health.replica else { return plain(StatusCode::OK, "ok\n") };

    match replica.started.get() {
        Some(started) if started.gateway.is_ready() => plain(StatusCode::OK, "ok\n"),
        _ => plain(StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
    }
}

async fn metrics(State(health): State<Arc<Health>>) -> Response {
    if let Some(replica) = &health.replica
        && let Some(started) = replica.started.get()
    {
        replica.metrics.count_objects(&started.cache);
    }

    let mut text = String::new();
    match prometheus_client::encoding::text::encode(&mut text, &health.registry) {
        Ok(()) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => plain(StatusCode::INTERNAL_SERVER_ERROR, "cannot encode the metrics\n"),
    }
}

fn plain(status: StatusCode, text: &'static str) -> Response {
    (status, [(header::CONTENT_TYPE, "text/plain")], text).into_response()
}

#[cfg(test)]
mod tests {
    use axum::body::{Body, to_bytes};
    use axum::http::Request;
    use tower::ServiceExt;

    use super::*;

    #[tokio::test]
    async fn a_replica_that_is_starting_is_alive_and_not_ready() {
        let mut registry = Registry::with_prefix("ptyard");
        let metrics = Metrics::register(&mut registry);
        let router = Arc::new(Health::for_replica(registry, metrics)).router();

        let cases = [
            ("/healthz", 200, "ok\n"),
            ("/readyz", 503, "starting\n"),
            ("/metrics", 200, "ptyard_leader 0\n"),
            ("/other", 404, "not found\n"),
        ];
        for (path, status, text) in cases {
            let request = Request::get(path).body(Body::empty()).unwrap();
            let response = router.clone().oneshot(request).await.unwrap();
            assert_eq!(response.status(), status, "{path}");

            let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
            assert!(String::from_utf8_lossy(&body).contains(text), "{path}");
        }
    }
}
