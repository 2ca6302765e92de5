//! The limits of WebSockets: how large a message may be, and how many may be open.

use futures::{SinkExt, StreamExt};
use ptyard_client::Socket;
use ptyard_protocol::attach::AttachQuery;
use ptyard_protocol::limits;
use ptyard_tests::*;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at};
use tokio_tungstenite::tungstenite::Message;

use super::support::{MIB, assert_survived, capped, crowd, text};

const MESSAGE_TOO_BIG: u16 = 1009;

#[tokio::test]
async fn sockets_take_their_limits_and_refuse_more() {
    let ns = capped("limits-sockets", 128).await;

    messages_are_limited(&ns).await;
    connections_are_limited(&ns).await;

    assert_survived(&ns).await;
}

async fn messages_are_limited(ns: &Namespace) {
    let size = limits::INPUT_MESSAGE;
    ns.script("raw", &format!("stty raw -echo; echo ready; head -c {size} | wc -c; exec cat"), json!({})).await;
    ns.printed("demo/raw", "ready").await;

    let mut writer = ns.attach("demo.raw", AttachQuery::default()).await;
    writer.type_in(&text(size)).await;
    writer.sees(&size.to_string()).await;

    // The API server hangs up on a client that is still sending, which may then miss the close frame.
    let at_the_gateway = ns.user("user", json!("ptyard-use")).await.client().await;
    for size in [size + 1, 100 * MIB] {
        let socket = at_the_gateway.shell("demo.raw").socket(&AttachQuery::default(), false).await.unwrap();
        let code = within("the close", close_code_after(socket, Message::binary(text(size)))).await;
        assert_eq!(code, Some(MESSAGE_TOO_BIG));
    }
}

/// Reads while it sends, since the server may close before it has taken the whole message.
async fn close_code_after(socket: Socket, message: Message) -> Option<u16> {
    let (mut sink, mut frames) = socket.split();
    let sending = tokio::spawn(async move { sink.send(message).await });

    let mut code = None;
    while let Some(Ok(message)) = frames.next().await {
        if let Message::Close(frame) = message {
            code = frame.map(|frame| frame.code.into());
            break;
        }
    }
    sending.abort();
    code
}

/// Holds a socket open without reading it, until the result is dropped. A silent one would lose its place after a while.
fn keep_alive(mut socket: Socket) -> JoinSet<()> {
    let mut task = JoinSet::new();
    task.spawn(async move {
        let mut heartbeats = interval_at(Instant::now() + limits::PING_INTERVAL, limits::PING_INTERVAL);
        loop {
            heartbeats.tick().await;
            socket.send(Message::Pong(Default::default())).await.unwrap();
        }
    });
    task
}

async fn connections_are_limited(ns: &Namespace) {
    // None of these reads, and a flood goes to all of them.
    let shell = ns.client.shell("demo");
    let watch = async || shell.socket(&AttachQuery::default(), true).await.map(keep_alive);
    let viewers = crowd(limits::CLIENTS, watch).await;
    ns.run("demo", "seq 3000000").await;
    drop(viewers);

    ns.ptyard(&["prompt", "demo", "say hello"]).await.ok();
    let conversation = ns.client.conversation("demo");
    crowd(limits::CLIENTS, async || conversation.socket().await.map(keep_alive)).await;

    let server = "import socket; s = socket.create_server(('', 8000), backlog=999); print('listening'); input()";
    ns.start("demo/server", &["python3", "-c", server], "listening").await;
    crowd(limits::TUNNELS, async || ns.client.tunnel("demo", 8000).await).await;
}
