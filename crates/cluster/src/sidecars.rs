//! Mutual TLS to sidecars, with a few idle connections kept for each.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use parking_lot::Mutex;
use ptyard_protocol::layout;
use rustls::client::{ResolvesClientCert, Resumption, WebPkiServerVerifier};
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::pki::{self, Authority, EvenExpired, Renewing};

pub type Body = http_body_util::combinators::UnsyncBoxBody<bytes::Bytes, Box<dyn std::error::Error + Send + Sync>>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const IDLE_PER_POD: usize = 4;
/// What one connection buffers of a request or a response.
pub const BUFFER: usize = 128 * 1024;

/// Where a pod's sidecar listens, and who must answer there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub pod_uid: String,
    pub ip: IpAddr,
}

impl Address {
    pub fn of(pod: &Pod) -> Option<Self> {
        Some(Self { pod_uid: pod.metadata.uid.clone()?, ip: pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()? })
    }
}

pub struct Sidecars {
    authority: Arc<Authority>,
    for_calls: TlsConnector,
    for_links: TlsConnector,
    idle: Mutex<HashMap<String, Vec<SendRequest<Body>>>>,
}

impl ResolvesClientCert for Renewing {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        Some(self.get())
    }

    fn has_certs(&self) -> bool {
        true
    }
}

/// Small writes go at once, and the kernel notices a peer that has vanished within about two minutes.
pub fn tune(stream: &TcpStream) {
    let _ = stream.set_nodelay(true);
    let keepalive =
        socket2::TcpKeepalive::new().with_time(Duration::from_secs(45)).with_interval(Duration::from_secs(10));
    let _ = socket2::SockRef::from(stream).set_tcp_keepalive(&keepalive);
}

impl Sidecars {
    pub fn new(authority: Arc<Authority>) -> Result<Arc<Self>, pki::Error> {
        let issuer = authority.clone();
        let mut config = ClientConfig::builder_with_provider(pki::provider())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(authority.roots())
            .with_client_cert_resolver(Arc::new(Renewing::new(authority.lifetime / 2, move || issuer.for_operator())?));
        config.resumption = Resumption::disabled();
        let mut lenient = config.clone();
        let verifier =
            WebPkiServerVerifier::builder_with_provider(authority.roots().into(), pki::provider()).build()?;
        lenient.dangerous().set_certificate_verifier(Arc::new(EvenExpired(verifier)));
        let (for_calls, for_links) = (Arc::new(config).into(), Arc::new(lenient).into());
        Ok(Arc::new(Self { authority, for_calls, for_links, idle: Mutex::default() }))
    }

    pub fn authority(&self) -> &Arc<Authority> {
        &self.authority
    }

    /// For the link, over which certificates are renewed. It accepts this very pod's expired one, or a long outage of
    /// the operator would leave running work out of reach for good.
    pub async fn dial_link(&self, address: &Address) -> io::Result<TlsStream<TcpStream>> {
        Self::dial(&self.for_links, address).await
    }

    async fn dial(connector: &TlsConnector, address: &Address) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(pki::pod_name(&address.pod_uid)).map_err(io::Error::other)?;
        let connect = async {
            let stream = TcpStream::connect((address.ip, layout::PORT)).await?;
            tune(&stream);
            connector.connect(name, stream).await
        };
        tokio::time::timeout(CONNECT_TIMEOUT, connect).await.map_err(|_| io::Error::from(io::ErrorKind::TimedOut))?
    }

    /// A connection that can take a request now.
    pub async fn connection(self: &Arc<Self>, address: &Address) -> io::Result<SendRequest<Body>> {
        let kept = self
            .idle
            .lock()
            .get_mut(&address.pod_uid)
            .and_then(|idle| std::iter::from_fn(|| idle.pop()).find(SendRequest::is_ready));
        if let Some(sender) = kept {
            return Ok(sender);
        }
        let stream = TokioIo::new(Self::dial(&self.for_calls, address).await?);
        let (sender, connection) =
            http1::Builder::new().max_buf_size(BUFFER).handshake(stream).await.map_err(io::Error::other)?;
        let (sidecars, uid) = (self.clone(), address.pod_uid.clone());
        tokio::spawn(async move {
            let _ = connection.with_upgrades().await;
            let mut idle = sidecars.idle.lock();
            let kept: Vec<_> = idle.remove(&uid).into_iter().flatten().filter(|sender| !sender.is_closed()).collect();
            idle.extend((!kept.is_empty()).then_some((uid, kept)));
        });
        Ok(sender)
    }

    /// Keeps a connection for another call, once its response has been read.
    pub fn keep(self: &Arc<Self>, address: &Address, mut sender: SendRequest<Body>) {
        let (sidecars, uid) = (self.clone(), address.pod_uid.clone());
        tokio::spawn(async move {
            if sender.ready().await.is_ok() {
                let mut idle = sidecars.idle.lock();
                let idle = idle.entry(uid).or_default();
                idle.extend((idle.len() < IDLE_PER_POD).then_some(sender));
            }
        });
    }
}
