//! The broker's certificate. The operator renews it over the link, before the broker takes its first call.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use ptyard_protocol::layout::{CA_FILE, IDENTITY_FILE};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::tls;

pub struct Identity {
    operator: Arc<dyn ClientCertVerifier>,
    acceptors: Mutex<Acceptors>,
}

struct Acceptors {
    calls: TlsAcceptor,
    link: TlsAcceptor,
}

impl Identity {
    pub fn load(folder: &Path) -> io::Result<Self> {
        let mut authority = RootCertStore::empty();
        authority.add_parsable_certificates(CertificateDer::pem_slice_iter(&fs::read(folder.join(CA_FILE))?).flatten());
        // Pods' certificates come from the same authority but are for servers only, so this refuses them.
        let verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(authority), tls::provider());
        let operator = verifier.build().map_err(io::Error::other)?;

        let acceptors = Acceptors::new(&fs::read(folder.join(IDENTITY_FILE))?, operator.clone())?;
        Ok(Self { operator, acceptors: Mutex::new(acceptors) })
    }

    pub fn renew(&self, pem: &str) -> io::Result<()> {
        *self.acceptors.lock() = Acceptors::new(pem.as_bytes(), self.operator.clone())?;
        Ok(())
    }

    pub fn for_calls(&self) -> TlsAcceptor {
        self.acceptors.lock().calls.clone()
    }

    pub fn for_link(&self) -> TlsAcceptor {
        self.acceptors.lock().link.clone()
    }
}

impl Acceptors {
    fn new(pem: &[u8], operator: Arc<dyn ClientCertVerifier>) -> io::Result<Self> {
        Ok(Self { calls: acceptor(pem, WebPkiClientVerifier::no_client_auth())?, link: acceptor(pem, operator)? })
    }
}

fn acceptor(pem: &[u8], clients: Arc<dyn ClientCertVerifier>) -> io::Result<TlsAcceptor> {
    let key = PrivateKeyDer::from_pem_slice(pem).map_err(io::Error::other)?;
    let certificates = CertificateDer::pem_slice_iter(pem).flatten().collect();

    let mut config = ServerConfig::builder_with_provider(tls::provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .and_then(|builder| builder.with_client_cert_verifier(clients).with_single_cert(certificates, key))
        .map_err(io::Error::other)?;
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
}
