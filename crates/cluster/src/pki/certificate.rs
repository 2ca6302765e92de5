//! Reads certificates and their keys.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::error::Error;

/// The cryptography behind every TLS connection of the gateway and the controllers.
#[expect(deprecated, reason = "the sidecar uses this provider, to stay small")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A key and its certificates, from PEM.
pub fn certified_key(pem: &[u8]) -> Result<Arc<CertifiedKey>, Error> {
    let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_slice(pem)?;

    Ok(Arc::new(CertifiedKey::from_der(chain, key, &provider())?))
}

/// When a certificate expires, since the Unix epoch. One that cannot be parsed expired at the epoch.
pub(super) fn expiry(certificate: &CertificateDer<'_>) -> Duration {
    let Ok((_, parsed)) = x509_parser::parse_x509_certificate(certificate) else {
        return Duration::ZERO;
    };

    let seconds = parsed.validity().not_after.timestamp();
    Duration::from_secs(seconds.try_into().unwrap_or(0))
}

/// How long a certificate has left.
pub fn time_left(certificate: &CertificateDer<'_>) -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    expiry(certificate).saturating_sub(now)
}
