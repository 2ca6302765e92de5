//! The calls to the archive. Each has a connection of its own, so none meets a stale one after the archive restarts.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{ACCEPT, HOST};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use ptyard_protocol::ApiError;
use ptyard_protocol::routes::{Operation, Target};
use rustls::pki_types::ServerName;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::endpoint::{Endpoint, Location};
use super::error::Error;
use super::key::WorkspaceKey;
use super::wire::{self, Listing, StoredWorkspace};
use crate::errors::describe;
use crate::pki::{self, Authority};
use crate::tcp;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a person waits for the start of an answer.
const READ_TIMEOUT: Duration = Duration::from_secs(8);
/// How long any other call may take.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// The largest answer that is read whole.
const ANSWER_BYTES: usize = 8 * 1024 * 1024;

const FORWARDED_HEADERS: [HeaderName; 2] = [ACCEPT, HeaderName::from_static("last-event-id")];

pub struct Archive {
    endpoint: Endpoint,
    connector: TlsConnector,
}

/// What a read is about. All of it comes from the objects that the call was authorized for, and none from the caller.
#[derive(Debug, Clone)]
pub struct Scope {
    pub workspace: WorkspaceKey,
    pub operation: Operation,
    /// The UID of the Shell, the AgentSession or the Workspace, as in a call to a sidecar.
    pub uid: String,
    /// A Shell's `status.sessionId`.
    pub current_session: Option<String>,
}

struct Dialled {
    stream: TlsStream<TcpStream>,
    cluster: String,
}

impl Archive {
    /// The archive behind the Service [`SERVICE`](super::SERVICE) in `namespace`, which need not exist yet.
    pub fn new(client: kube::Client, namespace: &str, authority: &Arc<Authority>) -> Result<Arc<Self>, pki::Error> {
        Self::with_endpoint(Endpoint::service(client, namespace), authority)
    }

    /// The archive at a known address, for the cluster with this id.
    pub fn at(address: SocketAddr, cluster: &str, authority: &Arc<Authority>) -> Result<Arc<Self>, pki::Error> {
        Self::with_endpoint(Endpoint::Fixed(Location { address, cluster: cluster.into() }), authority)
    }

    fn with_endpoint(endpoint: Endpoint, authority: &Arc<Authority>) -> Result<Arc<Self>, pki::Error> {
        let connector = Arc::new(pki::operator_client_config(authority)?).into();
        Ok(Arc::new(Self { endpoint, connector }))
    }

    /// What a sidecar would answer to a `log` or `wait` call, refusals included. `None` if the archive cannot tell,
    /// because it lacks the record or the work has not finished.
    ///
    /// Of `request`, only the query, the body, `Accept` and `Last-Event-ID` are used.
    pub async fn read(&self, scope: &Scope, request: Request<Bytes>) -> Result<Option<Response<Incoming>>, Error> {
        let target = Target::from(scope.operation);
        let workspace = wire::workspace_path(&scope.workspace)?;
        let route = target.sidecar_path(wire::segment(&scope.uid)?);
        let path = format!("{workspace}/read{route}?{}", request.uri().query().unwrap_or_default());

        let mut headers = HeaderMap::new();
        for name in FORWARDED_HEADERS {
            if let Some(value) = request.headers().get(&name) {
                headers.insert(name, value.clone());
            }
        }
        if let Some(session) = &scope.current_session {
            let session = HeaderValue::from_str(wire::segment(session)?).map_err(refused)?;
            headers.insert(wire::CURRENT_SESSION_HEADER, session);
        }

        let method = target.route().methods[0].clone();
        within(READ_TIMEOUT, async {
            let mut response = self.send(method, &path, headers, request.into_body().into()).await?;

            if response.headers_mut().remove(wire::ANSWER_HEADER).is_some() {
                Ok(Some(response))
            } else if response.status() == StatusCode::NO_CONTENT {
                Ok(None)
            } else {
                Err(failure(response).await)
            }
        })
        .await
    }

    /// Every workspace that has anything in the archive.
    pub async fn workspaces(&self) -> Result<Vec<StoredWorkspace>, Error> {
        let mut workspaces: Vec<StoredWorkspace> = Vec::new();

        loop {
            let path = match workspaces.last() {
                Some(last) => format!("{}?after={}/{}", wire::WORKSPACES_PATH, last.key.namespace, last.key.uid),
                None => wire::WORKSPACES_PATH.into(),
            };
            let page: Listing = self.call(Method::GET, &path, Body::empty()).await?;

            workspaces.extend(page.workspaces);
            if !page.more {
                return Ok(workspaces);
            }
        }
    }

