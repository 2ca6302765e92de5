//! Calls a sidecar's routes as the gateway does. Each call has a connection of its own.

use std::error::Error;
use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use http::header::HOST;
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use ptyard_protocol::ApiError;
use ptyard_protocol::routes::{Operation, Target};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;

use super::authority::POD_NAME;
use super::deadline::within;

pub type Socket = WebSocketStream<TlsStream<TcpStream>>;

pub struct Client {
    address: SocketAddr,
    connector: TlsConnector,
}

impl Client {
    pub fn new(address: SocketAddr, connector: TlsConnector) -> Self {
        Self { address, connector }
    }

    pub async fn connect(&self) -> io::Result<TlsStream<TcpStream>> {
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        within("a TLS handshake", self.connector.connect(POD_NAME.try_into().unwrap(), stream)).await
    }

    /// Fails if the sidecar gives no answer at all.
    pub async fn try_send(&self, request: http::request::Builder, body: Bytes) -> Result<Response, Box<dyn Error>> {
        let request = request.header(HOST, "sidecar").body(Full::new(body))?;
        let what = format!("the answer to {} {}", request.method(), request.uri());

        let stream = TokioIo::new(self.connect().await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        tokio::spawn(connection.with_upgrades());

        let (head, body) = within(&what, sender.send_request(request)).await?.into_parts();
        let body = within(&what, body.collect()).await?.to_bytes();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body })
    }

    pub async fn send(&self, request: http::request::Builder, body: impl Into<Bytes>) -> Response {
        self.try_send(request, body.into()).await.unwrap()
    }

    pub async fn get(&self, operation: Operation, uid: &str) -> Response {
        self.send(Request::get(Target::from(operation).sidecar_path(uid)), "").await
    }

    pub async fn post(&self, operation: Operation, uid: &str, body: Value) -> Response {
        self.send(Request::post(Target::from(operation).sidecar_path(uid)), body.to_string()).await
    }

    pub async fn open_socket(&self, path: &str) -> Socket {
        let stream = self.connect().await.unwrap();
        let handshake = tokio_tungstenite::client_async(format!("wss://sidecar{path}"), stream);
        let (socket, _) = within("a WebSocket handshake", handshake).await.unwrap();
        socket
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    /// The body of a success.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(self.text()).unwrap()
    }

    /// The body of a success.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert!((200..300).contains(&self.status), "the call failed: {self:?}");
        str::from_utf8(&self.body).unwrap()
    }

    /// The `Status` of a failure.
    #[track_caller]
    pub fn error(&self) -> ApiError {
        assert!(self.status >= 400, "the call succeeded: {self:?}");
        let error: ApiError = serde_json::from_slice(&self.body).unwrap();
        assert_eq!(error.code, self.status);
        error
    }
}
