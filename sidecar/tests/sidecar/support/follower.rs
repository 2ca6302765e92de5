//! A client that follows a conversation's history as server-sent events.

use http::Request;
use http::header::HOST;
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use ptyard_protocol::agent::{Entry, Event};
use ptyard_protocol::routes::{Operation, Target};

use super::client::Client;
use super::deadline::within;

pub struct Follower {
    /// What it has read so far.
    pub entries: Vec<Entry>,
    body: Incoming,
    partial_line: Vec<u8>,
}

impl Follower {
    pub async fn open(client: &Client, uid: &str) -> Self {
        let stream = TokioIo::new(client.connect().await.unwrap());
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.unwrap();
        tokio::spawn(connection);

        let path = Target::from(Operation::ConversationHistory).sidecar_path(uid);
        let request = Request::get(format!("{path}?follow=true")).header(HOST, "sidecar");
        let response = sender.send_request(request.body(Empty::<bytes::Bytes>::new()).unwrap());
        let body = within("the history", response).await.unwrap().into_body();
        Self { entries: Vec::new(), body, partial_line: Vec::new() }
    }

    /// Reads until it has an entry like this.
    pub async fn until(&mut self, is_wanted: impl Fn(&Event) -> bool) {
        while !self.entries.iter().any(|entry| is_wanted(&entry.event)) {
            within("an entry", self.read_entry()).await;
        }
    }

    pub async fn until_end_of(&mut self, id: &str) {
        self.until(|event| matches!(event, Event::TurnEnded { turn, .. } if turn == id)).await;
    }

    async fn read_entry(&mut self) {
        let before = self.entries.len();
        while self.entries.len() == before {
            let piece = self.body.frame().await.unwrap().unwrap().into_data().unwrap();
            for part in piece.split_inclusive(|byte| *byte == b'\n') {
                self.partial_line.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    let line = std::mem::take(&mut self.partial_line);
                    self.entries.extend(
                        line.strip_prefix(b"data: ").map(|json| serde_json::from_slice::<Entry>(json).unwrap()),
                    );
                }
            }
        }
    }
}
