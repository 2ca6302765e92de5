//! Orders that reach a sidecar late, and connections that it has no room for. These tests dial it with the operator's
//! certificate.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use futures::{SinkExt, StreamExt};
use ptyard_cluster::pki::Authority;
use ptyard_cluster::sidecars::{Address, Sidecars};
use ptyard_protocol::link::{self, Order, Report, Settings, Start};
use ptyard_tests::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

/// A control link to the sidecar of the workspace `demo`.
struct Link {
    socket: WebSocketStream<TlsStream<TcpStream>>,
    boot_id: String,
}

async fn operator_authority() -> Authority {
    let secret = Namespace::existing(SYSTEM).await.get("Secret", "ptyard-ca").await;
    let pem = |name: &str| {
        let bytes = BASE64_STANDARD.decode(secret["data"][name].as_str().unwrap()).unwrap();
        String::from_utf8(bytes).unwrap()
    };
    Authority::load(pem("tls.crt"), pem("tls.key"), Duration::from_secs(3600)).unwrap()
}

async fn dial(ns: &Namespace) -> TlsStream<TcpStream> {
    let pod = serde_json::from_value(ns.running_pod("ws-demo").await).unwrap();
    let sidecars = Sidecars::new(Arc::new(operator_authority().await)).unwrap();
    sidecars.dial_link(&Address::of(&pod).unwrap()).await.unwrap()
}

impl Link {
    async fn open(ns: &Namespace) -> Self {
        let stream = dial(ns).await;
        let url = format!("wss://sidecar{}", link::PATH);
        let (socket, _) = tokio_tungstenite::client_async(url, stream).await.unwrap();

        let mut link = Self { socket, boot_id: String::new() };
        let Some(Report::Hello(hello)) = link.report().await else { panic!("no hello") };
        link.boot_id = hello.boot_id;

        // The sidecar holds a link's orders until it has brought settings. These stand-in ones change nothing.
        link.order(Order::Configure(Settings::default())).await;
        link
    }

    /// The sidecar may have hung up, which the next report shows.
    async fn order(&mut self, order: Order) {
        let _ = self.socket.send(Message::text(json!(order).to_string())).await;
    }

    async fn start(&mut self, uid: &str, script: &str) {
        let start = Start {
            uid: uid.into(),
            session_id: "late".into(),
            boot_id: self.boot_id.clone(),
            command: vec!["sh".into(), "-c".into(), script.into()],
            ..Start::default()
        };
        self.order(Order::Start(start)).await;
    }

    /// The next report, or nothing if the sidecar has hung up.
    async fn report(&mut self) -> Option<Report> {
        let message = within("a report", self.socket.next()).await?.ok()?;
        serde_json::from_slice(&message.into_data()).ok()
    }

    /// The shells that are reported until this one has exited, or nothing if the sidecar hangs up first.
    async fn shells_until_the_exit_of(&mut self, uid: &str) -> Option<Vec<String>> {
        let mut seen = Vec::new();
        loop {
            match self.report().await? {
                Report::Shell(shell) if shell.uid == uid && shell.session.exit_code.is_some() => return Some(seen),
                Report::Shell(shell) => seen.push(shell.uid),
                _ => {}
            }
        }
    }
}

#[tokio::test]
async fn a_link_that_has_been_replaced_is_not_obeyed() {
    let ns = Namespace::with_workspace("link-replaced", json!({})).await;
    let mut old = Link::open(&ns).await;
    let _new = Link::open(&ns).await;

    old.start("abc", "touch late").await;
    assert_eq!(old.shells_until_the_exit_of("abc").await, None);

    // The operator's own link has been replaced too, and it finds its way back.
    assert_eq!(ns.run("demo/next", "ls").await, "");
}

#[tokio::test]
async fn a_deleted_shell_is_not_started_again() {
    let ns = Namespace::with_workspace("link-deleted", json!({})).await;
    ns.script("job", "echo ran >>log", json!({})).await;
    let job = ns.when("Shell", "demo.job", "Complete").await;
    let uid = job["metadata"]["uid"].as_str().unwrap();

    let mut listener = Link::open(&ns).await;
    ns.delete("Shell", "demo.job").await;
    let gone = Report::Gone { uid: uid.into() };
    while listener.report().await.unwrap() != gone {}

    // A second order shows that the first has been read. The operator may dial in between, and cut this link off.
    let reported = eventually("the orders to be read", async || {
        let marker = format!("{:x}", fastrand::u64(..));
        let mut link = Link::open(&ns).await;
        link.start(uid, "echo ran >>log").await;
        link.start(&marker, "true").await;
        link.shells_until_the_exit_of(&marker).await
    })
    .await;
    assert!(!reported.iter().any(|reported| reported == uid));
    assert_eq!(ns.run("demo", "cat log").await, "ran\n");
}

async fn limit_descriptors(ns: &Namespace, limit: usize) {
    ns.kubectl(&format!("exec ws-demo -c workspace -- prlimit --pid 1 --nofile={limit}:")).await.ok();
}

#[tokio::test]
async fn a_connection_is_told_when_there_is_no_descriptor_for_it() {
    let ns = Namespace::with_ephemeral_workspace("link-descriptors").await;
    let open = ns.run("demo", "ls /proc/1/fd | wc -l").await;
    limit_descriptors(&ns, open.trim().parse().unwrap()).await;

    // Each connection that is served keeps its descriptor. The second refusal shows that the spare one came back.
    let mut served = Vec::new();
    let mut refusals = 0;
    while refusals < 2 {
        let mut stream = dial(&ns).await;
        let request = format!("POST {} HTTP/1.1\r\nhost: sidecar\r\n\r\n", link::ADMIT_PATH);
        stream.write_all(request.as_bytes()).await.unwrap();

        let mut status = [0; "HTTP/1.1 200".len()];
        within("an answer", stream.read_exact(&mut status)).await.unwrap();
        if status.ends_with(b"200") {
            served.push(stream);
            continue;
        }

        let mut rest = String::new();
        within("the refusal", stream.read_to_string(&mut rest)).await.unwrap();
        assert_has!(rest, "too many open files, so nothing was done");
        refusals += 1;
    }

    limit_descriptors(&ns, 1024).await;
    assert_eq!(ns.run("demo", "echo back").await, "back\n");
}
