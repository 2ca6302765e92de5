//! A running broker with its operator's link, a server behind it, and grants for the workspaces `a` and `b`.

use std::fs;
use std::net::SocketAddr;

use axum::body::Body;
use axum::response::Response;
use futures::{SinkExt, StreamExt};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use ptyard_broker::{Folders, Listeners};
use ptyard_protocol::broker::{Report, Rules, TOKEN_HEADER, Usage};
use rcgen::ExtendedKeyUsagePurpose::{self, ClientAuth, ServerAuth};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_rustls::client::TlsStream;
use tokio_util::codec::{Framed, LinesCodec};
use tokio_util::sync::CancellationToken;

use super::authority::Authority;
use super::{Server, within};

pub const KEY: &str = "sk-the-real-key";
pub const PASSWORD: &str = "the-real-password";

type Link = Framed<TlsStream<TcpStream>, LinesCodec>;

pub struct Site {
    pub server: Server,
    pub stop: CancellationToken,
    pub rules: Rules,
    link: Link,
    authority: Authority,
    folder: TempDir,
    calls: SocketAddr,
    links: SocketAddr,
}

/// One connection of a sidecar's.
pub struct Caller {
    token: String,
    sender: SendRequest<Body>,
}

pub struct Answer {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub text: String,
}

fn rules(server: SocketAddr) -> Rules {
    let url = |path: &str| format!("http://{server}{path}").parse::<ptyard_protocol::broker::BaseUrl>().unwrap();
    let price = json!({"input": 1_000_000, "output": 2_000_000, "cacheRead": 0, "cacheWrite": 0});
    let provider = json!({
        "name": "p", "api": "OpenAI", "url": url("/root"), "secret": "s", "key": "key", "prices": {"priced": price}, "allowedTools": [],
    });
    let git = json!({"url": url("/team/"), "secret": "s", "push": ["refs/heads/wip/*"]});
    serde_json::from_value(json!({"name": "team", "providers": [provider], "git": [git]})).unwrap()
}

impl Site {
    pub async fn start() -> Self {
        let authority = Authority::generate();
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("s")).unwrap();
        let files = [
            ("ca.crt", &*authority.0.pem()),
            ("identity.pem", &authority.issue(ServerAuth)),
            ("s/key", KEY),
            ("s/password", PASSWORD),
        ];
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }

        let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let listeners =
            Listeners { calls: bind().await, link: bind().await, probe: bind().await, health: bind().await };
        let calls = listeners.calls.local_addr().unwrap();
        let links = listeners.link.local_addr().unwrap();
        let stop = CancellationToken::new();
        let folders = Folders { tls: folder.path().into(), secrets: folder.path().into() };
        tokio::spawn(ptyard_broker::run(folders, listeners, stop.clone().cancelled_owned()));

        let server = Server::start().await;
        let link = Framed::new(authority.dial(links, Some(ClientAuth)).await, LinesCodec::new());
        let mut site = Self { rules: rules(server.address), server, stop, link, authority, folder, calls, links };
        site.update(json!({"a": Self::grant("a", json!({})), "b": Self::grant("b", json!({}))})).await;
        site
    }

    /// A workspace's token and UID are its name here.
    pub fn grant(name: &str, budget: Value) -> Value {
        json!({"uid": name, "name": name, "role": "Workspace", "budget": budget})
    }

    /// Sends these grants and `self.rules`.
    pub async fn send(&mut self, grants: Value) {
        self.rules.generation += 1;
        self.link.send(json!({"rules": self.rules, "grants": grants}).to_string()).await.unwrap();
    }

    /// The same, and returns once they are in force.
    pub async fn update(&mut self, grants: Value) {
        self.send(grants).await;

        let generation = self.rules.generation;
        self.report(|report| report.generation == generation).await;
    }

    pub async fn dial_link(&self, purpose: Option<ExtendedKeyUsagePurpose>) -> Link {
        Framed::new(self.authority.dial(self.links, purpose).await, LinesCodec::new())
    }

    /// Goes on with a new link, as a new leader does.
    pub async fn relink(&mut self) {
        self.link = self.dial_link(Some(ClientAuth)).await;
    }

    pub async fn report(&mut self, is_wanted: impl Fn(&Report) -> bool) -> Report {
        loop {
            let report = serde_json::from_str(&within(self.link.next()).await.unwrap().unwrap()).unwrap();
            if is_wanted(&report) {
                return report;
            }
        }
    }

    /// The next count that is reported.
    pub async fn usage(&mut self) -> Usage {
        self.report(|report| report.accounts.iter().any(|account| account.usage.total() > 0)).await.window.usage
    }

    pub fn write_secret(&self, key: &str, text: &str) {
        fs::write(self.folder.path().join("s").join(key), text).unwrap();
    }

    pub async fn caller(&self, token: &str) -> Caller {
        let (sender, connection) =
            http1::handshake(TokioIo::new(self.authority.dial(self.calls, None).await)).await.unwrap();
        tokio::spawn(connection.with_upgrades());
        Caller { token: token.into(), sender }
    }

    /// A call on a new connection. It is on its way when this returns.
    pub async fn call(&self, token: &str, request: &str, body: impl Into<Body>) -> JoinHandle<Answer> {
        self.call_with(token, request, &[], body).await
    }

    pub async fn call_with(
        &self,
        token: &str,
        request: &str,
        headers: &[(&str, &str)],
        body: impl Into<Body>,
    ) -> JoinHandle<Answer> {
        let response = self.caller(token).await.send(request, headers, body);
        tokio::spawn(async { Answer::read(within(response).await.unwrap()).await })
    }

    /// For a call that the broker answers by itself.
    pub async fn refusal(&self, token: &str, request: &str, body: impl Into<Body>) -> Answer {
        let answer = self.call(token, request, body).await.await.unwrap();
        assert!(self.server.has_had_nothing().await, "{request} was forwarded");
        answer
    }
}

impl Caller {
    /// `request` is a method and a target.
    pub fn send(
        &mut self,
        request: &str,
        headers: &[(&str, &str)],
        body: impl Into<Body>,
    ) -> futures::future::BoxFuture<'static, hyper::Result<Response>> {
        let (method, target) = request.split_once(' ').unwrap();
        let mut builder = http::Request::builder().method(method).uri(target).header(TOKEN_HEADER, &self.token);
        for (name, value) in headers {
            builder = builder.header(*name, *value);
        }

        let response = self.sender.send_request(builder.body(body.into()).unwrap());
        Box::pin(async { Ok(response.await?.map(Body::new)) })
    }
}

impl Answer {
    pub async fn read(response: Response) -> Self {
        let (head, body) = response.into_parts();
        let body = within(axum::body::to_bytes(body, usize::MAX)).await.unwrap();
        Self { status: head.status.as_u16(), headers: head.headers, text: String::from_utf8_lossy(&body).into() }
    }

    #[track_caller]
    pub fn is(&self, status: u16, part: &str) {
        assert!(self.status == status && self.text.contains(part), "{}: {}", self.status, self.text);
    }
}
