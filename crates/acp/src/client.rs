//! To an attached client, the sidecar is an ACP agent that holds one conversation. This is one such connection.
//!
//! The sidecar feeds it the client's frames and the conversation's history, and does what each [`Command`] says. `R` is
//! the sidecar's handle on a request of the agent's, with which it sends the response to the right process.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v1::{
    CLIENT_METHOD_NAMES, CancelRequestNotification, ErrorCode, PROTOCOL_LEVEL_METHOD_NAMES, SelectedPermissionOutcome,
};
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::resume::{self, Join, Position, Repeated};
use ptyard_protocol::agent::{Entry, Event, Turn};
use serde_json::{Value, json};

use crate::conversation::Conversation;
use crate::failure::Failure;
use crate::method::Method;
use crate::rpc::{self, Message, Outcome, ParseError};
use crate::{handshake, json, updates};

/// Requests of one client, or of the agent to it, that wait for an answer.
pub const IN_FLIGHT: usize = 64;

/// What a client's frame calls for. Each that has a `request` says which method of [`Client`] gives its response.
#[derive(Debug, PartialEq)]
pub enum Command<R> {
    Nothing,
    Send(Message),
    /// Wait for the agent, and call `initialized`.
    Initialize {
        request: Value,
    },
    /// Wait for the session, and call `joined`. Then send history from `start` on, and the response after that.
    Join {
        request: Value,
        name: Option<String>,
        start: Start,
    },
    /// Send no more history, and then this.
    Leave(Message),
    /// Queue a turn, and call `prompt_queued` or `prompt_refused`.
    Prompt {
        request: Value,
        params: Value,
    },
    /// Pass it to the agent, and call `forward_answered`.
    Forward {
        request: Value,
        method: String,
        params: Value,
    },
    /// Cancel these turns, which are the client's own, and the running one.
    Cancel {
        turns: Vec<String>,
    },
    /// Cancel these turns, and no other.
    CancelOwn {
        turns: Vec<String>,
    },
    Notify {
        method: String,
        params: Value,
    },
    Decide {
        permission: String,
        option: String,
    },
    AnswerAgent {
        request: R,
        outcome: Outcome,
    },
}

/// Where in the history a client joins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Beginning,
    End,
}

/// One of our requests to the client.
enum Question<R> {
    Permission { id: String },
    FromAgent(R),
}

pub struct Client<R> {
    /// What the client calls the conversation. Nothing until it joins.
    name: Option<String>,
    /// The turns that it has prompted, and not had the response to.
    own_turns: Vec<String>,
    /// How many of its other requests are with the agent.
    forwarded: usize,
    questions: BTreeMap<u64, Question<R>>,
    last_question: u64,
    /// The pending permissions that it has been offered.
    offered: Vec<String>,
    /// Set if it has joined as one that may come back, and so is told its position.
    join: Option<Join>,
}

impl<R> Default for Client<R> {
    fn default() -> Self {
        Self {
            name: None,
            own_turns: Vec::new(),
            forwarded: 0,
            questions: BTreeMap::new(),
            last_question: 0,
            offered: Vec::new(),
            join: None,
        }
    }
}

/// From the client.
impl<R> Client<R> {
    pub fn received(&mut self, frame: &str) -> Command<R> {
        self.received_parsed(Message::parse(frame.as_bytes()))
    }

    /// For a long frame, which the caller has had parsed elsewhere.
    pub fn received_parsed(&mut self, frame: Result<Message, ParseError>) -> Command<R> {
        match frame {
            Ok(Message::Request { id, method, params }) => self.request(id, method, params),
            Ok(Message::Notification { method, mut params }) => match Method::of(&method) {
                Method::Cancel if resume::take(&mut params) == Some(Repeated { repeated: true }) => {
                    Command::CancelOwn { turns: self.own_turns.clone() }
                }
                Method::Cancel => Command::Cancel { turns: self.own_turns.clone() },
                Method::Connection => Command::Nothing,
                _ => Command::Notify { method, params },
            },
            Ok(Message::Response { id, outcome }) => self.response(&id, outcome),
            Err(ParseError::NotJson(error)) => refuse(Value::Null, ErrorCode::ParseError, &error.to_string()),
            Err(ParseError::NotAMessage) => {
                refuse(Value::Null, ErrorCode::InvalidRequest, "send one JSON-RPC message per text frame")
            }
        }
    }

