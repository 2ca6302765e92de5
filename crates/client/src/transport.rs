//! HTTP and WebSockets to either door.
//!
//! It takes kube's credentials and TLS but not its client, which repeats requests, sets no `TCP_NODELAY` and cannot stream a body.

use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http::header::{self, HeaderValue};
use http::{Method, StatusCode, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::upgrade::Upgraded;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::ConfigExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_protocol::{ApiError, PREFIX, limits};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceBuilder, ServiceExt};

use crate::{Direct, Error, Result};

pub type Body = UnsyncBoxBody<Bytes, std::io::Error>;
pub type Socket = WebSocketStream<TokioIo<Upgraded>>;
pub(crate) type Request = http::Request<Body>;
pub(crate) type Response = http::Response<Incoming>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The largest answer that is read into memory. A workspace decides what it sends.
const ANSWER: usize = 8 * limits::ACP_MESSAGE;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone)]
pub(crate) struct Transport(BoxCloneSyncService<Request, Response, BoxError>);

impl Transport {
    pub fn direct(direct: &Direct) -> Result<Self> {
        let url = direct.url.parse::<Uri>().ok().filter(|url| url.scheme_str() == Some("https"));
        let mut config =
            kube::Config::new(url.ok_or_else(|| {
                Error::Config(format!("the gateway's URL {:?} must start with https://", direct.url))
            })?);
        config.auth_info.token = Some(direct.token.trim().to_owned().into());
        if let Some(file) = &direct.ca_file {
            let read = CertificateDer::pem_file_iter(file)
                .and_then(|all| all.map(|one| one.map(|der| der.to_vec())).collect());
            config.root_cert = Some(read.map_err(|error| Error::Config(format!("{}: {error}", file.display())))?);
        }
        Self::new(&config)
    }

    pub fn new(config: &kube::Config) -> Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        tcp.set_keepalive_interval(Some(Duration::from_secs(10)));
        match config.proxy_url.clone() {
            None => Self::over(config, tcp),
            Some(proxy) if proxy.scheme_str().is_some_and(|scheme| scheme.starts_with("socks5")) => {
                Self::over(config, SocksV5::new(proxy, tcp))
            }
            Some(proxy) if proxy.scheme_str() == Some("http") => Self::over(config, Tunnel::new(proxy, tcp)),
            Some(_) => Err(Error::Config("session calls can use an http:// or socks5:// proxy, and no other".into())),
        }
    }

    fn over<C>(config: &kube::Config, connector: C) -> Result<Self>
    where
        C: Service<Uri, Error: Into<BoxError>, Future: Send + 'static> + Clone + Send + Sync + 'static,
        C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    {
        let unusable = |error: kube::Error| Error::Config(crate::error::describe(&error));
        let https = config.rustls_https_connector_with_connector(connector).map_err(unusable)?;
        let client =
            hyper_util::client::legacy::Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(https);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer().map_err(unusable)?)
            .layer(config.extra_headers_layer().map_err(unusable)?)
            .map_err(BoxError::from)
            .service(client);
        Ok(Self(BoxCloneSyncService::new(service)))
    }

    /// The response, whatever it says.
    pub async fn exchange(&self, request: Request) -> Result<Response> {
        self.0.clone().oneshot(request).await.map_err(Error::transport)
    }

    /// The response, unless it is an error.
    pub async fn send(&self, request: Request) -> Result<Response> {
        let response = self.exchange(request).await?;
        let status = response.status();
        if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(response);
        }
        let body = collect(response).await.unwrap_or_default();
        let text = String::from_utf8_lossy(&body[..body.len().min(500)]);
        Err(Error::Api(serde_json::from_slice(&body).unwrap_or_else(|_| match status {
            StatusCode::NOT_FOUND => ApiError::new(
                404,
                "NoSessionApi",
                "the cluster does not serve ptyard's session API; install the chart, or pass --gateway (`ptyard doctor` says which)",
            ),
            StatusCode::SERVICE_UNAVAILABLE => {
                ApiError::unavailable("ptyard's gateway is unavailable; `ptyard doctor` finds out why")
            }
            _ => ApiError::new(status.as_u16(), "", format!("{status}: {}", text.trim())),
        })))
    }
}

