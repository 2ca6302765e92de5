//! To an attached client, the sidecar is an ACP agent that holds one conversation.
//!
//! A client reads the history from its own position, so a slow one delays nobody and misses nothing.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, SinkExt, StreamExt};
use ptyard_protocol::agent::{Entry, Event, TurnStatus, stop_reason};
use ptyard_protocol::attach::close;
use ptyard_protocol::{ApiError, header, limits};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::Message as Frame;

use super::conversation::{Conversation, Queued};
use super::history::Reader;
use super::peer::Failure;
use super::requests::Unanswered;
use super::rpc::{self, Message, Outcome};
use super::updates::Live;
use crate::http::{self, Reply, Request};
use crate::socket::{self, Socket};

/// Requests of one client, or of the agent to it, that wait for an answer.
const IN_FLIGHT: usize = 64;

/// The connection has ended.
struct Gone;

enum Asked {
    Permission(String),
    Agent(Unanswered),
}

struct OwnPrompt {
    request: Value,
    turn: String,
    response: Arc<OnceLock<Value>>,
}

struct Client {
    conversation: Arc<Conversation>,
    socket: Socket,
    user: String,
    /// What the client calls the conversation, and how far it has read. Nothing until it joins.
    joined: Option<(String, Reader)>,
    prompts: Vec<OwnPrompt>,
    /// Our requests to the client, by id.
    asked: HashMap<u64, Asked>,
    /// Pending permissions that it has been offered.
    offered: Vec<String>,
    next_id: u64,
    forwarded: FuturesUnordered<BoxFuture<'static, Value>>,
}

pub fn serve(conversation: Arc<Conversation>, request: Request) -> Reply {
    if conversation.live.receiver_count() >= limits::CLIENTS {
        return Err(ApiError::too_many(format!(
            "this conversation has {} clients, which is the limit",
            limits::CLIENTS
        )));
    }
    let user = http::user(&request);
    let subprotocol = Some(ptyard_protocol::attach::SUBPROTOCOL);
    let response = socket::accept(request, subprotocol, limits::ACP_MESSAGE, async move |socket| {
        let (prompts, asked, offered, forwarded) = Default::default();
        let mut client =
            Client { conversation, socket, user, joined: None, prompts, asked, offered, next_id: 0, forwarded };
        if let Ok(last) = client.converse().await {
            socket::finish(client.socket, last).await;
        }
    })?;
    http::with_headers(response, [(header::ACP_CONNECTION, crate::new_id())])
}

impl Client {
    /// Returns the close frame to end with.
    async fn converse(&mut self) -> Result<Frame, Gone> {
        let conversation = self.conversation.clone();
        let (mut changed, mut live) = (conversation.subscribe(), conversation.live.subscribe());
        let (mut pings, mut heard) = (tokio::time::interval(limits::PING_INTERVAL), Instant::now());
        loop {
            tokio::select! {
                frame = self.socket.next() => {
                    match frame.ok_or(Gone)? {
                        Ok(Frame::Text(text)) => self.receive(&text).await?,
                        Ok(_) => {}
                        Err(error) => return socket::refusal(&error).ok_or(Gone),
                    }
                    heard = Instant::now();
                }
                _ = changed.changed() => {
                    if conversation.lock().erased {
                        return Ok(socket::closing(close::LOST, "the agent session was deleted"));
                    }
                    self.catch_up().await?;
                }
                Ok(message) = live.recv() => self.pass(&message).await?,
                Some(response) = self.forwarded.next() => self.send(&response).await?,
                _ = pings.tick() => {
                    if heard.elapsed() >= limits::PING_TIMEOUT {
                        return Err(Gone);
                    }
                    self.transmit(Frame::Ping(Default::default())).await?;
                }
                () = conversation.host.stopping() => {
                    self.catch_up().await?;
                    return Ok(socket::closing(close::TRY_AGAIN, "the workspace's pod is stopping"));
                }
            }
        }
    }

    async fn transmit(&mut self, frame: Frame) -> Result<(), Gone> {
        timeout(limits::PING_TIMEOUT, self.socket.send(frame)).await.map_err(|_| Gone)?.map_err(|_| Gone)
    }

    async fn send(&mut self, message: &Value) -> Result<(), Gone> {
        self.transmit(socket::json(message)).await
    }

