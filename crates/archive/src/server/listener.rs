//! Accepts connections, and serves one request on each.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use ptyard_cluster::pki::{self, Authority};
use ptyard_cluster::tcp;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::router::router;
use super::state::State;
use crate::metrics::Metrics;
use crate::settings::{Settings, StartError};

/// More wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 512;
/// Any pod can connect, so one that has not shown the operator's certificate soon loses its place.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// An answer that is still being read after this is cut off.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(300);
/// The pause after a failure to accept, such as when no descriptor is left.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);
/// How long calls may go on after the order to stop. Cutting one short harms no record.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// Serves until `shutdown` completes. No other process may use the same store meanwhile.
pub async fn serve(
    listener: TcpListener,
    authority: Arc<Authority>,
    settings: Settings,
    metrics: Metrics,
    shutdown: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let acceptor = TlsAcceptor::from(Arc::new(pki::archive_server_config(&authority)?));
    let router = router(Arc::new(State::new(&settings, metrics)?));
    let mut connections = JoinSet::new();
    tokio::pin!(shutdown);

    loop {
        tokio::select! {
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    connections.spawn(serve_connection(stream, acceptor.clone(), router.clone()));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_BACKOFF).await;
                }
            },
        }
    }

    drop(listener);
    let _ = timeout(SHUTDOWN_GRACE, async { while connections.join_next().await.is_some() {} }).await;
    Ok(())
}

async fn serve_connection(stream: TcpStream, acceptor: TlsAcceptor, router: Router) {
    tcp::tune(&stream);
    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await else { return };

    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(tcp::HTTP_BUFFER)
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));

    // A connection's errors reach its client, which is the operator.
    let _ = timeout(CONNECTION_TIMEOUT, connection).await;
}
