//! The operator's certificate authority. Pods get certificates for serving only, each under a name of its own, so
//! nothing in one pod opens another and a reused pod IP is noticed.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use ring::hmac;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};

const AUTHORITY_LIFETIME: Duration = Duration::from_secs(30 * 365 * 24 * 3600);
/// Certificates begin this long ago, for nodes whose clocks are behind.
const BACKDATE: Duration = Duration::from_secs(3600);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot read a certificate or key: {0}")]
    Pem(#[from] pem::Error),
    #[error(transparent)]
    Verifier(#[from] rustls::client::VerifierBuilderError),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}

#[expect(deprecated, reason = "the sidecar uses this provider, to stay small")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
    key: String,
    /// How long the certificates that it issues last. Each is renewed at half of that.
    pub lifetime: Duration,
}

fn parameters(common_name: &str, names: Vec<String>, lifetime: Duration) -> Result<CertificateParams, Error> {
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.not_before = (SystemTime::now() - BACKDATE).into();
    parameters.not_after = (SystemTime::now() + lifetime).into();
    Ok(parameters)
}

/// The name in a pod's certificate.
pub fn pod_name(pod_uid: &str) -> String {
    format!("{pod_uid}.pod.ptyard.dev")
}

/// A key and its certificates, from PEM.
pub fn certified(pem: &[u8]) -> Result<Arc<CertifiedKey>, Error> {
    let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?;
    Ok(Arc::new(CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(pem)?, &provider())?))
}

/// When a certificate ends, since the Unix epoch.
fn end(certificate: &CertificateDer<'_>) -> Duration {
    let end = x509_parser::parse_x509_certificate(certificate)
        .map_or(0, |(_, parsed)| parsed.validity().not_after.timestamp());
    Duration::from_secs(end.max(0) as u64)
}

/// How long a certificate has left.
pub fn time_left(certificate: &CertificateDer<'_>) -> Duration {
    end(certificate).saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// Checks a certificate as usual, except that it may have expired.
#[derive(Debug)]
pub struct EvenExpired(pub Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for EvenExpired {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.0.verify_server_cert(leaf, chain, name, ocsp, now.min(UnixTime::since_unix_epoch(end(leaf))))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked {
        self.0.verify_tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked {
        self.0.verify_tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}

pub type Checked = Result<HandshakeSignatureValid, rustls::Error>;

impl Authority {
    /// A new authority's certificate and key, as PEM.
    pub fn generate() -> Result<(String, String), Error> {
        let (mut parameters, key) = (parameters("ptyard", Vec::new(), AUTHORITY_LIFETIME)?, KeyPair::generate()?);
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok((parameters.self_signed(&key)?.pem(), key.serialize_pem()))
    }

    pub fn load(certificate: String, key: String, lifetime: Duration) -> Result<Self, Error> {
        Ok(Self {
            issuer: Issuer::from_ca_cert_pem(&certificate, KeyPair::from_pem(&key)?)?,
            certificate,
            key,
            lifetime,
        })
    }

    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    pub fn roots(&self) -> RootCertStore {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(self.certificate.as_bytes()).flatten());
        roots
    }

    /// A key for another purpose that every replica derives alike.
    pub fn secret(&self, purpose: &str) -> Vec<u8> {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.key.as_bytes()), purpose.as_bytes()).as_ref().into()
    }

    fn issue(&self, common_name: &str, names: Vec<String>, purpose: ExtendedKeyUsagePurpose) -> Result<String, Error> {
        let (mut parameters, key) = (parameters(common_name, names, self.lifetime)?, KeyPair::generate()?);
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![purpose];
        parameters.use_authority_key_identifier_extension = true;
        Ok(key.serialize_pem() + &parameters.signed_by(&key, &self.issuer)?.pem())
    }

    /// A pod's key and certificate, as PEM.
    pub fn for_pod(&self, pod_uid: &str) -> Result<String, Error> {
        self.issue("ptyard sidecar", vec![pod_name(pod_uid)], ExtendedKeyUsagePurpose::ServerAuth)
    }

    pub fn for_gateway(&self, names: Vec<String>) -> Result<Arc<CertifiedKey>, Error> {
        certified(self.issue("ptyard gateway", names, ExtendedKeyUsagePurpose::ServerAuth)?.as_bytes())
    }

    /// The one kind of certificate that sidecars accept. It never leaves the operator's memory.
    pub fn for_operator(&self) -> Result<Arc<CertifiedKey>, Error> {
        certified(self.issue("ptyard operator", Vec::new(), ExtendedKeyUsagePurpose::ClientAuth)?.as_bytes())
    }
}

/// A certificate that is made anew, when it is next wanted, once it has reached an age.
pub struct Renewing {
    make: Box<dyn Fn() -> Result<Arc<CertifiedKey>, Error> + Send + Sync>,
    age: Duration,
    current: parking_lot::Mutex<(Arc<CertifiedKey>, SystemTime)>,
}

impl Renewing {
    pub fn new(
        age: Duration,
        make: impl Fn() -> Result<Arc<CertifiedKey>, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Ok(Self { current: (make()?, SystemTime::now()).into(), make: Box::new(make), age })
    }

    pub fn get(&self) -> Arc<CertifiedKey> {
        let (key, made) = &mut *self.current.lock();
        if made.elapsed().is_ok_and(|age| age >= self.age) {
            *made = SystemTime::now();
            match (self.make)() {
                Ok(renewed) => *key = renewed,
                Err(error) => tracing::warn!(%error, "cannot renew a certificate; the old one stays"),
            }
        }
        key.clone()
    }
}

impl std::fmt::Debug for Renewing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Renewing")
    }
}
