//! An ACP client that is attached to a conversation.

use futures::{SinkExt, StreamExt};
use ptyard_protocol::routes::{Operation, Target};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::client::{Client, Socket};
use super::deadline::within;

pub struct AcpClient {
    socket: Socket,
}

impl AcpClient {
    pub async fn attach(client: &Client, uid: &str) -> Self {
        Self { socket: client.open_socket(&Target::from(Operation::ConversationAttach).sidecar_path(uid)).await }
    }

    /// Returns once it has joined at the end of the history.
    pub async fn join(client: &Client, uid: &str) -> Self {
        let mut acp = Self::attach(client, uid).await;
        acp.request("session/resume", json!({"sessionId": "mine"})).await;
        acp.response().await;
        acp
    }

    pub async fn request(&mut self, method: &str, params: Value) {
        let request = json!({"id": 1, "method": method, "params": params});
        self.socket.send(Message::text(request.to_string())).await.unwrap();
    }

    pub async fn prompt(&mut self, text: &str) {
        self.request("session/prompt", json!({"prompt": [{"type": "text", "text": text}]})).await;
    }

    pub async fn response(&mut self) -> Value {
        self.next(|message| message["method"].is_null()).await
    }

    /// The next message like this.
    pub async fn next(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let frame = within("an ACP message", self.socket.next()).await.unwrap().unwrap();
            assert!(!frame.is_close(), "{frame}");
            if let Message::Text(text) = frame {
                let message = serde_json::from_str(&text).unwrap();
                if is_wanted(&message) {
                    return message;
                }
            }
        }
    }
}