    async fn receive(&mut self, text: &str) -> Result<(), Gone> {
        self.conversation.host.touch();
        let refuse = |code, message: String| rpc::response(Value::Null, Err(rpc::error(code, message)));
        match serde_json::from_str(text).map(Message::parse) {
            Err(error) => self.send(&refuse(rpc::PARSE_ERROR, error.to_string())).await,
            Ok(None) => {
                self.send(&refuse(rpc::INVALID_REQUEST, "send one JSON-RPC message per text frame".into())).await
            }
            Ok(Some(Message::Request { id, method, params })) => {
                if let Some(outcome) = self.request(&id, &method, params).await? {
                    self.send(&rpc::response(id, outcome)).await?;
                }
                self.catch_up().await
            }
            Ok(Some(Message::Notification { method, params })) => {
                self.notification(&method, params);
                Ok(())
            }
            Ok(Some(Message::Response { id, outcome })) => {
                match (id.as_u64().and_then(|id| self.asked.remove(&id)), outcome) {
                    (Some(Asked::Agent(request)), outcome) => request.answer(outcome),
                    // A client that closes its dialog without choosing leaves the request to the others.
                    (Some(Asked::Permission(id)), Ok(result)) => {
                        let _ = result["outcome"]["optionId"]
                            .as_str()
                            .map(|option| self.conversation.decide(&id, option, &self.user));
                    }
                    _ => {}
                }
                Ok(())
            }
        }
    }

    /// The answer, unless it comes later.
    async fn request(&mut self, id: &Value, method: &str, params: Value) -> Result<Option<Outcome>, Gone> {
        let refuse = |code, message: &str| Ok(Some(Err(rpc::error(code, message))));
        match method {
            "initialize" => Ok(Some(self.initialize().await.map_err(|failure| failure.to_rpc()))),
            "session/new" | "session/load" | "session/resume" => self.join(method, &params).await.map(Some),
            "session/close" => {
                self.joined = None;
                Ok(Some(Ok(json!({}))))
            }
            "session/list" | "session/fork" | "session/delete" => refuse(
                rpc::METHOD_NOT_FOUND,
                "this connection holds one conversation; each other one is an AgentSession",
            ),
            _ if self.prompts.len() + self.forwarded.len() >= IN_FLIGHT => {
                refuse(rpc::INTERNAL, "too many requests are in flight")
            }
            "session/prompt" if self.joined.is_none() => {
                refuse(rpc::INVALID_PARAMS, "call session/new or session/load first")
            }
            "session/prompt" => {
                let own = OwnPrompt { request: id.clone(), turn: crate::new_id(), response: Arc::default() };
                match self
                    .conversation
                    .prompt(Queued { id: own.turn.clone(), params, response: own.response.clone() }, &self.user)
                {
                    Ok(_) => self.prompts.push(own),
                    Err(error) => {
                        return refuse(
                            if error.code == 400 { rpc::INVALID_PARAMS } else { rpc::INTERNAL },
                            &error.message,
                        );
                    }
                }
                Ok(None)
            }
            _ => {
                let (conversation, method, id) = (self.conversation.clone(), method.to_owned(), id.clone());
                let call = async move {
                    let (peer, session_id) = conversation.session().await?;
                    peer.call(&method, rpc::for_session(params, &session_id), |_| {}).await
                };
                self.forwarded
                    .push(call.map(|outcome| rpc::response(id, outcome.map_err(|failure| failure.to_rpc()))).boxed());
                Ok(None)
            }
        }
    }

    fn notification(&self, method: &str, params: Value) {
        if method == "session/cancel" {
            self.prompts.iter().for_each(|own| _ = self.conversation.cancel(Some(&own.turn)));
            return self.conversation.abort(stop_reason::CANCELLED, None);
        }
        // `$/` notifications name request ids, which mean nothing to the agent.
        let state = self.conversation.lock();
        let peer = state.opened.as_ref().and_then(|(peer, _)| peer.upgrade()).filter(|_| !method.starts_with("$/"));
        if let (Some(peer), Some(session_id)) = (peer, &state.record.acp_session_id) {
            peer.send(&rpc::notification(method, rpc::for_session(params, session_id)));
        }
    }

    /// The agent's own answer, with the capabilities that the bridge decides.
    async fn initialize(&mut self) -> Result<Value, Failure> {
        let hello = self.conversation.process.running().await?.hello.get().cloned().unwrap_or_default();
        let capabilities =
            Some(hello["agentCapabilities"].clone()).filter(Value::is_object).unwrap_or_else(|| json!({}));
        let capabilities = rpc::with(rpc::with(capabilities, "loadSession", true), "mcpCapabilities", json!({}));
        let capabilities = rpc::with(capabilities, "sessionCapabilities", json!({"resume": {}, "close": {}}));
        // An agent's ways to log in are commands for the client's machine. In a workspace it has its key already.
        Ok(rpc::with(rpc::with(hello, "agentCapabilities", capabilities), "authMethods", json!([])))
    }

    async fn join(&mut self, method: &str, params: &Value) -> Result<Outcome, Gone> {
        let agents_id = match self.conversation.session().await {
            Ok((_, id)) => id,
            Err(failure) => return Ok(Err(failure.to_rpc())),
        };
        let name = params["sessionId"].as_str().filter(|_| method != "session/new").map_or(agents_id, String::from);
        let mut reader = self.conversation.reader(0);
        if method != "session/load" {
            let last = self.conversation.lock().history.last();
            reader = self.conversation.reader(last);
            while !reader.read(limits::HISTORY_PAGE).await.map_err(|_| Gone)?.is_empty() {}
        }
        self.joined = Some((name.clone(), reader));
        self.replay().await?;
        let opened = self.conversation.lock().opened.as_ref().map(|(_, result)| result.clone());
        Ok(Ok(rpc::with(opened.filter(Value::is_object).unwrap_or_else(|| json!({})), "sessionId", name)))
    }

