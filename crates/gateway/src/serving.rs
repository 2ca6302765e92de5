//! The gateway's side of the TLS handshake.

use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme};

use crate::Config;
use crate::pki::{self, Authority, Checked, Renewing};

/// How soon a change to the user's certificate Secret is noticed, after the kubelet has delivered it.
const RELOAD: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Serving {
    service_name: String,
    own: Renewing,
    supplied: Option<Renewing>,
}

impl Serving {
    pub fn new(config: &Config, authority: Arc<Authority>) -> Result<Self, pki::Error> {
        let names = [std::slice::from_ref(&config.service_name), &config.other_names].concat();
        let supplied = config.certificate_folder.clone().map(|folder| {
            let read = move |name| std::fs::read(folder.join(name)).map_err(rustls::pki_types::pem::Error::Io);
            Renewing::new(RELOAD, move || pki::certified(&[read("tls.key")?, b"\n".into(), read("tls.crt")?].concat()))
        });
        let own = Renewing::new(authority.lifetime / 2, move || authority.for_gateway(names.clone()))?;
        Ok(Self { service_name: config.service_name.clone(), own, supplied: supplied.transpose()? })
    }

    /// Only a client that calls the gateway by the API server's name for it is asked for a certificate. Browsers
    /// would show their user a dialog.
    pub fn asks_for_certificate(&self, hello: &ClientHello<'_>) -> bool {
        hello.server_name() == Some(&self.service_name)
    }

    pub fn config(self: &Arc<Self>, ask_for_certificate: bool) -> Result<Arc<ServerConfig>, Error> {
        let provider = pki::provider();
        let verifier = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = if ask_for_certificate {
            builder.with_client_cert_verifier(verifier)
        } else {
            builder.with_no_client_auth()
        };
        let mut config = builder.with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Arc::new(config))
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.supplied.as_ref().filter(|_| !self.asks_for_certificate(&hello)).unwrap_or(&self.own).get())
    }
}

/// Proves that a client holds its certificate's key, and no more. Whether the certificate is the front proxy's is
/// decided per request, against an authority that can change, and any other certificate just counts for nothing.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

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
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked {
        verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked {
        verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
