//! Calls providers and git servers, on connections that are kept. It follows no redirect by itself.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use http::{HeaderMap, HeaderValue, Method, Uri};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use tokio::time::timeout;

use crate::refusal::{Ground, Refusal};
use crate::secrets::Credentials;
use crate::{limits, tls};

/// More than the rules can name at once. Beyond it, the oldest is one whose authority has been replaced.
const CLIENTS: usize = 64;
const IDLE_CONNECTIONS: usize = 32;
const IDLE_TIME: Duration = Duration::from_secs(50);
/// A model can think in silence for longer than a NAT gateway remembers a connection.
const KEEPALIVE: Duration = Duration::from_secs(45);

type Pool = Client<HttpsConnector<HttpConnector>, Body>;

/// One client for each set of private authorities.
#[derive(Default)]
pub struct Upstream {
    clients: Mutex<Vec<(Vec<CertificateDer<'static>>, Pool)>>,
}

pub struct Outgoing {
    pub method: Method,
    pub url: String,
    pub headers: HeaderMap,
    pub body: Body,
    /// How long the head of the answer may take.
    pub patience: Duration,
}

pub struct Failure {
    pub refusal: Refusal,
    /// Whether the server may have got the request.
    pub was_sent: bool,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        failure.refusal
    }
}

impl Upstream {
    pub async fn send(&self, outgoing: Outgoing, credentials: &Credentials) -> Result<Response, Failure> {
        let unsent = |refusal| Failure { refusal, was_sent: false };
        let sent = |refusal| Failure { refusal, was_sent: true };

        let uri: Uri = outgoing.url.parse().map_err(|_| unsent(Ground::Invalid.because("the URL is not valid")))?;
        let host = uri.host().unwrap_or_default().to_owned();
        let client =
            self.client(&credentials.authorities).map_err(|error| unsent(Refusal::unreachable(&host, &error)))?;

        let mut request = Request::new(outgoing.body);
        *request.method_mut() = outgoing.method;
        *request.uri_mut() = uri;
        *request.headers_mut() = outgoing.headers;
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if let Some((name, value)) = &credentials.header {
            request.headers_mut().insert(name, value.clone());
        }

        let response = match timeout(outgoing.patience, client.request(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() => return Err(unsent(Refusal::unreachable(&host, &error))),
            Ok(Err(error)) => return Err(sent(Refusal::unreachable(&host, &error))),
            Err(elapsed) => return Err(sent(Refusal::unreachable(&host, &elapsed))),
        };

        // It could be neither counted nor searched for the key.
        if response.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(sent(
                Ground::Upstream.because(format!("{host} compressed its answer, which was not asked for")),
            ));
        }
        Ok(response.map(Body::new))
    }

    fn client(&self, authorities: &[CertificateDer<'static>]) -> Result<Pool, rustls::Error> {
        let mut clients = self.clients.lock();
        if let Some((_, client)) = clients.iter().find(|(known, _)| known == authorities) {
            return Ok(client.clone());
        }

        let client = new_client(authorities)?;
        if clients.len() == CLIENTS {
            clients.remove(0);
        }
        clients.push((authorities.to_vec(), client.clone()));
        Ok(client)
    }
}

/// The image has no certificates of its own, so the public roots are compiled in.
fn new_client(authorities: &[CertificateDer<'static>]) -> Result<Pool, rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().chain(authorities).cloned());
    let config = ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(Arc::new(roots))
        .with_no_client_auth();

    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE));
    tcp.set_connect_timeout(Some(limits::CONNECT_TIME));
    let connector =
        HttpsConnectorBuilder::new().with_tls_config(config).https_or_http().enable_http1().wrap_connector(tcp);

    Ok(Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIME)
        .pool_max_idle_per_host(IDLE_CONNECTIONS)
        .http1_max_buf_size(limits::BUFFER)
        .build(connector))
}
