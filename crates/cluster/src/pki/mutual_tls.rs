//! The TLS settings of connections on which both ends show a certificate from our authority.

use std::sync::Arc;

use rustls::client::Resumption;
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, ServerConfig};

use super::authority::Authority;
use super::certificate::provider;
use super::error::Error;
use super::renewing_certificate::RenewingCertificate;

/// How the operator dials sidecars and the archive.
pub fn operator_client_config(authority: &Arc<Authority>) -> Result<ClientConfig, Error> {
    let issuer = authority.clone();
    let certificate = RenewingCertificate::new(authority.lifetime / 2, move || issuer.for_operator())?;

    let mut config = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .with_root_certificates(authority.roots())
        .with_client_cert_resolver(Arc::new(certificate));
    config.resumption = Resumption::disabled();
    Ok(config)
}

/// How the archive accepts the operator. A pod's certificate is for serving only, so it does not get in.
pub fn archive_server_config(authority: &Arc<Authority>) -> Result<ServerConfig, Error> {
    let issuer = authority.clone();
    let certificate = RenewingCertificate::new(authority.lifetime / 2, move || issuer.for_archive())?;
    let verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(authority.roots()), provider()).build()?;

    let mut config = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(Arc::new(certificate));
    config.send_tls13_tickets = 0;
    Ok(config)
}
