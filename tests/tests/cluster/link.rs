//! Orders that reach a sidecar late. These tests dial it with the operator's certificate.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use futures::{SinkExt, StreamExt};
use ptyard_gateway::pki::Authority;
use ptyard_gateway::sidecars::{Address, Sidecars};
use ptyard_protocol::link::{self, Hello, Order, Report, Start};
use ptyard_tests::*;
use serde_json::json;
use tokio_tungstenite::tungstenite::{Error, Message};

trait Socket: futures::Sink<Message, Error = Error> + futures::Stream<Item = Result<Message, Error>> + Unpin {}
impl<T: futures::Sink<Message, Error = Error> + futures::Stream<Item = Result<Message, Error>> + Unpin> Socket for T {}

struct Link {
    socket: Box<dyn Socket>,
    hello: Hello,
}

impl Link {
    async fn open(ns: &Namespace) -> Self {
        let secret = Namespace::existing("ptyard-system").await.get("Secret", "ptyard-ca").await;
        let [certificate, key] = ["tls.crt", "tls.key"].map(|name| {
            String::from_utf8(BASE64_STANDARD.decode(secret["data"][name].as_str().unwrap()).unwrap()).unwrap()
        });
        let authority = Authority::load(certificate, key, Duration::from_secs(3600)).unwrap();
        let address = Address::of(&serde_json::from_value(ns.running_pod("ws-demo").await).unwrap()).unwrap();
        let stream = Sidecars::new(Arc::new(authority)).unwrap().dial_link(&address).await.unwrap();
        let (socket, _) =
            tokio_tungstenite::client_async(format!("wss://sidecar{}", link::PATH), stream).await.unwrap();
        let mut socket: Box<dyn Socket> = Box::new(socket);
        let Some(Report::Hello(hello)) = report(&mut socket).await else { panic!("no hello") };
        // The sidecar holds a link's orders until it has brought settings. These stand-in ones change nothing.
        socket.send(Message::text(json!(Order::Configure(link::Settings::default())).to_string())).await.unwrap();
        Self { socket, hello }
    }

    async fn start(&mut self, uid: &str, script: &str) {
        let (boot_id, command) = (self.hello.boot_id.clone(), ["sh", "-c", script].map(String::from).into());
        let start = Start { uid: uid.into(), session_id: "late".into(), boot_id, command, ..Start::default() };
        let _ = self.socket.send(Message::text(json!(Order::Start(start)).to_string())).await;
    }

    /// The shells that are reported until this one has exited, or nothing if the sidecar hangs up first.
    async fn shells_until_the_exit_of(&mut self, uid: &str) -> Option<Vec<String>> {
        let mut seen = Vec::new();
        loop {
            match report(&mut self.socket).await? {
                Report::Shell(shell) if shell.uid == uid && shell.session.exit_code.is_some() => return Some(seen),
                Report::Shell(shell) => seen.push(shell.uid),
                _ => {}
            }
        }
    }
}

async fn report(socket: &mut Box<dyn Socket>) -> Option<Report> {
    serde_json::from_slice(&within("a report", socket.next()).await?.ok()?.into_data()).ok()
}

#[tokio::test]
async fn a_link_that_has_been_replaced_is_not_obeyed() {
    let ns = Namespace::with_workspace("link-replaced", json!({})).await;
    let (mut old, _new) = (Link::open(&ns).await, Link::open(&ns).await);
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
    while report(&mut listener.socket).await.unwrap() != (Report::Gone { uid: uid.into() }) {}

    // A second order shows that the first has been read. The operator may dial in between, and cut this link off.
    let reported = eventually("the orders to be read", async || {
        let (mut link, marker) = (Link::open(&ns).await, format!("{:x}", fastrand::u64(..)));
        link.start(uid, "echo ran >>log").await;
        link.start(&marker, "true").await;
        link.shells_until_the_exit_of(&marker).await
    })
    .await;
    assert!(!reported.iter().any(|reported| reported == uid));
    assert_eq!(ns.run("demo", "cat log").await, "ran\n");
}
