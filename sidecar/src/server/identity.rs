//! The pod's certificate, and the demand for the operator's.
//!
//! The listener asks for an acceptor for each connection, and the link brings renewed certificates.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use ptyard_protocol::layout;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::paths::Paths;
use crate::{crypto, store};

pub struct Identity {
    authority: Arc<RootCertStore>,
    /// Where a renewed certificate is kept, so that it outlasts a restart of the container.
    renewed_file: PathBuf,
    config: Mutex<Arc<ServerConfig>>,
}

impl Identity {
    /// Prefers a renewed certificate to the one that the pod was given.
    pub fn load(paths: &Paths) -> io::Result<Self> {
        let authority_pem = read(&paths.tls.join(layout::CA_FILE))?;
        let mut authority = RootCertStore::empty();
        authority.add_parsable_certificates(CertificateDer::pem_slice_iter(&authority_pem).flatten());
        let authority = Arc::new(authority);

        let load = |path: &Path| server_config(&authority, &read(path)?);
        let renewed_file = paths.run.join(layout::IDENTITY_FILE);
        let config = match load(&renewed_file) {
            Ok(config) => config,
            Err(_) => load(&paths.tls.join(layout::IDENTITY_FILE))?,
        };
        Ok(Self { authority, renewed_file, config: Mutex::new(config) })
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.config.lock().clone().into()
    }

    /// Takes a new key and certificate, for the connections that come after.
    pub fn renew(&self, pem: &str) -> io::Result<()> {
        *self.config.lock() = server_config(&self.authority, pem.as_bytes())?;
        store::replace(&self.renewed_file, pem.as_bytes())
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
}

/// `pem` holds the pod's key and its certificates.
fn server_config(authority: &Arc<RootCertStore>, pem: &[u8]) -> io::Result<Arc<ServerConfig>> {
    let provider = Arc::new(crypto::provider());
    // Pods' certificates come from the same authority but are for servers only, so this refuses them as clients.
    let verifier = WebPkiClientVerifier::builder_with_provider(authority.clone(), provider.clone())
        .build()
        .map_err(io::Error::other)?;

    let key = PrivateKeyDer::from_pem_slice(pem).map_err(io::Error::other)?;
    let certificates = CertificateDer::pem_slice_iter(pem).flatten().collect();
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(io::Error::other)?
        .with_client_cert_verifier(verifier)
        .with_single_cert(certificates, key)
        .map_err(io::Error::other)?;

    // No session is resumed, so every connection shows the current certificate.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}