    /// Deletes all of a workspace's records. Like the other deletions, it may be repeated, and works on a full disk.
    pub async fn delete_workspace(&self, workspace: &WorkspaceKey) -> Result<(), Error> {
        self.call(Method::DELETE, &wire::workspace_path(workspace)?, Body::empty()).await
    }

    /// Deletes the records of one Shell or AgentSession.
    pub async fn delete_object(&self, workspace: &WorkspaceKey, uid: &str) -> Result<(), Error> {
        let path = format!("{}/objects/{}", wire::workspace_path(workspace)?, wire::segment(uid)?);
        self.call(Method::DELETE, &path, Body::empty()).await
    }

    /// Deletes a workspace's records because `archive.retention` has passed. It stays listed, and reads say why.
    pub async fn remove_records(&self, workspace: &WorkspaceKey) -> Result<(), Error> {
        let path = format!("{}/records", wire::workspace_path(workspace)?);
        self.call(Method::DELETE, &path, Body::empty()).await
    }

    /// Any call whose answer is JSON.
    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Body) -> Result<T, Error> {
        within(CALL_TIMEOUT, async {
            let response = self.send(method, path, HeaderMap::new(), body).await?;
            if response.status().is_success() { json(response).await } else { Err(failure(response).await) }
        })
        .await
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: Body,
    ) -> Result<Response<Incoming>, Error> {
        let Dialled { stream, cluster } = self.connect().await?;

        let path = format!("/v1/{}{path}", wire::segment(&cluster)?);
        let mut request = Request::builder().method(method).uri(path).body(body).map_err(refused)?;
        *request.headers_mut() = headers;
        request.headers_mut().insert(HOST, HeaderValue::from_static(pki::ARCHIVE_NAME));

        let handshake = http1::Builder::new().max_buf_size(tcp::HTTP_BUFFER).handshake(TokioIo::new(stream));
        let (mut connection, driver) = handshake.await.map_err(|error| unavailable(&error))?;
        // A failure also reaches the request that it interrupts.
        tokio::spawn(driver);

        connection.send_request(request).await.map_err(|error| unavailable(&error))
    }

    async fn connect(&self) -> Result<Dialled, Error> {
        let known = self.endpoint.locate(None).await?;
        let mut connected = self.dial(known.address).await;

        if connected.is_err() {
            let current = self.endpoint.locate(Some(&known)).await?;
            if current != known {
                connected = self.dial(current.address).await;
            }
        }

        match connected {
            Ok(stream) => Ok(Dialled { stream, cluster: known.cluster }),
            Err(error) => Err(Error::Unavailable(format!("cannot connect to its pod: {error}"))),
        }
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(pki::ARCHIVE_NAME).map_err(io::Error::other)?;
        let connect = async {
            let stream = TcpStream::connect(address).await?;
            tcp::tune(&stream);
            self.connector.connect(name, stream).await
        };

        match timeout(CONNECT_TIMEOUT, connect).await {
            Ok(connected) => connected,
            Err(_elapsed) => Err(io::ErrorKind::TimedOut.into()),
        }
    }
}

async fn within<T>(limit: Duration, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    match timeout(limit, call).await {
        Ok(result) => result,
        Err(_elapsed) => Err(Error::Unavailable(format!("it did not answer within {} s", limit.as_secs()))),
    }
}

async fn json<T: DeserializeOwned>(response: Response<Incoming>) -> Result<T, Error> {
    let status = response.status();
    let body = Limited::new(response.into_body(), ANSWER_BYTES).collect().await;
    let body = body.map_err(|error| unavailable(&*error))?.to_bytes();

    serde_json::from_slice(&body)
        .map_err(|_| Error::Unavailable(format!("it answered {status} in a form that this release does not know")))
}

async fn failure(response: Response<Incoming>) -> Error {
    match json::<ApiError>(response).await {
        Ok(error) => error.into(),
        Err(error) => error,
    }
}

fn unavailable(error: &dyn std::error::Error) -> Error {
    Error::Unavailable(describe(error))
}

fn refused(error: impl std::error::Error) -> Error {
    Error::Refused(error.to_string())
}
