//! A conversation's session in the current agent process.
//!
//! It is opened when somebody needs it: the earlier session is resumed or loaded where the agent can, and otherwise a
//! new one is made. The conversation owns this, and keeps the session's id from one process to the next.

use std::time::Duration;

use agent_client_protocol_schema::v1::{AGENT_METHOD_NAMES, CloseSessionRequest, SessionId};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::handshake::Handshake;
use crate::ids::{ConversationId, Ticket};
use crate::json;
use crate::outbox::{Caller, Outbox};
use crate::process::START_TIMEOUT;
use crate::rpc::{Message, Outcome};
use crate::time::Time;

/// The longest session id that is accepted from an agent.
const ID_BYTES: usize = 256;

/// An attached client that needs the session.
pub(crate) struct Waiter {
    pub ticket: Ticket,
    pub need: Need,
}

pub(crate) enum Need {
    /// The agent's answer to opening the session.
    Join,
    /// The agent's answer to this request.
    Call { method: String, params: Value },
}

/// What came of a response to opening the session.
pub(crate) enum Progress {
    Resumed,
    /// It could not be resumed, so a new one has been asked for.
    StartingOver,
    /// `obstacle` says why an earlier session, if there was one, was not resumed.
    Created {
        id: SessionId,
        obstacle: String,
    },
    Failed(Failure),
}

pub(crate) struct Session {
    conversation: ConversationId,
    state: State,
    /// Bounded by the limits on clients, and on each one's open requests.
    waiters: Vec<Waiter>,
}

enum State {
    Closed,
    Opening(Opening),
    Open { id: SessionId, response: Value },
}

struct Opening {
    attempt: Attempt,
    directory: String,
    /// Nothing once it has passed. A late answer still opens the session, unless someone has asked again.
    deadline: Option<Duration>,
}

enum Attempt {
    Reopen { method: &'static str, id: SessionId },
    Create { obstacle: String },
}

impl Attempt {
    fn method(&self) -> &'static str {
        match self {
            Self::Reopen { method, .. } => method,
            Self::Create { .. } => AGENT_METHOD_NAMES.session_new,
        }
    }
}

impl Session {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, state: State::Closed, waiters: Vec::new() }
    }

    /// The agent's id for it, once it is open.
    pub fn open_id(&self) -> Option<&SessionId> {
        match &self.state {
            State::Open { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The id by which the agent's messages name it. They may do so while it is being reopened.
    pub fn id(&self) -> Option<&SessionId> {
        match &self.state {
            State::Opening(Opening { attempt: Attempt::Reopen { id, .. }, .. }) => Some(id),
            _ => self.open_id(),
        }
    }

    /// Whether the agent's updates repeat what history already has.
    pub fn is_replaying(&self) -> bool {
        matches!(self.state, State::Opening(Opening { attempt: Attempt::Reopen { .. }, .. }))
    }

    pub fn is_opening(&self) -> bool {
        self.deadline().is_some()
    }

    pub fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    pub fn deadline(&self) -> Option<Duration> {
        match &self.state {
            State::Opening(opening) => opening.deadline,
            _ => None,
        }
    }

    pub fn add_waiter(&mut self, waiter: Waiter) {
        self.waiters.push(waiter);
    }

    pub fn remove_waiter(&mut self, ticket: Ticket) {
        self.waiters.retain(|waiter| waiter.ticket != ticket);
    }

    pub fn fail_waiters(&mut self, failure: &Failure, out: &mut Outbox) {
        for waiter in self.waiters.drain(..) {
            out.answer(waiter.ticket, Err(failure.clone()));
        }
    }

    /// Serves those who wait, if it is open.
    pub fn serve_waiters(&mut self, out: &mut Outbox) {
        let State::Open { id, response } = &self.state else { return };
        for Waiter { ticket, need } in self.waiters.drain(..) {
            match need {
                Need::Join => out.answer(ticket, Ok(json::with_session_id(response.clone(), &id.0))),
                Need::Call { method, params } => {
                    out.call(Caller::Client(ticket), &method, json::rename_session(params, &id.0));
                }
            }
        }
    }

    /// Asks the agent for the session. `earlier` is the id that it had in an earlier process.
    pub fn open(&mut self, directory: String, earlier: Option<&str>, agent: &Handshake, now: Time, out: &mut Outbox) {
        self.reset(out);
        let attempt = match (earlier, agent.reopen_method()) {
            (Some(id), Some(method)) => Attempt::Reopen { method, id: SessionId::new(id) },
            _ => Attempt::Create { obstacle: "it has no way to".into() },
        };
        self.attempt(attempt, directory, now, out);
    }

    fn attempt(&mut self, attempt: Attempt, directory: String, now: Time, out: &mut Outbox) {
        let mut params = json!({"cwd": directory, "mcpServers": []});
        if let Attempt::Reopen { id, .. } = &attempt {
            params = json::with_session_id(params, &id.0);
        }
        out.call(Caller::Session(self.conversation.clone()), attempt.method(), params);

        self.state = State::Opening(Opening { attempt, directory, deadline: Some(now.after(START_TIMEOUT)) });
    }

    /// The agent answered the request to open it. Nothing where none was open.
    pub fn answered(&mut self, outcome: Outcome, now: Time, out: &mut Outbox) -> Option<Progress> {
        let State::Opening(opening) = std::mem::replace(&mut self.state, State::Closed) else { return None };

        Some(match (opening.attempt, outcome) {
            (Attempt::Reopen { id, .. }, Ok(response)) => {
                let response = if response.is_object() { response } else { json!({}) };
                self.state = State::Open { id, response };
                Progress::Resumed
            }
            (Attempt::Reopen { .. }, Err(error)) => {
                let obstacle = Failure::from_rpc(error).message;
                self.attempt(Attempt::Create { obstacle }, opening.directory, now, out);
                Progress::StartingOver
            }
            (Attempt::Create { obstacle }, Ok(response)) => match json::read::<SessionId>(&response["sessionId"]) {
                Some(id) if id.0.len() <= ID_BYTES => {
                    self.state = State::Open { id: id.clone(), response };
                    Progress::Created { id, obstacle }
                }
                _ => Progress::Failed(Failure::new("the agent answered session/new without a session id")),
            },
            (Attempt::Create { .. }, Err(error)) => Progress::Failed(Failure::from_rpc(error)),
        })
    }

    /// Returns the failure where the agent has taken too long.
    pub fn time_passed(&mut self, now: Time) -> Option<Failure> {
        match &mut self.state {
            State::Opening(opening) if now.has_reached(opening.deadline) => {
                opening.deadline = None;
                Some(Failure::new(format!("the agent did not answer {} in time", opening.attempt.method())))
            }
            _ => None,
        }
    }

    /// Passes on a client's notification. It is not worth opening the session for.
    pub fn notify(&self, method: String, params: Value, out: &mut Outbox) {
        if let Some(id) = self.open_id() {
            out.send(Message::Notification { method, params: json::rename_session(params, &id.0) });
        }
    }

    /// Lets the agent free the session, where it can.
    pub fn close(&mut self, agent: Option<&Handshake>, out: &mut Outbox) {
        if let Some(id) = self.open_id()
            && agent.is_some_and(Handshake::closes_sessions)
        {
            let params = json::write(&CloseSessionRequest::new(id.clone()));
            out.call(Caller::Nobody, AGENT_METHOD_NAMES.session_close, params);
        }
        self.reset(out);
    }

    /// Forgets the session, and any request to open it.
    pub fn reset(&mut self, out: &mut Outbox) {
        self.state = State::Closed;
        out.end_calls_of(&Caller::Session(self.conversation.clone()));
    }
}
