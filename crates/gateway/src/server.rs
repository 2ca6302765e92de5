//! The one port behind both doors.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use rustls::pki_types::CertificateDer;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::LazyConfigAcceptor;

use crate::reply::Lingering;
use crate::{Gateway, pki, sidecars};

/// Connections that have not been upgraded. More wait in the kernel's queue.
const CONNECTIONS: usize = 8192;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may wait for its next request. The API server closes its own after 90 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

impl Gateway {
    /// Serves until [`Gateway::close`].
    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> Result<(), pki::Error> {
        let configs = Arc::new([self.serving.config(false)?, self.serving.config(self.config.aggregated)?]);
        let slots = Arc::new(Semaphore::new(CONNECTIONS));
        let accept = async {
            while let Ok(slot) = slots.clone().acquire_owned().await {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        let (gateway, configs) = (self.clone(), configs.clone());
                        self.tasks.spawn(async move { (gateway.connection(stream, &configs).await, slot) });
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accept => {}
            () = self.front_proxy.follow(self.client.clone()), if self.config.aggregated => {}
            () = self.closing.cancelled() => {}
        }
        Ok(())
    }

    async fn connection(self: Arc<Self>, stream: TcpStream, configs: &[Arc<ServerConfig>; 2]) {
        sidecars::tune(&stream);
        let handshake = async {
            let start = LazyConfigAcceptor::new(Default::default(), stream).await?;
            let config = configs[usize::from(self.serving.asks_for_certificate(&start.client_hello()))].clone();
            start.into_stream(config).await
        };
        let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, handshake).await else { return };
        let chain: Arc<[CertificateDer<'static>]> = stream.get_ref().1.peer_certificates().unwrap_or_default().into();

        let service = service_fn(|request: http::Request<hyper::body::Incoming>| {
            let (gateway, chain) = (self.clone(), chain.clone());
            let request = request.map(|body| Lingering(Some(body)).boxed_unsync());
            Box::pin(async move { Ok::<_, Infallible>(gateway.handle(&chain, request).await) })
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(sidecars::BUFFER);
        let connection = http.serve_connection(TokioIo::new(stream), service).with_upgrades();
        tokio::pin!(connection);
        tokio::select! {
            _ = &mut connection => {}
            () = self.closing.cancelled() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }
}
