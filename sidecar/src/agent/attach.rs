//! The WebSocket of one attached ACP client. [`ptyard_acp::Client`] decides what its messages mean.
//!
//! A client reads the history from its own position, so a slow one delays nobody and misses nothing. Responses and
//! requests for permission follow the updates that led to them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use ptyard_acp::{Client, Command, Failure, LongLine, Message, Origin, ParseError, Prompt, SHORT_LINE, Start};
use ptyard_protocol::agent::resume::{self, PromptId};
use ptyard_protocol::agent::{Decision, TurnStatus};
use ptyard_protocol::attach::close;
use ptyard_protocol::limits;
use serde_json::Value;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::client_socket::{ClientSocket, End, Received};
use super::conversation::Conversation;
use super::history::Reader;
use super::live::{AgentRequest, Live};
use super::memory::Kept;
use super::pieces::Pieces;
use crate::ids::new_id;
use crate::socket::{self, Socket};
use crate::{disk, http};

/// How long a client of a stopping pod waits to hear how its turns ended.
const LAST_TURNS: Duration = Duration::from_secs(10);

/// One of the client's requests that the bridge has answered.
struct Answered {
    request: Value,
    /// Set where it was a prompt.
    turn: Option<String>,
    answer: Result<Value, Failure>,
}

struct Connection {
    conversation: Arc<Conversation>,
    socket: ClientSocket,
    user: String,
    client: Client<AgentRequest>,
    /// How far it has been sent the history. Nothing until it joins.
    reader: Option<Reader>,
    /// At most [`ptyard_acp::IN_FLIGHT`].
    answers: FuturesUnordered<BoxFuture<'static, Answered>>,
}

pub async fn serve(conversation: Arc<Conversation>, socket: Socket, user: String) {
    let socket = ClientSocket::new(socket, conversation.memory());
    let mut connection = Connection {
        conversation,
        socket,
        user,
        client: Client::default(),
        reader: None,
        answers: FuturesUnordered::new(),
    };
    let (Ok(end) | Err(end)) = connection.run().await;
    connection.socket.finish(end).await;
}

impl Connection {
    async fn run(&mut self) -> Result<End, End> {
        let conversation = self.conversation.clone();
        let mut changed = conversation.feed().subscribe();
        let mut live = conversation.feed().attach();
        let mut pings = tokio::time::interval(limits::PING_INTERVAL);
        let mut last_frame = Instant::now();

        while !conversation.is_erased() {
            tokio::select! {
                received = self.socket.receive() => {
                    if let Some(received) = received? {
                        self.receive(received).await?;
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
                        return Err(End::Disconnected);
                    }
                    self.socket.ping().await?;
                }
                () = conversation.host().stopping() => {
                    let _ = timeout(LAST_TURNS, conversation.until(ptyard_acp::Conversation::is_idle)).await;
                    self.catch_up().await?;
                    self.send_last_responses().await?;
                    return Ok(End::Close(socket::closing(close::TRY_AGAIN, "the workspace's pod is stopping")));
                }
            }
        }

        self.reader = None;
        self.send_last_responses().await?;
        Ok(End::Close(socket::closing(close::LOST, "the agent session was deleted")))
    }

    async fn receive(&mut self, Received { text, kept }: Received) -> Result<(), End> {
        self.conversation.host().touch();
        let command = if text.len() > SHORT_LINE {
            let _permit = self.conversation.memory().parse(text.len()).await;
            self.client.received_parsed(disk::run(move || parse_long(text)).await)
        } else {
            self.client.received(&text)
        };

        match command {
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
            Command::Prompt { request, params } => self.prompt(request, params, kept).await?,
            Command::Forward { request, method, params } => {
                let answer = self.conversation.forward_request(method, params);
                // It may wait in memory for the session.
                self.respond_later(request, None, answer.inspect(move |_| drop(kept)));
            }
            Command::Cancel { turns } => self.conversation.cancel_with_running(&turns),
            Command::CancelOwn { turns } => {
                // The last first, so that none starts when the one before it ends.
                for turn in turns.iter().rev() {
                    self.conversation.cancel(Some(turn));
                }
            }
            Command::Notify { method, params } => self.conversation.forward_notification(method, params),
            Command::Decide { permission, option } => {
                // It is a response, so there is no way to tell the client that another answer came first.
                let _ = self.conversation.decide(&Decision { id: permission, option_id: option }, &self.user);
            }
            Command::AnswerAgent { request, outcome } => request.answer(outcome),
        }
        Ok(())
    }

    async fn join(&mut self, request: Value, name: Option<String>, start: Start) -> Result<(), End> {
        let answer = self.conversation.session().await;
        if answer.is_ok() {
            self.reader = Some(match (self.client.resumes_after(self.boot_id()), start) {
                (Some(seq), _) => self.conversation.reader(seq),
                (None, Start::Beginning) => self.conversation.reader(0),
                (None, Start::End) => self.conversation.reader_at_end().await.map_err(unreadable)?,
            });
        }
        let mut response = self.client.joined(request, name, answer);

        self.send_history().await?;
        if let Some(reader) = &self.reader {
            self.client.mark_position(&mut response, self.boot_id(), reader.after());
        }
        self.send(response).await?;
        self.catch_up().await
    }

