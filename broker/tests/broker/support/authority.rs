//! A certificate authority that issues what the operator's does.

use std::net::SocketAddr;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

const NAME: &str = "broker.test";

pub struct Authority(pub CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn generate() -> Self {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, "brokers");
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap())
    }

    /// A key and its certificate, as PEM.
    pub fn issue(&self, purpose: ExtendedKeyUsagePurpose) -> String {
        let mut parameters = CertificateParams::new([NAME.to_owned()]).unwrap();
        parameters.extended_key_usages.push(purpose);

        let key = KeyPair::generate().unwrap();
        parameters.signed_by(&key, &self.0).unwrap().pem() + &key.serialize_pem()
    }

    /// Connects to a broker, with a new certificate for this purpose if there is one.
    pub async fn dial(&self, address: SocketAddr, purpose: Option<ExtendedKeyUsagePurpose>) -> TlsStream<TcpStream> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        #[expect(deprecated, reason = "the broker uses this provider")]
        let provider = rustls::crypto::ring::default_provider();
        let versions = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let builder = versions.unwrap().with_root_certificates(roots);

        let config = match purpose.map(|purpose| self.issue(purpose).into_bytes()) {
            Some(pem) => {
                let chain = vec![CertificateDer::from_pem_slice(&pem).unwrap()];
                builder.with_client_auth_cert(chain, PrivateKeyDer::from_pem_slice(&pem).unwrap()).unwrap()
            }
            None => builder.with_no_client_auth(),
        };
        let stream = TcpStream::connect(address).await.unwrap();
        TlsConnector::from(Arc::new(config)).connect(NAME.try_into().unwrap(), stream).await.unwrap()
    }
}
