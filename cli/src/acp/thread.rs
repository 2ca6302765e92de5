//! One of the editor's threads: a task that carries its messages to and from one conversation.
//!
//! It connects only when the editor has something to say or is waiting for an answer, so that a forgotten editor wakes no
//! workspace. Every request of the editor's gets an answer, even if the connection breaks for good.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::{SinkExt, StreamExt};
use ptyard_api::AgentSession;
use ptyard_client::{Client, Socket, Target};
use ptyard_protocol::attach::close;
use ptyard_protocol::{layout, limits};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_tungstenite::tungstenite::Message;

use super::editor::Editor;
use super::outstanding::Outstanding;
use super::{paths, rpc};
use crate::output::compact_json;

/// The most messages of the editor's that wait for one thread. Beyond that, stdin is not read.
const INBOX: usize = 64;
/// How long it tries to come back. A connection that has lasted, or has brought news, starts this anew.
const RECONNECT_FOR: Duration = Duration::from_secs(120);
/// The sidecar sends nothing while it starts the agent.
const JOIN_TIMEOUT: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Whether the thread's AgentSession has yet to be created.
pub enum Origin {
    New { working_dir: Option<String> },
    Existing,
}

/// Why a connection could not be made, or has ended.
struct Break {
    error: anyhow::Error,
    may_pass: bool,
}

impl Break {
    fn new(cause: impl Display, may_pass: bool) -> Self {
        let error = anyhow!(
            "the connection to the workspace broke ({cause}); a running turn goes on, and reopening the thread shows it"
        );
        Self { error, may_pass }
    }
}

impl From<ptyard_client::Error> for Break {
    fn from(error: ptyard_client::Error) -> Self {
        Self { may_pass: error.is_transient(), error: error.into() }
    }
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
    outstanding: Outstanding,
}

impl Thread {
    pub fn new(client: Client, editor: Editor, target: Target, origin: Origin, editor_dir: &str) -> Self {
        let editor_dir = editor_dir.trim_end_matches('/').to_owned();
        let outstanding = Outstanding::new(&target.name);
        Self { client, editor, target, origin, editor_dir, agent_dir: String::new(), outstanding }
    }

    /// Returns where to send the editor's messages.
    pub fn spawn(self) -> mpsc::Sender<Value> {
        let (sender, inbox) = mpsc::channel(INBOX);
        tokio::spawn(self.run(inbox));
        sender
    }

    async fn run(mut self, mut inbox: mpsc::Receiver<Value>) {
        while let Some(first) = inbox.recv().await {
            let Some(first) = self.outstanding.editor_sent(first) else { continue };

            // A request is sent from among those that are outstanding.
            let notification = first.get("id").is_none().then_some(first);
            let Err(error) = self.serve(notification, &mut inbox).await else { return };
            let requests = self.outstanding.give_up();
            self.fail(requests, &error).await;
        }
    }

