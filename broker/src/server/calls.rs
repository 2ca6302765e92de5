//! Takes sidecars' connections. Each belongs to the pod whose token its first request shows, and ends with that grant.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use axum::serve::Listener;
use http::HeaderValue;
use http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use ptyard_protocol::broker::TOKEN_HEADER;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::identity::Identity;
use super::router;
use super::strangers::{Stranger, Strangers};
use crate::broker::Broker;
use crate::call::Call;
use crate::limits;
use crate::pod::Pod;
use crate::refusal::{Ground, Refusal};

/// A tunnel can be silent for hours, so only the kernel can notice a pod whose node has gone.
const KEEPALIVE: Duration = Duration::from_secs(60);

struct Connection {
    broker: Arc<Broker>,
    /// Until it has a caller. The permit is its place among all connections.
    stranger: Mutex<Option<(Stranger, OwnedSemaphorePermit)>>,
    caller: SetOnce<Caller>,
}

struct Caller {
    token: String,
    pod: Arc<Pod>,
    places: Arc<[OwnedSemaphorePermit; 2]>,
}

pub async fn serve(
    mut listener: TcpListener,
    broker: Arc<Broker>,
    identity: Arc<Identity>,
    draining: CancellationToken,
) {
    let places = Arc::new(Semaphore::new(limits::CONNECTIONS));
    let strangers = Strangers::new(limits::STRANGERS);

    while let Ok(place) = places.clone().acquire_owned().await {
        let (stream, peer) = Listener::accept(&mut listener).await;
        let Some(stranger) = strangers.admit(peer.ip()) else { continue };

        let stranger = Mutex::new(Some((stranger, place)));
        let connection = Arc::new(Connection { broker: broker.clone(), stranger, caller: SetOnce::new() });
        broker.tasks.spawn(connection.run(stream, identity.for_calls(), draining.clone()));
    }
}

impl Connection {
    async fn run(self: Arc<Self>, stream: TcpStream, acceptor: TlsAcceptor, draining: CancellationToken) {
        let _ = stream.set_nodelay(true);
        let _ = SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));

        tokio::select! {
            () = self.clone().speak_http(stream, acceptor, draining) => {}
            () = self.unwelcome() => {}
        }
    }

    /// Returns once it has been a stranger for too long, or its pod's grant is gone.
    async fn unwelcome(&self) {
        if let Ok(caller) = timeout(limits::STRANGER_TIME, self.caller.wait()).await {
            caller.pod.revoked.cancelled().await;
        }
    }

    async fn speak_http(self: Arc<Self>, stream: TcpStream, acceptor: TlsAcceptor, draining: CancellationToken) {
        let Ok(stream) = acceptor.accept(stream).await else { return };
        let service = service_fn(move |request: http::Request<_>| self.clone().answer(request.map(Body::new)));

        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(limits::IDLE).max_buf_size(limits::BUFFER);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());

        if draining.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Infallible> {
        let route = router::Route::of(request.method(), request.uri());
        let token = request.headers().get(TOKEN_HEADER).and_then(|token| token.to_str().ok());
        let token = token.unwrap_or_default().to_owned();

        match self.identify(token).await {
            Ok(caller) => {
                caller.pod.rate.until_ready().await;
                let call = Call::new(self.broker.clone(), caller.pod.clone(), route.kind(), caller.places.clone());
                Ok(route.answer(call, request).await)
            }
            Err(refusal) => {
                let kind: &str = route.kind().into();
                let verdict: &str = refusal.ground.into();
                tracing::info!(kind, verdict, cause = refusal.message, "call");
                self.broker.metrics.call_ended(kind, verdict);

                let mut response = refusal.to_response(route.form());
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                Ok(response)
            }
        }
    }

    async fn identify(&self, token: String) -> Result<&Caller, Refusal> {
        if !self.caller.initialized() {
            let pod = self.broker.identify(&token).await?;
            let Ok(own_place) = pod.connections.clone().try_acquire_owned() else {
                return Err(Ground::Busy.because(format!("this pod has {} connections open", limits::POD_CONNECTIONS)));
            };
            if let Some((_, place)) = self.stranger.lock().take() {
                let _ = self.caller.set(Caller { token: token.clone(), pod, places: Arc::new([place, own_place]) });
            }
        }

        let caller = self.caller.get().filter(|caller| caller.token == token && !caller.pod.revoked.is_cancelled());
        caller.ok_or_else(|| Ground::Identity.because("this connection was opened with a token that no longer holds"))
    }
}