    /// Sends the history that the client has not had.
    async fn replay(&mut self) -> Result<(), Gone> {
        while let Some((name, reader)) = &mut self.joined {
            let (name, entries) = (name.clone(), reader.read(limits::HISTORY_PAGE).await.map_err(|_| Gone)?);
            if entries.is_empty() {
                break;
            }
            for params in entries.into_iter().flat_map(|entry| self.updates(entry)).collect::<Vec<_>>() {
                self.send(&rpc::notification("session/update", rpc::with(params, "sessionId", name.as_str()))).await?;
            }
        }
        Ok(())
    }

    fn updates(&self, entry: Entry) -> Vec<Value> {
        let chunk = |kind: &str, content: Value| json!({"update": {"sessionUpdate": kind, "content": content}});
        let aside = |text: String| {
            vec![chunk("agent_message_chunk", json!({"type": "text", "text": format!("\n[ptyard] {text}\n")}))]
        };
        let own = |turn: &str| self.prompts.iter().any(|own| own.turn == turn);
        match entry.event {
            Event::Update { update, extra } => vec![rpc::with(extra.into(), "update", update)],
            Event::Prompt { turn, prompt, .. } if !own(&turn) => {
                prompt.into_iter().map(|block| chunk("user_message_chunk", block)).collect()
            }
            Event::TurnEnded { turn, error: Some(error), .. } if !own(&turn) => aside(error),
            Event::Notice { text } => aside(text),
            _ => Vec::new(),
        }
    }

    /// Brings the client up to date. Responses and permission requests follow the updates that led to them.
    async fn catch_up(&mut self) -> Result<(), Gone> {
        let (ended, pending) = {
            let state = self.conversation.lock();
            let ended = |own: &OwnPrompt| {
                state.turn(Some(&own.turn)).filter(|turn| turn.status == TurnStatus::Completed).cloned()
            };
            let pending = state.pending.iter().map(|pending| (pending.permission.id.clone(), pending.params.clone()));
            (self.prompts.iter().filter_map(ended).collect::<Vec<_>>(), pending.collect::<Vec<_>>())
        };
        self.replay().await?;

        let is_pending = |id: &String| pending.iter().any(|(pending, _)| pending == id);
        self.offered.retain(is_pending);
        let moot = self.asked.extract_if(|_, asked| matches!(asked, Asked::Permission(id) if !is_pending(id)));
        for id in moot.map(|(id, _)| id).collect::<Vec<_>>() {
            self.send(&rpc::notification("$/cancel_request", json!({"requestId": id}))).await?;
        }
        for turn in ended {
            let Some(own) = self.prompts.extract_if(.., |own| own.turn == turn.id).next() else { continue };
            let outcome = match turn.error {
                Some(message) => Err(Failure { message, stderr: turn.stderr, error: None }.to_rpc()),
                None => Ok(rpc::with(
                    own.response.get().cloned().unwrap_or_else(|| json!({})),
                    "stopReason",
                    turn.stop_reason,
                )),
            };
            self.send(&rpc::response(own.request, outcome)).await?;
        }
        for (id, params) in pending {
            if self.joined.is_some() && !self.offered.contains(&id) {
                self.offered.push(id.clone());
                self.ask("session/request_permission", params, Asked::Permission(id)).await?;
            }
        }
        Ok(())
    }

    fn named(&self, params: Value) -> Value {
        rpc::for_session(params, self.joined.as_ref().map_or("", |(name, _)| name))
    }

    async fn ask(&mut self, method: &str, params: Value, asked: Asked) -> Result<(), Gone> {
        self.next_id += 1;
        self.asked.insert(self.next_id, asked);
        self.send(&rpc::request(self.next_id, method, self.named(params))).await
    }

    async fn pass(&mut self, message: &Live) -> Result<(), Gone> {
        self.replay().await?;
        let Some((_, reader)) = &self.joined else { return Ok(()) };
        match message {
            Live::Snapshot { after, .. } if reader.after() > *after => Ok(()),
            Live::Snapshot { params, .. } => {
                self.send(&rpc::notification("session/update", self.named(params.clone()))).await
            }
            Live::Notification { method, params } => {
                self.send(&rpc::notification(method, self.named(params.clone()))).await
            }
            Live::Request { method, params, request } => {
                let request = request.lock().take_if(|_| self.asked.len() < IN_FLIGHT);
                let Some(request) = request else { return Ok(()) };
                self.ask(method, params.clone(), Asked::Agent(request)).await
            }
        }
    }
}
