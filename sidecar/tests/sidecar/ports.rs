//! Tunnels to a server that the test runs on the loopback.

use std::io::ErrorKind;
use std::net::Ipv4Addr;

use futures::{SinkExt, StreamExt};
use ptyard_protocol::routes::Target;
use ptyard_protocol::tunnel::{FINISHED, TunnelFrame};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;

use crate::support::orders::WORKSPACE;
use crate::support::{Pod, Socket, within};

struct Tunnel {
    client: Socket,
    server: TcpStream,
}

async fn open_tunnel(pod: &Pod) -> Tunnel {
    pod.configured_link().await.sync().await;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let port = listener.local_addr().unwrap().port();

    let client = pod.client().open_socket(&Target::port(port).sidecar_path(WORKSPACE)).await;
    let (server, _) = listener.accept().await.unwrap();
    Tunnel { client, server }
}

async fn next_frame(client: &mut Socket) -> Message {
    within("a frame", client.next()).await.unwrap().unwrap()
}

fn eof() -> Message {
    Message::text(serde_json::to_string(&TunnelFrame::Eof).unwrap())
}

#[tokio::test]
async fn each_direction_of_a_tunnel_ends_by_itself() {
    let pod = Pod::start();
    let Tunnel { mut client, mut server } = open_tunnel(&pod).await;

    server.write_all(b"greeting").await.unwrap();
    server.shutdown().await.unwrap();
    assert_eq!(next_frame(&mut client).await, Message::binary("greeting"));
    assert_eq!(next_frame(&mut client).await, eof());

    client.send(Message::binary("upload")).await.unwrap();
    client.send(eof()).await.unwrap();
    let mut uploaded = String::new();
    within("the upload", server.read_to_string(&mut uploaded)).await.unwrap();
    assert_eq!(uploaded, "upload");

    let Message::Close(Some(close)) = next_frame(&mut client).await else { panic!("the tunnel did not close") };
    assert_eq!(u16::from(close.code), FINISHED);
}

#[tokio::test]
async fn a_server_cannot_take_a_broken_upload_for_a_whole_one() {
    let pod = Pod::start();
    let Tunnel { mut client, mut server } = open_tunnel(&pod).await;

    client.send(Message::binary("half")).await.unwrap();
    drop(client);

    let read = within("the reset", server.read_to_end(&mut Vec::new())).await;
    assert_eq!(read.unwrap_err().kind(), ErrorKind::ConnectionReset);
}
