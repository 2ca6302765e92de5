//! What the hosted console is started with.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::{self, PemObject};
use url::Url;

pub struct Settings {
    pub url: PublicUrl,
    /// Holds `tls.crt` and `tls.key`. Without it, a proxy in front has to end TLS.
    pub tls_folder: Option<PathBuf>,
    pub assets: PathBuf,
    pub api_server: http::Uri,
    pub api_server_ca: PathBuf,
    pub provider: ProviderSettings,
    /// For the picker of people who may not list namespaces. The page shows the first one first.
    pub namespaces: Vec<String>,
    pub session_lifetime: Duration,
}

pub struct ProviderSettings {
    /// Exactly as the provider writes it, since a slash at its end matters.
    pub issuer: String,
    pub client_id: String,
    /// Read at each use, so that a new secret needs no restart.
    pub client_secret_file: Option<PathBuf>,
    pub scopes: Vec<String>,
    /// More parameters of the authorization request.
    pub auth_params: Vec<(String, String)>,
    /// Trusted beside the public authorities.
    pub ca_file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the issuer {0:?} must be an https:// URL")]
    Issuer(String),
    #[error("{0:?} is not the name of a namespace")]
    Namespace(String),
    #[error("{} has no index.html", .0.display())]
    Assets(PathBuf),
    #[error("cannot read certificates from {}", path.display())]
    Certificates { path: PathBuf, source: pem::Error },
    #[error("cannot serve TLS")]
    Tls(#[from] ptyard_cluster::pki::Error),
    #[error("cannot make a client for the provider")]
    ProviderClient(#[from] reqwest::Error),
}

/// The origin at which browsers reach the console.
#[derive(Debug, Clone)]
pub struct PublicUrl(Url);

impl PublicUrl {
    /// As a browser writes it in `Origin`.
    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub(crate) fn with_path(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(path);
        url
    }

    /// The page, which keeps its place in the fragment.
    pub(crate) fn page(&self, fragment: &str) -> Url {
        let mut url = self.0.clone();
        url.set_fragment(Some(fragment).filter(|fragment| !fragment.is_empty()));
        url
    }
}

impl FromStr for PublicUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Self(Url::parse(text).map_err(|error| error.to_string())?);

        if url.0.scheme() != "https" {
            return Err("must start with https://, since the session's cookie is sent only over TLS".into());
        }
        if url.0.as_str() != format!("{}/", url.origin()) {
            return Err("must be only a host and a port, such as https://ptyard.example.com".into());
        }
        Ok(url)
    }
}

/// At least one.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, StartError> {
    let read = || {
        let certificates: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
        if certificates.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(certificates) }
    };
    read().map_err(|source| StartError::Certificates { path: path.into(), source })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_url_is_an_https_origin() {
        let origin = |text: &str| text.parse::<PublicUrl>().map(|url| url.origin());

        assert_eq!(origin("https://Ptyard.example:443/").unwrap(), "https://ptyard.example");
        assert_eq!(origin("https://ptyard.example:8443").unwrap(), "https://ptyard.example:8443");

        assert!(origin("http://ptyard.example").unwrap_err().contains("https://"));
        assert!(origin("https://example.com/ptyard").unwrap_err().contains("only a host"));
        assert!(origin("https://user@ptyard.example").is_err());
    }

    #[test]
    fn no_place_leads_away_from_the_page() {
        let url: PublicUrl = "https://ptyard.example".parse().unwrap();

        assert_eq!(url.page("").as_str(), "https://ptyard.example/");
        assert_eq!(url.page("/tasks?a=%20").as_str(), "https://ptyard.example/#/tasks?a=%20");
        assert_eq!(url.page("//other.example/\r\nA: b").as_str(), "https://ptyard.example/#//other.example/A:%20b");
    }
}
