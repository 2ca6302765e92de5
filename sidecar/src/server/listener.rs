//! Accepts connections, makes each prove that it is the operator's, and hands its requests to the router.
//!
//! `axum::serve` is not used, because it can neither limit handshakes nor size a connection's buffer.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use http_body_util::BodyExt;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustix::net::sockopt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use super::acceptor::{Accepted, Acceptor};
use super::identity::Identity;
use super::router;
use crate::descriptors;
use crate::http::{self, Response};
use crate::sidecar::Sidecar;

/// Connections that have not proved who they are. Anyone on the pod network can open one.
const HANDSHAKES: usize = 256;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// What one connection buffers of a request or a response.
const BUFFER: usize = 128 * 1024;
/// How long a connection is silent before the kernel checks on its peer.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(120);
/// How long a connection may take to be told that there is no descriptor for it. Those behind it wait meanwhile.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns only if the sidecar cannot serve at all.
pub async fn serve(sidecar: Arc<Sidecar>, listener: TcpListener) -> io::Result<()> {
    let identity = Arc::new(Identity::load(&sidecar.host.paths)?);
    let router = router::build(sidecar, identity.clone());
    let handshakes = Arc::new(Semaphore::new(HANDSHAKES));
    let mut acceptor = Acceptor::new(listener);

    loop {
        let permit = handshakes.clone().acquire_owned().await.map_err(io::Error::other)?;
        match acceptor.accept().await {
            Accepted::Ordinary(stream) => {
                tokio::spawn(serve_connection(stream, permit, identity.acceptor(), Some(router.clone())));
            }
            Accepted::OnSpare(stream) => {
                let _ = timeout(REFUSAL_TIMEOUT, serve_connection(stream, permit, identity.acceptor(), None)).await;
            }
        }
    }
}

/// Without a router, its first request is refused, and it is closed.
async fn serve_connection(
    stream: TcpStream,
    handshake: OwnedSemaphorePermit,
    acceptor: TlsAcceptor,
    router: Option<Router>,
) {
    let _ = stream.set_nodelay(true);
    // Calls can be silent for an hour, so only the kernel can notice an operator whose node has gone.
    let _ = sockopt::set_socket_keepalive(&stream, true);
    let _ = sockopt::set_tcp_keepidle(&stream, KEEPALIVE_IDLE);

    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await else { return };
    drop(handshake);

    let mut builder = http1::Builder::new();
    builder.max_buf_size(BUFFER).keep_alive(router.is_some());

    let service = service_fn(move |request| {
        let router = router.clone();
        async move {
            match router {
                Some(router) => router.oneshot(request).await,
                None => Ok(refuse(request).await),
            }
        }
    });
    let _ = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

async fn refuse(request: Request<Incoming>) -> Response {
    // Closing a socket with unread data resets it, and the caller would see that in place of the error.
    let mut body = request.into_body();
    while let Some(Ok(_)) = body.frame().await {}

    http::failure(&descriptors::refusal("nothing was done"))
}
