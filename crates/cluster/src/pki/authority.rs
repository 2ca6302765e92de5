//! Issues the certificates of pods, of brokers, of the gateway, of the archive and of the operator as a client.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use ring::hmac;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;

use super::certificate::certified_key;
use super::error::Error;

const AUTHORITY_LIFETIME: Duration = Duration::from_secs(30 * 365 * 24 * 3600);
/// Certificates begin this long ago, for nodes whose clocks are behind.
const BACKDATE: Duration = Duration::from_secs(3600);
const TOKEN_BYTES: usize = 16;

/// The certificate authority that every replica loads from one Secret.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pem: AuthorityPem,
    /// How long the certificates that it issues last. Each is renewed at half of that.
    pub lifetime: Duration,
}

/// An authority as it is stored.
pub struct AuthorityPem {
    pub certificate: String,
    pub key: String,
}

/// The name in the archive's certificate. No pod's name can equal it.
pub const ARCHIVE_NAME: &str = "archive.ptyard.dev";

/// The name in a pod's certificate.
pub fn pod_name(pod_uid: &str) -> String {
    format!("{pod_uid}.pod.ptyard.dev")
}

/// The name in a broker's certificate. The UID is the AccessBroker's.
pub fn broker_name(uid: &str) -> String {
    format!("{uid}.broker.ptyard.dev")
}

impl Authority {
    /// Makes a new authority.
    pub fn generate() -> Result<AuthorityPem, Error> {
        let mut parameters = parameters("ptyard", Vec::new(), AUTHORITY_LIFETIME)?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];

        let key = KeyPair::generate()?;
        let certificate = parameters.self_signed(&key)?;
        Ok(AuthorityPem { certificate: certificate.pem(), key: key.serialize_pem() })
    }

    /// Loads an authority from its certificate and key, as PEM.
    pub fn load(certificate: String, key: String, lifetime: Duration) -> Result<Self, Error> {
        let issuer = Issuer::from_ca_cert_pem(&certificate, KeyPair::from_pem(&key)?)?;
        Ok(Self { issuer, pem: AuthorityPem { certificate, key }, lifetime })
    }

    /// The authority's own certificate, as PEM.
    pub fn certificate(&self) -> &str {
        &self.pem.certificate
    }

    /// A trust store with this authority alone.
    pub fn roots(&self) -> RootCertStore {
        let certificates = CertificateDer::pem_slice_iter(self.pem.certificate.as_bytes()).flatten();

        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        roots
    }

    /// A key for another purpose that every replica derives alike.
    pub fn secret(&self, purpose: &str) -> Vec<u8> {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.pem.key.as_bytes());
        hmac::sign(&key, purpose.as_bytes()).as_ref().to_vec()
    }

    /// What a pod shows its broker while it has this owner.
    pub fn broker_token(&self, pod_uid: &str, owner_uid: &str) -> String {
        let signature = self.secret(&format!("broker token {pod_uid} {owner_uid}"));
        signature[..TOKEN_BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// A pod's key and certificate, as PEM.
    pub fn for_pod(&self, pod_uid: &str) -> Result<String, Error> {
        self.issue("ptyard sidecar", vec![pod_name(pod_uid)], ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// A broker's key and certificate, as PEM.
    pub fn for_broker(&self, uid: &str) -> Result<String, Error> {
        self.issue("ptyard broker", vec![broker_name(uid)], ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// What the gateway shows to its clients.
    pub fn for_gateway(&self, names: Vec<String>) -> Result<Arc<CertifiedKey>, Error> {
        let pem = self.issue("ptyard gateway", names, ExtendedKeyUsagePurpose::ServerAuth)?;
        certified_key(pem.as_bytes())
    }

    /// What the archive shows to the operator.
    pub fn for_archive(&self) -> Result<Arc<CertifiedKey>, Error> {
        let pem = self.issue("ptyard archive", vec![ARCHIVE_NAME.into()], ExtendedKeyUsagePurpose::ServerAuth)?;
        certified_key(pem.as_bytes())
    }

    /// The one kind of certificate that sidecars, brokers and the archive accept. It never leaves the operator's memory.
    pub fn for_operator(&self) -> Result<Arc<CertifiedKey>, Error> {
        let pem = self.issue("ptyard operator", Vec::new(), ExtendedKeyUsagePurpose::ClientAuth)?;
        certified_key(pem.as_bytes())
    }

    /// A new key followed by its certificate, as PEM.
    fn issue(&self, common_name: &str, names: Vec<String>, purpose: ExtendedKeyUsagePurpose) -> Result<String, Error> {
        let mut parameters = parameters(common_name, names, self.lifetime)?;
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![purpose];
        parameters.use_authority_key_identifier_extension = true;

        let key = KeyPair::generate()?;
        let certificate = parameters.signed_by(&key, &self.issuer)?;
        Ok(key.serialize_pem() + &certificate.pem())
    }
}

fn parameters(common_name: &str, names: Vec<String>, lifetime: Duration) -> Result<CertificateParams, Error> {
    let now = SystemTime::now();

    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.not_before = (now - BACKDATE).into();
    parameters.not_after = (now + lifetime).into();
    Ok(parameters)
}
