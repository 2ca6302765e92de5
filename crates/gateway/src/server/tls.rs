//! The gateway's side of the TLS handshake.
//!
//! The API server is told from other clients by the server name that it asks for.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use ptyard_cluster::pki::{self, Authority, RenewingCertificate};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{Acceptor, ClientHello, NoClientAuth, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::server::TlsStream;

use crate::config::Config;
use crate::preview::PreviewDomain;

#[derive(Clone)]
pub struct Tls {
    certificates: Arc<Certificates>,
    for_api_server: Arc<ServerConfig>,
    /// It asks for no client certificate, because a browser would show its user a dialog.
    for_others: Arc<ServerConfig>,
}

impl Tls {
    /// The API server is asked for its certificate only if the gateway is `aggregated`.
    pub fn new(certificates: Arc<Certificates>, aggregated: bool) -> Result<Self, rustls::Error> {
        let for_others = server_config(certificates.clone(), Arc::new(NoClientAuth))?;
        let for_api_server = if aggregated {
            let algorithms = pki::provider().signature_verification_algorithms;
            server_config(certificates.clone(), Arc::new(AnyCertificate { algorithms }))?
        } else {
            for_others.clone()
        };

        Ok(Self { certificates, for_api_server, for_others })
    }

    pub async fn accept(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;

        let config = if self.certificates.is_for_api_server(&handshake.client_hello()) {
            self.for_api_server.clone()
        } else {
            self.for_others.clone()
        };
        handshake.into_stream(config).await
    }
}

fn server_config(
    certificates: Arc<Certificates>,
    client_verifier: Arc<dyn ClientCertVerifier>,
) -> Result<Arc<ServerConfig>, rustls::Error> {
    let mut config = ServerConfig::builder_with_provider(pki::provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(client_verifier)
        .with_cert_resolver(certificates);
    config.alpn_protocols = vec![b"http/1.1".to_vec()];

    Ok(Arc::new(config))
}

/// The certificates that the gateway shows.
#[derive(Debug)]
pub struct Certificates {
    service_name: String,
    /// From our own authority, which is the only one that the API server trusts.
    own: RenewingCertificate,
    /// The user's, for everyone else.
    supplied: Option<RenewingCertificate>,
}

impl Certificates {
    pub fn new(config: &Config, authority: Arc<Authority>) -> Result<Self, pki::Error> {
        Self::load(config, &config.other_names, config.certificate_folder.clone(), authority)
    }

    /// Those of the port of previews. A proxy in front of it can ask for the Service's name, and verify that.
    pub fn for_previews(
        config: &Config,
        domain: &PreviewDomain,
        authority: Arc<Authority>,
    ) -> Result<Self, pki::Error> {
        Self::load(config, &[domain.wildcard()], config.preview_certificate_folder.clone(), authority)
    }

    fn load(
        config: &Config,
        other_names: &[String],
        folder: Option<PathBuf>,
        authority: Arc<Authority>,
    ) -> Result<Self, pki::Error> {
        let mut names = vec![config.service_name.clone()];
        names.extend_from_slice(other_names);
        let own = RenewingCertificate::new(authority.lifetime / 2, move || authority.for_gateway(names.clone()))?;

        let supplied = folder.map(RenewingCertificate::from_folder).transpose()?;

        Ok(Self { service_name: config.service_name.clone(), own, supplied })
    }

    fn is_for_api_server(&self, hello: &ClientHello<'_>) -> bool {
        hello.server_name() == Some(&self.service_name)
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        match &self.supplied {
            Some(supplied) if !self.is_for_api_server(&hello) => Some(supplied.get()),
            _ => Some(self.own.get()),
        }
    }
}

/// Proves that a client holds its certificate's key, and no more. Whether the certificate is the front proxy's is
/// decided per request, against an authority that can change, and any other certificate just counts for nothing.
#[derive(Debug)]
struct AnyCertificate {
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for AnyCertificate {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
