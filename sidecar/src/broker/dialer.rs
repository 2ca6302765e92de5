//! Connects to the broker over TLS. Only the AccessBroker that the settings name has the certificate for it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use ptyard_protocol::broker::PORT;
use ptyard_protocol::layout;
use ptyard_protocol::link::{BrokerAccess, BrokerEndpoint};
use rustix::net::sockopt;
use rustls::client::Resumption;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};
use tokio_rustls::TlsConnector;

use crate::crypto;
use crate::host::Host;

/// What one connection buffers.
pub const BUFFER: usize = 128 * 1024;
const ATTEMPT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(250);
/// How long a call waits for a broker that is restarting: it lets its calls end for 20 s, and then another starts.
const PATIENCE: Duration = Duration::from_secs(30);
/// A stream can be silent for minutes, so only the kernel can notice a broker whose node has gone.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(30);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Dialer {
    host: Arc<Host>,
    connector: OnceLock<TlsConnector>,
}

impl Dialer {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, connector: OnceLock::new() }
    }

    pub fn access(&self) -> Box<BrokerAccess> {
        self.host.settings().broker.clone().unwrap_or_default()
    }

    /// The error is a sentence for the caller.
    pub async fn dial(&self) -> Result<SendRequest<Incoming>, String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let BrokerAccess { name, endpoint, outage, .. } = *self.access();
            let Some(endpoint) = endpoint else {
                return Err(outage.unwrap_or_else(|| format!("the AccessBroker {name} has no address yet")));
            };

            let error = match timeout(ATTEMPT, self.connect(&endpoint)).await {
                Ok(Ok(sender)) => return Ok(sender),
                Ok(Err(error)) => error,
                Err(elapsed) => elapsed.into(),
            };
            if Instant::now() >= deadline {
                return Err(outage.unwrap_or_else(|| format!("cannot reach the AccessBroker {name}: {error}")));
            }
            sleep(PAUSE).await;
        }
    }

    async fn connect(&self, endpoint: &BrokerEndpoint) -> io::Result<SendRequest<Incoming>> {
        let name = ServerName::try_from(endpoint.server_name.clone()).map_err(io::Error::other)?;
        let stream = TcpStream::connect((endpoint.address, PORT)).await?;
        stream.set_nodelay(true)?;
        sockopt::set_socket_keepalive(&stream, true)?;
        sockopt::set_tcp_keepidle(&stream, KEEPALIVE_IDLE)?;
        sockopt::set_tcp_keepintvl(&stream, KEEPALIVE_INTERVAL)?;
        let stream = self.connector()?.connect(name, stream).await?;

        let handshake = http1::Builder::new().max_buf_size(BUFFER).handshake(TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(io::Error::other)?;
        tokio::spawn(connection.with_upgrades());
        Ok(sender)
    }

    fn connector(&self) -> io::Result<&TlsConnector> {
        if let Some(connector) = self.connector.get() {
            return Ok(connector);
        }

        let pem = fs::read(self.host.paths.tls.join(layout::CA_FILE))?;
        let mut authority = RootCertStore::empty();
        authority.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten());

        let mut config = ClientConfig::builder_with_provider(Arc::new(crypto::provider()))
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(io::Error::other)?
            .with_root_certificates(authority)
            .with_no_client_auth();
        config.resumption = Resumption::disabled();
        Ok(self.connector.get_or_init(|| Arc::new(config).into()))
    }
}