    fn request(&mut self, request: Value, method: String, mut params: Value) -> Command<R> {
        if matches!(Method::of(&method), Method::NewSession | Method::ResumeSession | Method::LoadSession) {
            self.join = resume::take(&mut params);
        }

        let name = || json::session_id(&params).map(String::from);
        match Method::of(&method) {
            Method::Initialize => Command::Initialize { request },
            Method::NewSession => Command::Join { request, name: None, start: Start::End },
            Method::ResumeSession => Command::Join { request, name: name(), start: Start::End },
            Method::LoadSession => Command::Join { request, name: name(), start: Start::Beginning },
            Method::CloseSession => {
                self.name = None;
                Command::Leave(Message::Response { id: request, outcome: Ok(json!({})) })
            }
            Method::OtherSessions => {
                let message = "this connection holds one conversation; each other one is an AgentSession";
                refuse(request, ErrorCode::MethodNotFound, message)
            }
            _ if self.own_turns.len() + self.forwarded >= IN_FLIGHT => {
                refuse(request, ErrorCode::InternalError, "too many requests are in flight")
            }
            Method::Prompt if self.name.is_none() => {
                refuse(request, ErrorCode::InvalidParams, "call session/new or session/load first")
            }
            Method::Prompt => Command::Prompt { request, params },
            _ => {
                self.forwarded += 1;
                Command::Forward { request, method, params }
            }
        }
    }

    fn response(&mut self, id: &Value, outcome: Outcome) -> Command<R> {
        let question = id.as_u64().and_then(|id| self.questions.remove(&id));
        match (question, outcome) {
            (Some(Question::FromAgent(request)), outcome) => Command::AnswerAgent { request, outcome },
            (Some(Question::Permission { id }), Ok(result)) => {
                match json::read::<SelectedPermissionOutcome>(&result["outcome"]) {
                    Some(selected) => Command::Decide { permission: id, option: selected.option_id.to_string() },
                    // A client that closes its dialog without choosing leaves the request to the others.
                    None => Command::Nothing,
                }
            }
            _ => Command::Nothing,
        }
    }
}

/// The responses to the client's requests.
impl<R> Client<R> {
    pub fn initialized(&self, request: Value, answer: Result<Value, Failure>) -> Message {
        respond(request, answer.map(handshake::for_client))
    }

    /// `name` is what the client asked to call the conversation. Without one it uses the agent's id.
    pub fn joined(&mut self, request: Value, name: Option<String>, mut answer: Result<Value, Failure>) -> Message {
        if let Ok(opened) = &mut answer {
            let name = name.unwrap_or_else(|| json::session_id(opened).unwrap_or_default().into());
            *opened = json::with_session_id(opened.take(), &name);
            self.name = Some(name);
        }
        respond(request, answer)
    }

    /// The `seq` after which its history goes on, if it has come back to the sidecar with this boot id.
    pub fn resumes_after(&self, boot: &str) -> Option<u64> {
        let position = self.join.as_ref()?.position.as_ref()?;
        (position.boot == boot).then_some(position.seq)
    }

    /// Whether it has said that it prompted this turn on an earlier connection.
    pub fn prompted_earlier(&self, turn: &str) -> bool {
        self.join.as_ref().is_some_and(|join| join.turns.iter().take(IN_FLIGHT).any(|earlier| earlier == turn))
    }

    /// Tells a client that may come back how much of the history it has had with this response or update.
    pub fn mark_position(&self, message: &mut Message, boot: &str, seq: u64) {
        if self.join.is_some()
            && let Message::Notification { params: object, .. } | Message::Response { outcome: Ok(object), .. } =
                message
        {
            resume::put(object, &Position { boot: boot.into(), seq });
        }
    }

    /// Call `prompt_answered` when this turn has ended, and the client has had the history up to there.
    pub fn prompt_queued(&mut self, turn: String) {
        self.own_turns.push(turn);
    }

    pub fn prompt_refused(&self, request: Value, error: ApiError) -> Message {
        let code = if error.code == 400 { ErrorCode::InvalidParams } else { ErrorCode::InternalError };
        Message::Response { id: request, outcome: Err(rpc::error(code, error.message)) }
    }

