//! Accepts connections, makes each prove that it is the operator's, and hands its requests to the router.
//!
//! `axum::serve` is not used, because it can neither limit handshakes nor size a connection's buffer.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustix::net::sockopt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use super::identity::Identity;
use super::router;
use crate::sidecar::Sidecar;

/// Connections that have not proved who they are. Anyone on the pod network can open one.
const HANDSHAKES: usize = 256;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// What one connection buffers of a request or a response.
const BUFFER: usize = 128 * 1024;
/// How long a connection is silent before the kernel checks on its peer.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(120);
/// The pause after a failed accept, as when the process is out of descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Returns only if the sidecar cannot serve at all.
pub async fn serve(sidecar: Arc<Sidecar>, listener: TcpListener) -> io::Result<()> {
    let identity = Arc::new(Identity::load(&sidecar.host.paths)?);
    let router = router::build(sidecar, identity.clone());
    let handshakes = Arc::new(Semaphore::new(HANDSHAKES));

    loop {
        let permit = handshakes.clone().acquire_owned().await.map_err(io::Error::other)?;
        match listener.accept().await {
            Ok((stream, _)) => {
                tokio::spawn(serve_connection(stream, permit, identity.acceptor(), router.clone()));
            }
            Err(error) => {
                eprintln!("cannot accept a connection: {error}");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn serve_connection(stream: TcpStream, handshake: OwnedSemaphorePermit, acceptor: TlsAcceptor, router: Router) {
    let _ = stream.set_nodelay(true);
    // Calls can be silent for an hour, so only the kernel can notice an operator whose node has gone.
    let _ = sockopt::set_socket_keepalive(&stream, true);
    let _ = sockopt::set_tcp_keepidle(&stream, KEEPALIVE_IDLE);

    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await else { return };
    drop(handshake);

    let service = service_fn(move |request| router.clone().oneshot(request));
    let connection = http1::Builder::new().max_buf_size(BUFFER).serve_connection(TokioIo::new(stream), service);
    let _ = connection.with_upgrades().await;
}
