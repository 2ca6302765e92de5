//! The WebSocket of one attached ACP client. [`ptyard_acp::Client`] decides what its messages mean.
//!
//! A client reads the history from its own position, so a slow one delays nobody and misses nothing. Responses and
//! requests for permission follow the updates that led to them.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, SinkExt, StreamExt};
use ptyard_acp::{Client, Command, Failure, Message, Origin, Prompt, Start};
use ptyard_protocol::agent::Decision;
use ptyard_protocol::attach::close;
use ptyard_protocol::limits;
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::Message as Frame;

use super::conversation::Conversation;
use super::driver::Answer;
use super::feed::{AgentRequest, Live};
use super::history::Reader;
use crate::ids::new_id;
use crate::socket::{self, Socket};

/// The connection has ended.
struct Disconnected;

/// One of the client's requests that the bridge has answered.
struct Answered {
    request: Value,
    /// Set where it was a prompt.
    turn: Option<String>,
    answer: Result<Value, Failure>,
}

struct Connection {
    conversation: Arc<Conversation>,
    socket: Socket,
    user: String,
    client: Client<AgentRequest>,
    /// How far it has been sent the history. Nothing until it joins.
    reader: Option<Reader>,
    /// At most [`ptyard_acp::IN_FLIGHT`].
    answers: FuturesUnordered<BoxFuture<'static, Answered>>,
}

pub async fn serve(conversation: Arc<Conversation>, socket: Socket, user: String) {
    let mut connection = Connection {
        conversation,
        socket,
        user,
        client: Client::default(),
        reader: None,
        answers: FuturesUnordered::new(),
    };
    if let Ok(close) = connection.run().await {
        socket::finish(connection.socket, close).await;
    }
}

impl Connection {
    /// Returns the close frame to end with.
    async fn run(&mut self) -> Result<Frame, Disconnected> {
        let conversation = self.conversation.clone();
        let mut changed = conversation.feed().subscribe();
        let mut live = conversation.feed().attach();
        let mut pings = tokio::time::interval(limits::PING_INTERVAL);
        let mut last_frame = Instant::now();

        while !conversation.is_erased() {
            tokio::select! {
                frame = self.socket.next() => {
                    match frame.ok_or(Disconnected)? {
                        Ok(Frame::Text(text)) => self.receive(&text).await?,
                        Ok(_) => {}
                        Err(error) => return socket::refusal(&error).ok_or(Disconnected),
                    }
                    last_frame = Instant::now();
                }
                _ = changed.changed() => self.catch_up().await?,
                Some(answered) = self.answers.next() => self.respond(answered).await?,
                message = live.recv() => {
                    // An error says only that the client has missed some.
                    if let Ok(message) = message {
                        self.send_live(&message).await?;
                    }
                }
                _ = pings.tick() => {
                    if last_frame.elapsed() >= limits::PING_TIMEOUT {
                        return Err(Disconnected);
                    }
                    self.send_frame(Frame::Ping(Default::default())).await?;
                }
                () = conversation.host().stopping() => {
                    self.catch_up().await?;
                    self.send_last_responses().await?;
                    return Ok(socket::closing(close::TRY_AGAIN, "the workspace's pod is stopping"));
                }
            }
        }

        self.reader = None;
        self.send_last_responses().await?;
        Ok(socket::closing(close::LOST, "the agent session was deleted"))
    }

    async fn receive(&mut self, text: &str) -> Result<(), Disconnected> {
        self.conversation.host().touch();

        match self.client.received(text) {
            Command::Nothing => {}
            Command::Send(message) => self.send(message).await?,
            Command::Initialize { request } => {
                let answer = self.conversation.agent().await;
                self.send(self.client.initialized(request, answer)).await?;
            }
            Command::Join { request, name, start } => self.join(request, name, start).await?,
            Command::Leave(response) => {
                self.reader = None;
                self.send(response).await?;
            }
            Command::Prompt { request, params } => self.prompt(request, params).await?,
            Command::Forward { request, method, params } => {
                let answer = self.conversation.forward_request(method, params);
                self.respond_later(request, None, answer);
            }
            Command::Cancel { turns } => self.conversation.cancel_with_running(&turns),
            Command::Notify { method, params } => self.conversation.forward_notification(method, params),
            Command::Decide { permission, option } => {
                // It is a response, so there is no way to tell the client that another answer came first.
                let _ = self.conversation.decide(&Decision { id: permission, option_id: option }, &self.user);
            }
            Command::AnswerAgent { request, outcome } => request.answer(outcome),
        }
        Ok(())
    }

