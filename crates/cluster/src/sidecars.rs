//! Mutual TLS to sidecars. The controllers dial the control link here, and the gateway its calls. The link to a
//! broker is dialled in the same way.
//!
//! A connection is made only to the very pod that an [`Address`] names: another pod with its IP fails the handshake.

mod address;
mod idle_pool;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

pub use address::Address;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
pub use idle_pool::Connection;
use idle_pool::IdlePool;
use ptyard_protocol::{broker, layout};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::pki::{self, Authority, ExpiryTolerantVerifier};
use crate::tcp;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Dials sidecars as the operator, and keeps a few idle connections to each.
pub struct Sidecars {
    authority: Arc<Authority>,
    for_calls: TlsConnector,
    for_links: TlsConnector,
    idle: Arc<IdlePool>,
}

impl Sidecars {
    pub fn new(authority: Arc<Authority>) -> Result<Arc<Self>, pki::Error> {
        let for_calls = pki::operator_client_config(&authority)?;

        let verifier = ExpiryTolerantVerifier::new(authority.roots())?;
        let mut for_links = for_calls.clone();
        for_links.dangerous().set_certificate_verifier(Arc::new(verifier));

        Ok(Arc::new(Self {
            authority,
            for_calls: Arc::new(for_calls).into(),
            for_links: Arc::new(for_links).into(),
            idle: Arc::default(),
        }))
    }

    pub fn authority(&self) -> &Arc<Authority> {
        &self.authority
    }

    /// Dials for the control link, over which certificates are renewed. It accepts this very pod's expired one, or a
    /// long outage of the operator would leave running work out of reach for good.
    pub async fn dial_link(&self, address: &Address) -> io::Result<TlsStream<TcpStream>> {
        dial(&self.for_links, address).await
    }

    /// Dials a pod of the AccessBroker with this UID. It starts with the broker's first certificate, however old.
    pub async fn dial_broker(&self, uid: &str, ip: IpAddr) -> io::Result<TlsStream<TcpStream>> {
        dial_as(&self.for_links, pki::broker_name(uid), (ip, broker::LINK_PORT).into()).await
    }

    /// A connection that can take a request now.
    pub async fn connection(&self, address: &Address) -> io::Result<Connection> {
        if let Some(connection) = self.idle.take(&address.pod_uid) {
            return Ok(connection);
        }

        let stream = TokioIo::new(dial(&self.for_calls, address).await?);
        let handshake = http1::Builder::new().max_buf_size(tcp::HTTP_BUFFER).handshake(stream);
        let (connection, driver) = handshake.await.map_err(io::Error::other)?;

        let idle = self.idle.clone();
        let pod_uid = address.pod_uid.clone();
        tokio::spawn(async move {
            // A failure also reaches the request that it interrupts.
            let _ = driver.with_upgrades().await;
            idle.remove_closed(&pod_uid);
        });

        Ok(connection)
    }

    /// Keeps a connection for another call, once its response has been read.
    pub fn keep(&self, address: &Address, mut connection: Connection) {
        let idle = self.idle.clone();
        let pod_uid = address.pod_uid.clone();

        tokio::spawn(async move {
            if connection.ready().await.is_ok() {
                idle.put(pod_uid, connection);
            }
        });
    }
}

async fn dial(connector: &TlsConnector, address: &Address) -> io::Result<TlsStream<TcpStream>> {
    dial_as(connector, pki::pod_name(&address.pod_uid), (address.ip, layout::PORT).into()).await
}

async fn dial_as(connector: &TlsConnector, name: String, address: SocketAddr) -> io::Result<TlsStream<TcpStream>> {
    let name = ServerName::try_from(name).map_err(io::Error::other)?;
    let connect = async {
        let stream = TcpStream::connect(address).await?;
        tcp::tune(&stream);
        connector.connect(name, stream).await
    };

    match timeout(CONNECT_TIMEOUT, connect).await {
        Ok(connected) => connected,
        Err(_) => Err(io::ErrorKind::TimedOut.into()),
    }
}
