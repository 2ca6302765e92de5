//! HTTP to the API server or to the gateway endpoint, with the user's credentials.
//!
//! It takes kube's credentials and TLS but not its client, which repeats requests, sets no `TCP_NODELAY` and cannot
//! stream a body.

use std::path::Path;
use std::time::Duration;

use http::{HeaderValue, StatusCode, Uri};
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_protocol::{ApiError, header};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::{self, PemObject};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceBuilder, ServiceExt};

use crate::bearer::BearerToken;
use crate::body::{self, Request, Response};
use crate::error::{Error, NO_SESSION_API, Result};
use crate::settings::Direct;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE_AFTER: Duration = Duration::from_secs(30);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(10);
/// How much of an error that is not a `Status` goes into its message.
const QUOTED_BYTES: usize = 500;

#[derive(Clone)]
pub(crate) struct Transport {
    service: BoxCloneSyncService<Request, Response, BoxError>,
    on_behalf_of: Option<HeaderValue>,
    bearer: Option<BearerToken>,
}

impl Transport {
    pub fn to_gateway(direct: &Direct) -> Result<Self> {
        let url = match direct.url.parse::<Uri>() {
            Ok(url) if url.scheme_str() == Some("https") => url,
            _ => return Err(Error::Config(format!("the gateway's URL {:?} must start with https://", direct.url))),
        };

        let mut config = kube::Config::new(url);
        config.auth_info.token = Some(direct.token.trim().to_owned().into());
        if let Some(file) = &direct.ca_file {
            let authorities =
                read_certificates(file).map_err(|error| Error::Config(format!("{}: {error}", file.display())))?;
            config.root_cert = Some(authorities);
        }
        Self::new(&config)
    }

    pub fn new(config: &kube::Config) -> Result<Self> {
        let tcp = tcp_connector();
        let Some(proxy) = &config.proxy_url else { return Self::with_connector(config, tcp) };

        match proxy.scheme_str() {
            Some("http") => Self::with_connector(config, Tunnel::new(proxy.clone(), tcp)),
            Some(scheme) if scheme.starts_with("socks5") => {
                Self::with_connector(config, SocksV5::new(proxy.clone(), tcp))
            }
            _ => Err(Error::Config("session calls can use an http:// or socks5:// proxy, and no other".into())),
        }
    }

    fn with_connector<C>(config: &kube::Config, connector: C) -> Result<Self>
    where
        C: Service<Uri, Error: Into<BoxError>, Future: Send + 'static> + Clone + Send + Sync + 'static,
        C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    {
        let tls = config.rustls_https_connector_with_connector(connector).map_err(Error::config)?;
        let client = Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(tls);

        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer().map_err(Error::config)?)
            .layer(config.extra_headers_layer().map_err(Error::config)?)
            .map_err(BoxError::from)
            .service(client);
        Ok(Self { service: BoxCloneSyncService::new(service), on_behalf_of: None, bearer: None })
    }

    pub fn with_bearer(self, bearer: BearerToken) -> Self {
        Self { bearer: Some(bearer), ..self }
    }

    pub fn on_behalf_of(&self, name: &str) -> Self {
        let encoded = utf8_percent_encode(name, NON_ALPHANUMERIC).to_string();
        Self { on_behalf_of: encoded.try_into().ok(), ..self.clone() }
    }

    /// The response, whatever its status.
    pub async fn send_unchecked(&self, mut request: Request) -> Result<Response> {
        if let Some(name) = &self.on_behalf_of {
            request.headers_mut().insert(header::ON_BEHALF_OF, name.clone());
        }
        if let Some(bearer) = &self.bearer {
            bearer.authorize(request.headers_mut());
        }
        self.service.clone().oneshot(request).await.map_err(Error::transport)
    }

    /// The response, unless it is an error.
    pub async fn send(&self, request: Request) -> Result<Response> {
        let response = self.send_unchecked(request).await?;
        let status = response.status();
        if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(response);
        }

        let body = body::read_bytes(response).await.unwrap_or_default();
        Err(Error::Api(refusal(status, &body)))
    }
}

fn tcp_connector() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(KEEPALIVE_AFTER));
    tcp.set_keepalive_interval(Some(KEEPALIVE_INTERVAL));
    tcp
}

fn read_certificates(file: &Path) -> std::result::Result<Vec<Vec<u8>>, pem::Error> {
    let mut certificates = Vec::new();
    for certificate in CertificateDer::pem_file_iter(file)? {
        certificates.push(certificate?.to_vec());
    }
    Ok(certificates)
}

/// The gateway always answers with a `Status`. Anything else comes from the API server or a proxy on the way to it.
fn refusal(status: StatusCode, body: &[u8]) -> ApiError {
    if let Ok(error) = serde_json::from_slice(body) {
        return error;
    }

    match status {
        StatusCode::NOT_FOUND => ApiError::new(
            404,
            NO_SESSION_API,
            "the cluster does not serve ptyard's session API; install the chart, or pass --gateway \
             (`ptyard doctor` says which)",
        ),
        StatusCode::SERVICE_UNAVAILABLE => {
            ApiError::unavailable("ptyard's gateway is unavailable; `ptyard doctor` finds out why")
        }
        _ => {
            let text = String::from_utf8_lossy(&body[..body.len().min(QUOTED_BYTES)]);
            ApiError::new(status.as_u16(), "", format!("{status}: {}", text.trim()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_passed_on_and_any_other_error_is_explained() {
        let missing = ApiError::not_found("no such shell");
        assert_eq!(refusal(StatusCode::NOT_FOUND, missing.to_status().as_bytes()), missing);

        assert_eq!(refusal(StatusCode::NOT_FOUND, b"404 page not found").reason, NO_SESSION_API);
        assert_eq!(refusal(StatusCode::BAD_GATEWAY, b"no upstream\n").message, "502 Bad Gateway: no upstream");
    }
}
