//! One of the editor's threads: a task that carries its messages to and from one conversation.
//!
//! It connects only when the editor has something to say, so that a forgotten editor wakes no workspace. Every request
//! of the editor's gets an answer, even if the connection breaks.

use std::fmt::Display;

use anyhow::{Result, anyhow};
use futures::{SinkExt, StreamExt};
use ptyard_api::AgentSession;
use ptyard_client::{Client, Socket, Target};
use ptyard_protocol::layout;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;

use super::editor::Editor;
use super::paths;
use super::rpc::{self, TaggedId};
use crate::output::compact_json;

/// The most messages of the editor's that wait for one thread. Beyond that, stdin is not read.
const INBOX: usize = 64;

/// Whether the thread's AgentSession has yet to be created.
pub enum Origin {
    New { working_dir: Option<String> },
    Existing,
}

pub struct Thread {
    client: Client,
    editor: Editor,
    target: Target,
    origin: Origin,
    /// The project's directory, as the editor knows it.
    editor_dir: String,
    /// The same as the agent knows it. It is read on connecting.
    agent_dir: String,
    /// The ids of the editor's requests that have no answer yet.
    pending: Vec<Value>,
}

impl Thread {
    pub fn new(client: Client, editor: Editor, target: Target, origin: Origin, editor_dir: &str) -> Self {
        let editor_dir = editor_dir.trim_end_matches('/').to_owned();
        Self { client, editor, target, origin, editor_dir, agent_dir: String::new(), pending: Vec::new() }
    }

    /// Returns where to send the editor's messages.
    pub fn spawn(self) -> mpsc::Sender<Value> {
        let (sender, inbox) = mpsc::channel(INBOX);
        tokio::spawn(self.run(inbox));
        sender
    }

    async fn run(mut self, mut inbox: mpsc::Receiver<Value>) {
        while let Some(first) = inbox.recv().await {
            let Err(error) = self.serve_connection(first, &mut inbox).await else { return };

            for id in std::mem::take(&mut self.pending) {
                self.editor.fail(&id, &error).await;
            }
        }
    }

    /// Returns when the editor is done with the thread, and fails when the connection does.
    async fn serve_connection(&mut self, first: Value, inbox: &mut mpsc::Receiver<Value>) -> Result<()> {
        self.note_if_request(&first);
        let mut socket = self.connect().await?;
        self.greet(&mut socket, &first).await?;
        self.send_to_agent(&mut socket, first).await?;

        let mut is_open = true;
        while is_open || !self.pending.is_empty() {
            tokio::select! {
                message = inbox.recv(), if is_open => match message {
                    Some(message) => {
                        self.note_if_request(&message);
                        self.send_to_agent(&mut socket, message).await?;
                    }
                    None => is_open = false,
                },
                frame = socket.next() => match frame {
                    Some(Ok(Message::Text(text))) => self.send_to_editor(serde_json::from_str(&text)?).await,
                    Some(Ok(_)) => {}
                    Some(Err(error)) => return Err(connection_broke(error)),
                    None => return Err(connection_broke("closed")),
                },
            }
        }
        Ok(())
    }

    async fn connect(&mut self) -> Result<Socket> {
        // Only the first connection creates it, so that one which was deleted stays so.
        if let Origin::New { working_dir } = std::mem::replace(&mut self.origin, Origin::Existing) {
            self.client.ensure_conversation(&self.target, working_dir).await?;
        }

        let session = self.client.api::<AgentSession>()?.get(&self.target.name).await?;
        let directory = format!("{}/{}", layout::WORKSPACE, session.spec.working_dir.unwrap_or_default());
        self.agent_dir = directory.trim_end_matches('/').to_owned();

        Ok(self.client.conversation(&self.target.name).socket().await?)
    }

    /// Initializes a new connection, and joins the conversation unless the editor's first message does that.
    async fn greet(&self, socket: &mut Socket, first: &Value) -> Result<()> {
        let initialize = rpc::own_request(rpc::INITIALIZE, json!({"protocolVersion": rpc::PROTOCOL_VERSION}));
        socket.send(Message::text(compact_json(initialize))).await?;

        let editor_joins = matches!(first["method"].as_str(), Some(rpc::LOAD_SESSION | rpc::RESUME_SESSION));
        if !editor_joins {
            let resume = rpc::own_request(rpc::RESUME_SESSION, json!({"sessionId": self.target.name}));
            socket.send(Message::text(compact_json(resume))).await?;
        }
        Ok(())
    }

    fn note_if_request(&mut self, message: &Value) {
        if message.get("method").is_some()
            && let Some(id) = message.get("id")
        {
            self.pending.push(id.clone());
        }
    }

    async fn send_to_agent(&self, socket: &mut Socket, mut message: Value) -> Result<()> {
        paths::rewrite(&mut message, &self.editor_dir, &self.agent_dir);
        socket.send(Message::text(compact_json(message))).await.map_err(connection_broke)
    }

    async fn send_to_editor(&mut self, mut message: Value) {
        let name = &self.target.name;

        match (message["method"].as_str(), message.get("id")) {
            // An answer to the editor.
            (None, Some(id)) if self.pending.contains(id) => self.pending.retain(|pending| pending != id),
            // An answer to the greeting.
            (None, _) => return,
            // A request of the agent's.
            (Some(_), Some(id)) => message["id"] = TaggedId::encode(name, id),
            (Some(rpc::CANCEL_REQUEST), None) => {
                let request_id = TaggedId::encode(name, &message["params"]["requestId"]);
                message["params"] = json!({"requestId": request_id});
            }
            // Any other notification.
            (Some(_), None) => {}
        }

        paths::rewrite(&mut message, &self.agent_dir, &self.editor_dir);
        self.editor.send(message).await;
    }
}

fn connection_broke(cause: impl Display) -> anyhow::Error {
    anyhow!(
        "the connection to the workspace broke ({cause}); a running turn goes on, and reopening the thread shows it"
    )
}
