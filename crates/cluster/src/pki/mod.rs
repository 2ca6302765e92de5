//! The operator's certificate authority, and the certificates that it issues.
//!
//! Pods and brokers get certificates for serving only, each under a name of its own. So nothing in one pod opens another, and a
//! reused pod IP is noticed.

mod authority;
mod certificate;
mod error;
mod expiry_tolerant_verifier;
mod mutual_tls;
mod renewing_certificate;

pub use authority::{ARCHIVE_NAME, Authority, AuthorityPem, broker_name, pod_name};
pub use certificate::{certified_key, provider, time_left};
pub use error::Error;
pub(crate) use expiry_tolerant_verifier::ExpiryTolerantVerifier;
pub use mutual_tls::archive_server_config;
pub(crate) use mutual_tls::operator_client_config;
pub use renewing_certificate::RenewingCertificate;