    /// Returns when the editor is done with the thread. It reconnects for as long as the editor waits for an answer.
    async fn serve(&mut self, mut notification: Option<Value>, inbox: &mut mpsc::Receiver<Value>) -> Result<()> {
        let mut deadline = Instant::now();
        let mut pause = FIRST_PAUSE;

        loop {
            let position = self.outstanding.position();
            let failure = match self.connect().await {
                Ok(socket) => {
                    let connected = Instant::now();
                    let Err(failure) = self.carry(socket, notification.take(), inbox).await else { return Ok(()) };
                    self.connection_broke(&failure).await;

                    let is_first = pause == FIRST_PAUSE;
                    if is_first
                        || self.outstanding.position() != position
                        || connected.elapsed() > limits::PING_INTERVAL
                    {
                        deadline = Instant::now() + RECONNECT_FOR;
                        pause = FIRST_PAUSE;
                    }
                    failure
                }
                Err(failure) => failure,
            };

            if !failure.may_pass || !self.outstanding.is_waiting() || Instant::now() >= deadline {
                return Err(failure.error);
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn connect(&mut self) -> Result<Socket, Break> {
        // Only the first connection creates it, so that one which was deleted stays so.
        if let Origin::New { working_dir } = std::mem::replace(&mut self.origin, Origin::Existing) {
            self.client.ensure_conversation(&self.target, working_dir).await?;
        }

        let session = self.client.api::<AgentSession>()?.get(&self.target.name).await;
        let working_dir = session.map_err(ptyard_client::Error::from)?.spec.working_dir;
        let directory = format!("{}/{}", layout::WORKSPACE, working_dir.unwrap_or_default());
        self.agent_dir = directory.trim_end_matches('/').to_owned();

        Ok(self.client.conversation(&self.target.name).socket().await?)
    }

    async fn carry(
        &mut self,
        mut socket: Socket,
        notification: Option<Value>,
        inbox: &mut mpsc::Receiver<Value>,
    ) -> Result<(), Break> {
        let version = json!({"protocolVersion": rpc::PROTOCOL_VERSION});
        self.send(&mut socket, rpc::own_request(rpc::OWN_ID, rpc::INITIALIZE, version)).await?;
        self.send(&mut socket, self.outstanding.join()).await?;

        // Only the answer says whether this is the sidecar that had the open prompts.
        while !self.receive(next_frame(&mut socket, Instant::now() + JOIN_TIMEOUT).await?).await? {}
        for message in self.outstanding.after_joining().into_iter().chain(notification) {
            self.send(&mut socket, message).await?;
        }

        let mut is_open = true;
        let mut last_frame = Instant::now();
        while is_open || self.outstanding.is_waiting() {
            tokio::select! {
                message = inbox.recv(), if is_open => match message {
                    Some(message) => {
                        if let Some(message) = self.outstanding.editor_sent(message) {
                            self.send(&mut socket, message).await?;
                        }
                    }
                    None => is_open = false,
                },
                frame = next_frame(&mut socket, last_frame + limits::PING_TIMEOUT) => {
                    self.receive(frame?).await?;
                    last_frame = Instant::now();
                }
            }
        }
        Ok(())
    }

    async fn send(&self, socket: &mut Socket, mut message: Value) -> Result<(), Break> {
        paths::rewrite(&mut message, &self.editor_dir, &self.agent_dir);
        socket.send(Message::text(compact_json(message))).await.map_err(|error| Break::new(error, true))
    }

    /// Returns whether the frame answered the request to join.
    async fn receive(&mut self, frame: Message) -> Result<bool, Break> {
        let message = match frame {
            Message::Text(text) => serde_json::from_str(&text).map_err(|error| Break::new(error, false))?,
            Message::Close(Some(frame)) => {
                return Err(Break::new(&frame.reason, u16::from(frame.code) == close::TRY_AGAIN));
            }
            _ => return Ok(false),
        };

        let received = self.outstanding.sidecar_sent(message);
        if let Some(mut message) = received.for_editor {
            paths::rewrite(&mut message, &self.agent_dir, &self.editor_dir);
            self.editor.send(message).await;
        }
        if !received.lost.is_empty() {
            let error =
                anyhow!("the turn's answer was lost, as with the workspace's pod; reopening the thread shows it");
            self.fail(received.lost, &error).await;
        }
        Ok(received.has_joined)
    }

    async fn connection_broke(&mut self, failure: &Break) {
        for withdrawal in self.outstanding.withdraw_questions() {
            self.editor.send(withdrawal).await;
        }
        let requests = self.outstanding.keep_repeatable();
        self.fail(requests, &failure.error).await;
    }

    async fn fail(&self, requests: Vec<Value>, error: &anyhow::Error) {
        for id in requests {
            self.editor.fail(&id, error).await;
        }
    }
}

async fn next_frame(socket: &mut Socket, deadline: Instant) -> Result<Message, Break> {
    match timeout_at(deadline, socket.next()).await {
        Ok(Some(frame)) => frame.map_err(|error| Break::new(error, true)),
        Ok(None) => Err(Break::new("closed", true)),
        Err(_) => Err(Break::new("it went silent", true)),
    }
}
