//! A bare ACP client, for what an SDK would hide.

use futures::{SinkExt, StreamExt};
use ptyard_client::Socket;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::namespace::Namespace;
use crate::wait::within;

pub struct Acp {
    socket: Socket,
    /// The id of its session.
    pub session: Value,
    /// Every message so far.
    pub received: Vec<Value>,
}

impl Acp {
    /// `method` is `session/new` or `session/load`.
    pub async fn join(namespace: &Namespace, name: &str, method: &str) -> Self {
        let socket = namespace.client.conversation(name).socket().await.unwrap();
        let mut client = Self { socket, session: Value::Null, received: Vec::new() };
        client.call("initialize", json!({"protocolVersion": 1})).await;

        let response = client.call(method, json!({"sessionId": "mine", "cwd": "/", "mcpServers": []})).await;
        client.session = response["result"]["sessionId"].clone();
        client
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.socket.send(Message::text(message.to_string())).await.unwrap();
    }

    /// Reads on to the next message of which `check` holds.
    pub async fn next(&mut self, check: impl Fn(&Value) -> bool) -> Value {
        let read = async {
            loop {
                let Message::Text(text) = self.socket.next().await.unwrap().unwrap() else { continue };
                let message: Value = serde_json::from_str(&text).unwrap();
                self.received.push(message.clone());
                if check(&message) {
                    return message;
                }
            }
        };
        within("an ACP message", read).await
    }

    /// Every client uses the id 0, as the agent does, to show that ids are kept apart.
    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 0, "method": method, "params": params})).await;
        self.response().await
    }

    pub async fn response(&mut self) -> Value {
        self.next(|message| message.get("method").is_none()).await
    }

    /// Sends a prompt, and does not wait for its response.
    pub async fn prompt(&mut self, text: &str) {
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]});
        self.send(json!({"id": 0, "method": "session/prompt", "params": params})).await;
    }

    /// The text of the updates so far.
    pub fn text(&self) -> Vec<&str> {
        self.received.iter().filter_map(|message| message["params"]["update"]["content"]["text"].as_str()).collect()
    }
}
