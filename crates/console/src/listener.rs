//! Accepts connections. `axum::serve` would limit neither their number nor the time that a request's headers may take.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

const ACCEPT_RETRY: Duration = Duration::from_millis(100);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may wait for its next request. A proxy in front must be the one to close first, or it may
/// send a request into the closing connection; most do after 60 or 90 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs until it is dropped. `limit` counts the connections that have not been upgraded; more wait in the kernel's
/// queue. `handshake` makes a connection ready for HTTP, such as with TLS.
pub async fn accept_connections<H, S>(
    listener: TcpListener,
    router: Router,
    limit: usize,
    handshake: impl Fn(TcpStream) -> H,
) where
    H: Future<Output = io::Result<S>> + Send + 'static,
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let slots = Arc::new(Semaphore::new(limit));

    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_RETRY).await;
            continue;
        };
        let _ = stream.set_nodelay(true);

        let ready = timeout(HANDSHAKE_TIMEOUT, handshake(stream));
        let router = router.clone();
        tokio::spawn(async move {
            if let Ok(Ok(stream)) = ready.await {
                serve_connection(stream, router).await;
            }
            drop(slot);
        });
    }
}

async fn serve_connection(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, router: Router) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades();
    let _ = connection.await;
}
