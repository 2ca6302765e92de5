//! Calls to the session routes of one object. Every path comes from the route table in `ptyard_protocol::routes`.

use http::Method;
use http::header::{self, HeaderValue};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use ptyard_protocol::ApiError;
use ptyard_protocol::routes::{self, Operation, Route};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::body::{self, Body, MAX_ANSWER, Request, Response};
use crate::error::{Error, Result};
use crate::sourced::Sourced;
use crate::transport::Transport;

/// A WebSocket to a session route.
pub type Socket = WebSocketStream<TokioIo<Upgraded>>;

pub(crate) const NO_QUERY: &() = &();

const SOCKET_READ_BUFFER: usize = 16 * 1024;

/// The object's kind follows from the route that is called.
#[derive(Clone)]
pub(crate) struct Endpoint {
    transport: Transport,
    namespace: String,
    name: String,
    /// Lets a gateway that has not seen the object yet tell it from an earlier one of its name.
    uid: Option<String>,
    /// Whether the `log` routes are to read the archive's copy, even while there is a pod.
    archived: bool,
}

impl Endpoint {
    pub fn new(transport: Transport, namespace: &str, name: &str) -> Self {
        Self { transport, namespace: namespace.into(), name: name.into(), uid: None, archived: false }
    }

    pub fn with_uid(self, uid: Option<String>) -> Self {
        Self { uid, ..self }
    }

    pub fn archived(self) -> Self {
        Self { archived: true, ..self }
    }

    pub fn request(
        &self,
        method: Method,
        route: impl Into<routes::Target>,
        query: &impl Serialize,
        body: Body,
    ) -> Result<Request> {
        let target = route.into();
        let query = self.query_string(target.route(), query).map_err(Error::transport)?;
        let uri = format!("{}?{query}", target.api_path(&self.namespace, &self.name));
        http::Request::builder().method(method).uri(uri).body(body).map_err(Error::transport)
    }

    fn query_string(
        &self,
        route: &Route,
        query: &impl Serialize,
    ) -> std::result::Result<String, serde_urlencoded::ser::Error> {
        let mut text = serde_urlencoded::to_string(query)?;

        let archived = (self.archived && route.may_select_archive()).then_some("true");
        let shared = [("uid", self.uid.as_deref()), ("archived", archived), ("fieldValidation", Some("Strict"))];
        if !text.is_empty() {
            text.push('&');
        }
        text += &serde_urlencoded::to_string(shared)?;
        Ok(text)
    }

    /// The response, unless it is an error.
    pub async fn send(&self, request: Request) -> Result<Response> {
        self.transport.send(request).await
    }

    pub async fn get(&self, operation: Operation, query: &impl Serialize) -> Result<Response> {
        let request = self.request(Method::GET, operation, query, body::empty())?;
        let response = self.send(request).await?;

        // A gateway of the first release ignores the parameter, and lets the pod answer.
        if self.archived && Sourced::from_headers(response.headers()).archived.is_none() {
            return Err(ApiError::not_found("this installation has no archive").into());
        }
        Ok(response)
    }

    pub async fn get_json<T: DeserializeOwned>(&self, operation: Operation, query: &impl Serialize) -> Result<T> {
        let response = self.get(operation, query).await?;
        body::read_json(response).await
    }

    pub async fn get_text(&self, operation: Operation) -> Result<Sourced<String>> {
        let response = self.get(operation, NO_QUERY).await?;
        let source = Sourced::from_headers(response.headers());
        let bytes = body::read_bytes(response).await?;
        Ok(source.with(String::from_utf8_lossy(&bytes).into()))
    }

    pub async fn post(&self, operation: Operation, payload: &impl Serialize) -> Result<Response> {
        let json = serde_json::to_vec(payload).map_err(Error::transport)?;
        let mut request = self.request(Method::POST, operation, NO_QUERY, body::full(json))?;
        request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.send(request).await
    }

    pub async fn post_json<T: DeserializeOwned>(&self, operation: Operation, payload: &impl Serialize) -> Result<T> {
        let response = self.post(operation, payload).await?;
        body::read_json(response).await
    }

    pub async fn open_socket(
        &self,
        route: impl Into<routes::Target>,
        query: &impl Serialize,
        subprotocol: Option<&'static str>,
    ) -> Result<Socket> {
        let mut request = self.request(Method::GET, route, query, body::empty())?;

        let headers = request.headers_mut();
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
        headers.insert(header::SEC_WEBSOCKET_VERSION, HeaderValue::from_static("13"));
        if let Some(subprotocol) = subprotocol {
            headers.insert(header::SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(subprotocol));
        }
        headers.insert(header::SEC_WEBSOCKET_KEY, generate_key().try_into().map_err(Error::transport)?);

        let response = self.send(request).await?;
        let connection = hyper::upgrade::on(response).await.map_err(Error::transport)?;

        let config = WebSocketConfig::default()
            .read_buffer_size(SOCKET_READ_BUFFER)
            .max_frame_size(Some(MAX_ANSWER))
            .max_message_size(Some(MAX_ANSWER));
        Ok(WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Client, Some(config)).await)
    }
}
