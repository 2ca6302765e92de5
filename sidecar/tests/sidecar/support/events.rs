//! A client that reads server-sent events.

use std::collections::VecDeque;

use http::Request;
use http::header::HOST;
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;

use super::client::Client;
use super::deadline::within;

pub struct Events {
    body: Incoming,
    unread: VecDeque<u8>,
}

impl Events {
    pub async fn open(client: &Client, path: &str) -> Self {
        let stream = TokioIo::new(client.connect().await.unwrap());
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.unwrap();
        tokio::spawn(connection);

        let request = Request::get(path).header(HOST, "sidecar");
        let response = sender.send_request(request.body(Empty::<bytes::Bytes>::new()).unwrap());
        Self { body: within("the events", response).await.unwrap().into_body(), unread: VecDeque::new() }
    }

    /// The next event's data.
    pub async fn next<T: DeserializeOwned>(&mut self) -> T {
        let read = async {
            loop {
                if let Some(json) = self.next_line().await.strip_prefix(b"data: ") {
                    return serde_json::from_slice(json).unwrap();
                }
            }
        };
        within("an event", read).await
    }

    async fn next_line(&mut self) -> Vec<u8> {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            if self.unread.is_empty() {
                self.unread = Vec::from(self.body.frame().await.unwrap().unwrap().into_data().unwrap()).into();
            }
            std::io::BufRead::read_until(&mut self.unread, b'\n', &mut line).unwrap();
        }
        line
    }
}
