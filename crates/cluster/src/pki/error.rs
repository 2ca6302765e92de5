//! What can go wrong with certificates.

use rustls::client::VerifierBuilderError;
use rustls::pki_types::pem;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot read a certificate or key: {0}")]
    Pem(#[from] pem::Error),
    #[error(transparent)]
    Verifier(#[from] VerifierBuilderError),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}