pub(crate) fn escape(segment: &str) -> String {
    utf8_percent_encode(segment, ESCAPED).to_string()
}

pub(crate) fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// The session routes of one object.
#[derive(Clone)]
pub(crate) struct Endpoint {
    transport: Transport,
    base: String,
    /// Lets a gateway that has not seen the object yet tell it from an earlier one of its name.
    pub uid: Option<String>,
}

impl Endpoint {
    pub fn new(transport: Transport, namespace: &str, resource: &str, name: &str) -> Self {
        Self {
            transport,
            base: format!("{PREFIX}/namespaces/{}/{resource}/{}", escape(namespace), escape(name)),
            uid: None,
        }
    }

    pub fn request(&self, method: Method, route: &str, query: &impl Serialize, body: Body) -> Result<Request> {
        let query = serde_urlencoded::to_string(query).map_err(Error::transport)?;
        let parts: Vec<_> = [
            Some(query).filter(|query| !query.is_empty()),
            self.uid.as_ref().map(|uid| format!("uid={}", escape(uid))),
        ]
        .into_iter()
        .flatten()
        .collect();
        let uri = format!("{}/{route}{}{}", self.base, if parts.is_empty() { "" } else { "?" }, parts.join("&"));
        http::Request::builder().method(method).uri(uri).body(body).map_err(Error::transport)
    }

    /// The response, unless it is an error.
    pub async fn send(&self, request: Request) -> Result<Response> {
        self.transport.send(request).await
    }

    pub async fn open(&self, route: &str, query: &impl Serialize) -> Result<Response> {
        self.send(self.request(Method::GET, route, query, full(""))?).await
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str, query: &impl Serialize) -> Result<T> {
        decode(self.open(route, query).await?).await
    }

    pub async fn text(&self, route: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&collect(self.open(route, &()).await?).await?).into())
    }

    pub async fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T> {
        let mut request =
            self.request(Method::POST, route, &(), full(serde_json::to_vec(body).map_err(Error::transport)?))?;
        request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        decode(self.send(request).await?).await
    }

    pub async fn socket(
        &self,
        route: &str,
        query: &impl Serialize,
        subprotocol: Option<&'static str>,
    ) -> Result<Socket> {
        let mut request = self.request(Method::GET, route, query, full(""))?;
        let fixed =
            [(header::CONNECTION, "Upgrade"), (header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_VERSION, "13")];
        let fixed =
            fixed.into_iter().chain(subprotocol.map(|subprotocol| (header::SEC_WEBSOCKET_PROTOCOL, subprotocol)));
        request.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
        request.headers_mut().insert(header::SEC_WEBSOCKET_KEY, generate_key().try_into().map_err(Error::transport)?);
        let upgraded = hyper::upgrade::on(self.send(request).await?).await.map_err(Error::transport)?;
        let config = WebSocketConfig::default()
            .read_buffer_size(16 * 1024)
            .max_frame_size(Some(ANSWER))
            .max_message_size(Some(ANSWER));
        Ok(WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Client, Some(config)).await)
    }
}

async fn collect(response: Response) -> Result<Bytes> {
    Ok(Limited::new(response.into_body(), ANSWER).collect().await.map_err(Error::transport)?.to_bytes())
}

pub(crate) async fn decode<T: DeserializeOwned>(response: Response) -> Result<T> {
    serde_json::from_slice(&collect(response).await?)
        .map_err(|error| Error::Transport(format!("the answer is not valid: {error}")))
}

pub(crate) fn pieces(response: Response) -> impl Stream<Item = Result<Bytes>> + Send + Unpin + 'static {
    response.into_body().into_data_stream().map_err(Error::transport)
}

pub(crate) fn header(response: &Response, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.into())
}