    async fn join(&mut self, request: Value, name: Option<String>, start: Start) -> Result<(), Disconnected> {
        let answer = self.conversation.session().await;
        if answer.is_ok() {
            self.reader = Some(match start {
                Start::Beginning => self.conversation.reader(0),
                Start::End => self.conversation.reader_at_end().await.map_err(|_| Disconnected)?,
            });
        }
        let response = self.client.joined(request, name, answer);

        self.send_history().await?;
        self.send(response).await?;
        self.catch_up().await
    }

    async fn prompt(&mut self, request: Value, params: Value) -> Result<(), Disconnected> {
        let answer = self.conversation.new_answer();
        let prompt = Prompt { id: new_id(), by: self.user.clone(), params, origin: Origin::Client(answer.ticket()) };

        match self.conversation.prompt(prompt) {
            Ok(turn) => {
                self.client.prompt_queued(turn.id.clone());
                self.respond_later(request, Some(turn.id), answer);
                Ok(())
            }
            Err(error) => self.send(self.client.prompt_refused(request, error)).await,
        }
    }

    fn respond_later(&self, request: Value, turn: Option<String>, answer: Answer) {
        self.answers.push(answer.map(|answer| Answered { request, turn, answer }).boxed());
    }

    async fn respond(&mut self, Answered { request, turn, answer }: Answered) -> Result<(), Disconnected> {
        self.catch_up().await?;
        let response = match turn {
            Some(turn) => self.client.prompt_answered(request, &turn, answer),
            None => self.client.forward_answered(request, answer),
        };
        self.send(response).await
    }

    /// Sends those that are ready, and waits for no others.
    async fn send_last_responses(&mut self) -> Result<(), Disconnected> {
        while let Some(Some(answered)) = self.answers.next().now_or_never() {
            self.respond(answered).await?;
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<(), Disconnected> {
        // Taken first, so that the history has all that led to them.
        let permissions = self.conversation.read(|conversation| self.client.sync_permissions(conversation));
        self.send_history().await?;
        for message in permissions {
            self.send(message).await?;
        }
        Ok(())
    }

    async fn send_history(&mut self) -> Result<(), Disconnected> {
        while let Some(reader) = &mut self.reader {
            let entries = reader.read(limits::HISTORY_PAGE).await.map_err(|_| Disconnected)?;
            if entries.is_empty() {
                break;
            }
            for entry in entries {
                for update in self.client.replay(entry.event) {
                    self.send(update).await?;
                }
            }
        }
        Ok(())
    }

    async fn send_live(&mut self, live: &Live) -> Result<(), Disconnected> {
        self.send_history().await?;

        let message = match live {
            Live::Snapshot { after, .. } if self.reader.as_ref().is_some_and(|reader| reader.after() > *after) => None,
            Live::Snapshot { params, .. } => self.client.snapshot(params),
            Live::Notification { method, params } => self.client.notification(method, params),
            Live::Request { method, params, request } => {
                self.client.agent_request(method, params, || request.lock().take())
            }
        };
        match message {
            Some(message) => self.send(message).await,
            None => Ok(()),
        }
    }

    async fn send(&mut self, message: Message) -> Result<(), Disconnected> {
        let frame = socket::json(&message);
        // It may be large, and the client slow.
        drop(message);
        self.send_frame(frame).await
    }

    async fn send_frame(&mut self, frame: Frame) -> Result<(), Disconnected> {
        match timeout(limits::PING_TIMEOUT, self.socket.send(frame)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) | Err(_) => Err(Disconnected),
        }
    }
}
