//! A server that answers only what a test tells it to, and when.

use std::io;
use std::net::SocketAddr;

use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::stream::poll_fn;
use http::request::Parts;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::within;

pub struct Server {
    pub address: SocketAddr,
    requests: Mutex<mpsc::UnboundedReceiver<Incoming>>,
}

pub struct Incoming {
    pub head: Parts,
    pub body: Bytes,
    answer: oneshot::Sender<Response>,
}

impl Server {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (sender, requests) = mpsc::unbounded_channel();

        let hand_over = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let (answer, answered) = oneshot::channel();
            let _ = sender.send(Incoming { head, body, answer });
            answered.await.unwrap_or_default()
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(hand_over)).into_future());
        Self { address, requests: Mutex::new(requests) }
    }

    pub async fn next(&self) -> Incoming {
        within(self.requests.lock().await.recv()).await.unwrap()
    }

    pub async fn has_had_nothing(&self) -> bool {
        self.requests.lock().await.is_empty()
    }
}

impl Incoming {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn answer(self, response: impl IntoResponse) {
        let _ = self.answer.send(response.into_response());
    }

    /// Begins a stream of events. It ends when the sender is dropped, and breaks off at an error.
    pub fn stream(self) -> mpsc::UnboundedSender<io::Result<String>> {
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let body = Body::from_stream(poll_fn(move |context| pieces.poll_recv(context)));
        self.answer(([("content-type", "text/event-stream")], body));
        sender
    }
}
