//! A server in a sidecar's place, with the pod's own certificate, as user code could run one.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::header::ETAG;
use http::{HeaderMap, Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use ptyard_cluster::pki;
use ptyard_cluster::sidecars::Address;
use ptyard_protocol::{ApiError, header};
use rustls::ServerConfig;
use rustls::sign::SingleCertAndKey;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use super::network::{AUTHORITY, POD_UID, listen_as_pod};

const HISTORY_PATH: &str = "/v1/agentsessions/talk/log";
/// Small, so that short histories have several pages.
const PAGE_ENTRIES: usize = 3;

#[derive(Clone, Default)]
struct Canned {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    /// Gets a permit when the answer begins, whose body then never ends.
    stall: Option<Arc<Semaphore>>,
}

impl Canned {
    fn failure(error: &ApiError) -> Self {
        Self { status: StatusCode::from_u16(error.code).unwrap(), body: error.to_status().into(), ..Self::default() }
    }
}

#[derive(Default)]
struct Script {
    /// By path, with or without its query.
    answers: HashMap<String, Canned>,
    /// The events of the conversation `talk`, by `seq`.
    history: Vec<(u64, String)>,
    requests: Vec<String>,
}

pub struct Impostor {
    pub address: Address,
    script: Arc<Mutex<Script>>,
}

impl Impostor {
    pub fn start() -> Self {
        let pod = listen_as_pod();
        let impostor = Self { address: pod.address, script: Arc::default() };
        impostor.reset();

        tokio::spawn(accept(TcpListener::from_std(pod.listener).unwrap(), impostor.script.clone()));
        impostor
    }

    /// It has empty logs and records again, and answers 404 to anything else.
    pub fn reset(&self) {
        *self.script.lock() = Script::default();
        self.answer("/v1/workspaces/workspace/log/setup", "");
        self.answer("/v1/workspaces/workspace/log/agent", "");
        self.answer("/v1/shells/job/records", "{}");
        self.answer("/v1/agentsessions/talk/records", "{}");
    }

    pub fn answer(&self, path: &str, body: impl Into<Bytes>) {
        self.script.lock().answers.insert(path.into(), Canned { body: body.into(), ..Canned::default() });
    }

    pub fn refuse(&self, path: &str, status: StatusCode) {
        self.script.lock().answers.insert(path.into(), Canned { status, body: "secret".into(), ..Canned::default() });
    }

    /// Refuses as a sidecar does, with a `Status`.
    pub fn fail(&self, path: &str, error: &ApiError) {
        self.script.lock().answers.insert(path.into(), Canned::failure(error));
    }

    /// Gives an answer that is there already an `ETag`.
    pub fn tag(&self, path: &str, etag: &str) {
        self.script.lock().answers.get_mut(path).unwrap().headers.insert(ETAG, etag.parse().unwrap());
    }

    pub fn stall(&self, path: &str, begun: Arc<Semaphore>) {
        self.script.lock().answers.insert(path.into(), Canned { stall: Some(begun), ..Canned::default() });
    }

    /// Gives a session of the Shell `job` this output, and a screen.
    pub fn print(&self, session_id: &str, output: impl Into<Bytes>) {
        let body: Bytes = output.into();
        let mut headers = HeaderMap::new();
        headers.insert(header::START, 0.into());
        headers.insert(header::OFFSET, body.len().into());

        let path = format!("/v1/shells/job/log?sessionId={session_id}&raw=true");
        self.script.lock().answers.insert(path, Canned { status: StatusCode::OK, headers, body, stall: None });

        let screen = json!({"sessionId": session_id, "text": "screen\n", "cols": 80, "rows": 24});
        self.answer(&format!("/v1/shells/job/log/screen?sessionId={session_id}"), screen.to_string());
    }

    /// Adds an entry to the history.
    pub fn record(&self, seq: u64, event: Value) {
        let mut entry = json!({"seq": seq, "atMs": seq});
        entry.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
        self.script.lock().history.push((seq, entry.to_string()));
    }

    /// Adds the four entries of a turn that says this.
    pub fn take_turn(&self, id: &str, text: &str) {
        let seq = self.script.lock().history.last().map_or(0, |(seq, _)| *seq);
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}});

        self.record(seq + 1, json!({"type": "prompt", "turn": id, "by": "ada", "prompt": []}));
        self.record(seq + 2, json!({"type": "turnStarted", "turn": id}));
        self.record(seq + 3, json!({"type": "update", "update": update}));
        self.record(seq + 4, json!({"type": "turnEnded", "turn": id, "stopReason": "end_turn"}));
    }

    pub fn wipe_history(&self) {
        self.script.lock().history.clear();
    }

    /// The paths that were asked for since the last time.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.script.lock().requests)
    }
}

async fn accept(listener: TcpListener, script: Arc<Mutex<Script>>) {
    let identity = pki::certified_key(AUTHORITY.for_pod(POD_UID).unwrap().as_bytes()).unwrap();
    let config = ServerConfig::builder_with_provider(pki::provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    let acceptor = TlsAcceptor::from(Arc::new(config));

    while let Ok((stream, _)) = listener.accept().await {
        let handshake = acceptor.accept(stream);
        let script = script.clone();
        let service = service_fn(move |request| std::future::ready(script.lock().respond(&request)));

        tokio::spawn(async move {
            if let Ok(stream) = handshake.await {
                let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            }
        });
    }
}

impl Script {
    fn respond(&mut self, request: &Request<Incoming>) -> http::Result<Response> {
        let uri = request.uri();
        self.requests.push(uri.to_string());

        let canned = match self.answers.get(&uri.to_string()).or(self.answers.get(uri.path())) {
            Some(canned) => canned.clone(),
            None if uri.path() == HISTORY_PATH => self.page(uri.query().unwrap()),
            None => Canned::failure(&ApiError::not_found("no such record")),
        };

        let mut body = Body::from(canned.body);
        if let Some(begun) = canned.stall {
            begun.add_permits(1);
            body = Body::from_stream(futures::stream::pending::<std::io::Result<Bytes>>());
        }

        let mut response = Response::builder().status(canned.status).body(body)?;
        *response.headers_mut() = canned.headers;
        Ok(response)
    }

    fn page(&self, query: &str) -> Canned {
        let after: u64 = query.strip_prefix("after=").unwrap().parse().unwrap();
        let later: Vec<_> =
            self.history.iter().filter(|(seq, _)| *seq > after).map(|(_, json)| json.as_str()).collect();

        let entries = later[..later.len().min(PAGE_ENTRIES)].join(",");
        let body = format!(r#"{{"entries":[{entries}],"more":{}}}"#, later.len() > PAGE_ENTRIES);
        Canned { body: body.into(), ..Canned::default() }
    }
}
