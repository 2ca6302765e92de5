//! The one source of ciphers and of secure random bytes.

use rustls::crypto::CryptoProvider;

#[expect(deprecated, reason = "the other provider would take much of the sidecar's memory budget")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
