//! Passes the workspace's calls to the broker, with one connection there for each connection here.
//!
//! It reads the heads of requests and answers, to add the token and to notice a spent budget. Bodies only pass through.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use http::{HeaderValue, Method, StatusCode};
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper::ext::ReasonPhrase;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::{self, OnUpgrade};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use ptyard_protocol::broker::{BUDGET_REFUSAL, CAUSE_HEADER, REFUSAL_HEADER, TOKEN_HEADER, refusal_json};
use tokio::io::copy_bidirectional_with_sizes;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::dialer::{BUFFER, Dialer};
use crate::host::Host;
use crate::http::{Body, JSON, Response, TEXT, full, response};

/// Further ones wait to be accepted.
const CONNECTIONS: usize = 128;
/// How long a program may keep a connection that it does not use.
const IDLE: Duration = Duration::from_secs(300);
/// The broker closes a connection after two idle minutes, and one that it is closing would fail a call.
const REUSE_WITHIN: Duration = Duration::from_secs(90);
/// One TLS record.
const TUNNEL_BUFFER: usize = 16 * 1024;

type Request = http::Request<Incoming>;
type BudgetSpent = Box<dyn Fn(&str) + Send + Sync>;

pub struct Relay {
    dialer: Dialer,
    budget_spent: BudgetSpent,
}

/// One program's connection. A tunnel keeps it after HTTP has ended.
struct Connection {
    relay: Arc<Relay>,
    kept: Mutex<Option<Upstream>>,
    _place: OwnedSemaphorePermit,
}

struct Upstream {
    sender: SendRequest<Incoming>,
    /// The broker ties a connection to the first token that it sees there.
    token: String,
    used_at: Instant,
}

impl Relay {
    pub fn new(host: Arc<Host>, budget_spent: BudgetSpent) -> Self {
        Self { dialer: Dialer::new(host), budget_spent }
    }

    pub async fn serve(self: Arc<Self>, mut listener: TcpListener) {
        let places = Arc::new(Semaphore::new(CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            let (stream, _) = Listener::accept(&mut listener).await;
            let connection = Arc::new(Connection { relay: self.clone(), kept: Mutex::default(), _place: place });
            tokio::spawn(connection.serve(stream));
        }
    }
}

impl Connection {
    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let service = service_fn(move |request| self.clone().answer(request));

        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(BUFFER);
        let _ = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    }

    async fn answer(self: Arc<Self>, mut request: Request) -> Result<Response, Infallible> {
        let tunnel = (request.method() == Method::CONNECT).then(|| upgrade::on(&mut request));
        let wants_json = request.uri().path().starts_with("/providers/") || request.uri().path().contains("/lfs/");

        let mut answer = match self.forward(request).await {
            Ok(answer) => answer,
            Err(cause) => return Ok(unavailable(&cause, wants_json)),
        };

        if answer.headers().get(REFUSAL_HEADER).is_some_and(|refusal| refusal == BUDGET_REFUSAL) {
            let cause = answer.headers().get(CAUSE_HEADER).and_then(|cause| cause.to_str().ok());
            (self.relay.budget_spent)(cause.unwrap_or("the budget is spent"));
        }
        if let Some(program) = tunnel
            && answer.status().is_success()
        {
            tokio::spawn(self.splice(program, upgrade::on(&mut answer)));
        }
        Ok(answer.map(Body::new))
    }

    async fn forward(&self, mut request: Request) -> Result<http::Response<Incoming>, String> {
        let mut upstream = self.upstream().await?;
        let token = HeaderValue::try_from(&upstream.token).map_err(|_| "the pod's token is not valid")?;
        request.headers_mut().insert(TOKEN_HEADER, token);

        let answer = upstream.sender.send_request(request).await;
        *self.kept.lock() = Some(upstream);
        answer.map_err(|error| {
            format!("the call to the AccessBroker {} broke off: {error}", self.relay.dialer.access().name)
        })
    }

    async fn upstream(&self) -> Result<Upstream, String> {
        let dialer = &self.relay.dialer;
        let kept = self.kept.lock().take();
        if let Some(mut kept) = kept
            && kept.token == dialer.access().token
            && kept.used_at.elapsed() < REUSE_WITHIN
            && kept.sender.ready().await.is_ok()
        {
            return Ok(Upstream { used_at: Instant::now(), ..kept });
        }

        let sender = dialer.dial().await?;
        Ok(Upstream { sender, token: dialer.access().token, used_at: Instant::now() })
    }

    async fn splice(self: Arc<Self>, program: OnUpgrade, broker: OnUpgrade) {
        let Ok((program, broker)) = tokio::try_join!(program, broker) else { return };
        let mut program = TokioIo::new(program);
        let mut broker = TokioIo::new(broker);
        let _ = copy_bidirectional_with_sizes(&mut program, &mut broker, TUNNEL_BUFFER, TUNNEL_BUFFER).await;
    }
}

/// The cause is in the status line too, which is all that programs show of a refused CONNECT.
fn unavailable(cause: &str, wants_json: bool) -> Response {
    let status = StatusCode::SERVICE_UNAVAILABLE;
    let message = format!("ptyard: {cause}");

    let mut answer = if wants_json {
        response(JSON, full(refusal_json("unavailable", status.as_u16(), &message)))
    } else {
        response(TEXT, full(format!("{message}\n")))
    };
    *answer.status_mut() = status;
    answer.headers_mut().insert(REFUSAL_HEADER, HeaderValue::from_static("unavailable"));
    if let Ok(phrase) = ReasonPhrase::try_from(message) {
        answer.extensions_mut().insert(phrase);
    }
    answer
}