    pub fn prompt_answered(&mut self, request: Value, turn: &str, answer: Result<Value, Failure>) -> Message {
        self.own_turns.retain(|own| own != turn);
        respond(request, answer)
    }

    pub fn forward_answered(&mut self, request: Value, answer: Result<Value, Failure>) -> Message {
        self.forwarded = self.forwarded.saturating_sub(1);
        respond(request, answer)
    }
}

/// From the conversation. A client that has not joined is sent none of it.
impl<R> Client<R> {
    /// The updates that show a history entry. The client's own prompts and their errors are not shown to it again.
    pub fn replay(&self, event: Event) -> Vec<Message> {
        let Some(name) = &self.name else { return Vec::new() };
        if let Event::Prompt { turn, .. } | Event::TurnEnded { turn, .. } = &event
            && (self.own_turns.contains(turn) || self.prompted_earlier(turn))
        {
            return Vec::new();
        }

        let update =
            |params| Message::notification(CLIENT_METHOD_NAMES.session_update, json::with_session_id(params, name));
        updates::from_entry(event).into_iter().map(update).collect()
    }

    /// As [`Self::replay`], with the position on the entry's last update.
    pub fn replay_entry(&self, entry: Entry, boot: &str) -> Vec<Message> {
        let mut updates = self.replay(entry.event);
        if let Some(last) = updates.last_mut() {
            self.mark_position(last, boot, entry.seq);
        }
        updates
    }

    /// Withdraws the requests for permission that have been answered, and offers the new ones.
    pub fn sync_permissions(&mut self, conversation: &Conversation) -> Vec<Message> {
        let permissions = conversation.permissions();
        let is_pending = |id: &String| permissions.pending().any(|request| request.permission().id == *id);
        let mut messages = Vec::new();

        self.offered.retain(is_pending);
        self.questions.retain(|number, question| match question {
            Question::Permission { id } if !is_pending(id) => {
                let params = json::write(&CancelRequestNotification::new(number.cast_signed()));
                messages.push(Message::notification(PROTOCOL_LEVEL_METHOD_NAMES.cancel_request, params));
                false
            }
            _ => true,
        });

        for request in permissions.pending() {
            let id = &request.permission().id;
            if self.name.is_some() && !self.offered.contains(id) {
                self.offered.push(id.clone());
                let question = Question::Permission { id: id.clone() };
                messages.push(self.ask(CLIENT_METHOD_NAMES.session_request_permission, request.offer(), question));
            }
        }
        messages
    }

    pub fn snapshot(&self, params: &Value) -> Option<Message> {
        self.notification(CLIENT_METHOD_NAMES.session_update, params)
    }

    pub fn notification(&self, method: &str, params: &Value) -> Option<Message> {
        let name = self.name.as_deref()?;
        Some(Message::notification(method, json::rename_session(params.clone(), name)))
    }

    /// Asks the client on the agent's behalf, if it can be asked and `take` finds that no other client has been.
    pub fn agent_request(&mut self, method: &str, params: &Value, take: impl FnOnce() -> Option<R>) -> Option<Message> {
        if self.name.is_none() || self.questions.len() >= IN_FLIGHT {
            return None;
        }
        let question = Question::FromAgent(take()?);
        Some(self.ask(method, params.clone(), question))
    }

    fn ask(&mut self, method: &str, params: Value, question: Question<R>) -> Message {
        self.last_question += 1;
        self.questions.insert(self.last_question, question);

        let name = self.name.as_deref().unwrap_or_default();
        Message::request(self.last_question, method, json::rename_session(params, name))
    }
}

/// The answer to a prompt that is repeated. The agent's own response went to the first connection.
pub fn answer_from_record(turn: Turn) -> Result<Value, Failure> {
    match turn.error {
        Some(message) => Err(Failure { message, stderr: turn.stderr, error: None }),
        None => Ok(json!({"stopReason": turn.stop_reason})),
    }
}

fn respond(request: Value, answer: Result<Value, Failure>) -> Message {
    Message::Response { id: request, outcome: answer.map_err(Failure::into_rpc) }
}

fn refuse<R>(request: Value, code: ErrorCode, message: &str) -> Command<R> {
    Command::Send(Message::Response { id: request, outcome: Err(rpc::error(code, message)) })
}