    fn boot_id(&self) -> &str {
        &self.conversation.host().boot_id
    }

    async fn prompt(&mut self, request: Value, mut params: Value, kept: Kept) -> Result<(), End> {
        let chosen_id = resume::take(&mut params).map(|PromptId { turn }| turn);
        if let Err(error) = http::check_id(chosen_id.as_deref()) {
            return self.send(self.client.prompt_refused(request, error)).await;
        }
        let id = chosen_id.unwrap_or_else(new_id);
        let may_be_known = self.client.prompted_earlier(&id) || self.conversation.turn(Some(&id)).is_some();

        let answer = self.conversation.new_answer();
        let prompt = Prompt { id, by: self.user.clone(), params, origin: Origin::Client(answer.ticket()) };

        match self.conversation.prompt_in_time(prompt, kept).await {
            Ok(turn) => {
                self.client.prompt_queued(turn.id.clone());
                let answer = if may_be_known {
                    recorded_answer(self.conversation.clone(), turn.id.clone()).boxed()
                } else {
                    answer.boxed()
                };
                self.respond_later(request, Some(turn.id), answer);
                Ok(())
            }
            Err(error) => self.send(self.client.prompt_refused(request, error)).await,
        }
    }

    fn respond_later(
        &self,
        request: Value,
        turn: Option<String>,
        answer: impl Future<Output = Result<Value, Failure>> + Send + 'static,
    ) {
        self.answers.push(answer.map(|answer| Answered { request, turn, answer }).boxed());
    }

    async fn respond(&mut self, Answered { request, turn, answer }: Answered) -> Result<(), End> {
        self.conversation.written().await;
        self.catch_up().await?;
        let response = match turn {
            Some(turn) => self.client.prompt_answered(request, &turn, answer),
            None => self.client.forward_answered(request, answer),
        };
        self.send(response).await
    }

    /// Sends those that are ready, and waits for no others.
    async fn send_last_responses(&mut self) -> Result<(), End> {
        while let Some(Some(answered)) = self.answers.next().now_or_never() {
            self.respond(answered).await?;
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<(), End> {
        // Taken first, so that the history has all that led to them.
        let permissions = self.conversation.read(|conversation| self.client.sync_permissions(conversation));
        self.send_history().await?;
        for message in permissions {
            self.send(message).await?;
        }
        Ok(())
    }

    async fn send_history(&mut self) -> Result<(), End> {
        let Some(reader) = &mut self.reader else { return Ok(()) };
        loop {
            let entries = reader.read(limits::HISTORY_PAGE).await.map_err(unreadable)?;
            if entries.is_empty() {
                return Ok(());
            }
            for entry in entries {
                for update in self.client.replay_entry(entry, &self.conversation.host().boot_id) {
                    self.socket.send(reader.pieces(serialize(update))).await?;
                }
            }
        }
    }

    async fn send_live(&mut self, live: &Live) -> Result<(), End> {
        self.send_history().await?;

        let (Live::Snapshot { params, .. } | Live::Notification { params, .. } | Live::Request { params, .. }) = live;
        let message = match live {
            Live::Snapshot { after, .. } if self.reader.as_ref().is_some_and(|reader| reader.after() > *after) => None,
            Live::Snapshot { .. } => self.client.snapshot(&params.value),
            Live::Notification { method, .. } => self.client.notification(method, &params.value),
            Live::Request { method, request, .. } => {
                self.client.agent_request(method, &params.value, || request.lock().take())
            }
        };
        match message {
            Some(message) => self.socket.send(params.pieces(serialize(message))).await,
            None => Ok(()),
        }
    }

    async fn send(&mut self, message: Message) -> Result<(), End> {
        let json = serialize(message);
        let _reservation = self.conversation.memory().reserve(json.len());
        self.socket.send(Pieces::of([json.into()])).await
    }
}

async fn recorded_answer(conversation: Arc<Conversation>, id: String) -> Result<Value, Failure> {
    conversation.until(|state| state.turn(Some(&id)).is_none_or(|turn| turn.status == TurnStatus::Completed)).await;

    match conversation.turn(Some(&id)) {
        Some(turn) => ptyard_acp::answer_from_record(turn),
        None => Err(Failure::new("the turn's result is no longer kept")),
    }
}

/// Parsed where it is, a text with escapes would be held three times.
fn parse_long(text: Utf8Bytes) -> Result<Message, ParseError> {
    let mut line = LongLine::default();
    line.extend(text.as_bytes());
    drop(text);
    line.parse()
}

/// It takes the message, which may be large, since the client may be slow.
fn serialize(message: Message) -> String {
    serde_json::to_string(&message).unwrap_or_default()
}

fn unreadable(error: io::Error) -> End {
    let mut reason = format!("cannot read the conversation's history: {error}");
    // No close frame has room for more.
    reason.truncate(reason.floor_char_boundary(123));
    End::Close(socket::closing(close::TRY_AGAIN, &reason))
}
