//! A conversation's session in the current agent process.
//!
//! It is opened when somebody needs it: the earlier session is resumed or loaded where the agent can, and otherwise a
//! new one is made. The conversation owns this, and keeps the session's id and mode from one process to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use agent_client_protocol_schema::v1::{AGENT_METHOD_NAMES, CloseSessionRequest, ErrorCode, SessionId};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::handshake::Handshake;
use crate::ids::{ConversationId, Ticket};
use crate::outbox::{Caller, Outbox};
use crate::process::START_TIMEOUT;
use crate::profile::Profile;
use crate::record::Record;
use crate::rpc::{Message, Outcome};
use crate::time::Time;
use crate::{json, mode};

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
    /// It is open, but not in the mode that it should have.
    ModeLost {
        mode: String,
        cause: String,
    },
    Failed(Failure),
}

pub(crate) struct Session {
    conversation: ConversationId,
    state: State,
    /// Bounded by the limits on clients, and on each one's open requests.
    waiters: Vec<Waiter>,
    /// Of the clients' requests that the agent has not answered.
    requested_modes: BTreeMap<Ticket, String>,
    profile: Profile,
}

enum State {
    Closed,
    Opening(Opening),
    Open { id: SessionId, response: Value },
}

struct Opening {
    attempt: Attempt,
    method: &'static str,
    wanted: Wanted,
    /// Nothing once it has passed. A late answer still opens the session, unless someone has asked again.
    deadline: Option<Duration>,
}

struct Wanted {
    /// For `session/new`, and with an id for the methods that reopen.
    params: Value,
    saved_mode: Option<String>,
    /// For where there is no saved one.
    first_mode: Option<String>,
}

enum Attempt {
    Reopen { method: &'static str, id: SessionId },
    Create { obstacle: String },
    SetMode { id: SessionId, response: Value, mode: String },
}

impl Session {
    pub fn new(conversation: ConversationId) -> Self {
        Self {
            conversation,
            state: State::Closed,
            waiters: Vec::new(),
            requested_modes: BTreeMap::new(),
            profile: Profile::default(),
        }
    }

    /// Of the agent in which it was opened last.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// Whether its mode is one in which no policy may allow an edit.
    pub fn edits_need_a_person(&self) -> bool {
        let State::Open { response, .. } = &self.state else { return false };
        mode::current(response).is_some_and(|mode| self.profile.edits_need_a_person(mode))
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
            State::Opening(Opening { attempt: Attempt::Reopen { id, .. } | Attempt::SetMode { id, .. }, .. }) => {
                Some(id)
            }
            _ => self.open_id(),
        }
    }

    /// Whether an update repeats what history already has.
    pub fn is_replaying(&self, update: &Value) -> bool {
        match &self.state {
            State::Opening(Opening { attempt: Attempt::Reopen { .. }, .. }) => true,
            State::Opening(Opening { attempt: Attempt::SetMode { .. }, .. }) => self.announced_mode(update).is_some(),
            _ => false,
        }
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
        self.requested_modes.remove(&ticket);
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
                    if let Some(mode) = mode::requested(response, &method, &params) {
                        if let Some(objection) = self.profile.objection_to_modes() {
                            out.answer(ticket, Err(Failure::new(objection)));
                            continue;
                        }
                        self.requested_modes.insert(ticket, mode.into());
                    }
                    out.call(Caller::Client(ticket), &method, json::rename_session(params, &id.0));
                }
            }
        }
    }

    /// Asks the agent for the session, with the id and the mode that the record has from an earlier process.
    pub fn open(&mut self, directory: &str, record: &Record, agent: &Handshake, now: Time, out: &mut Outbox) {
        self.reset(out);
        self.profile = agent.profile();

        let attempt = match (record.acp_session_id.as_deref(), agent.reopen_method()) {
            (Some(id), Some(method)) => Attempt::Reopen { method, id: SessionId::new(id) },
            _ => Attempt::Create { obstacle: "it has no way to".into() },
        };
        let wanted = Wanted {
            params: agent.session_params(directory),
            saved_mode: record.mode.clone().filter(|_| self.profile.objection_to_modes().is_none()),
            first_mode: agent.first_mode().map(String::from),
        };
        self.attempt(attempt, wanted, now, out);
    }

    fn attempt(&mut self, attempt: Attempt, wanted: Wanted, now: Time, out: &mut Outbox) {
        let (method, params) = match &attempt {
            Attempt::Reopen { method, id } => (*method, json::with_session_id(wanted.params.clone(), &id.0)),
            Attempt::Create { .. } => (AGENT_METHOD_NAMES.session_new, wanted.params.clone()),
            Attempt::SetMode { id, response, mode } => {
                let (method, params) = mode::request(response, mode);
                (method, json::with_session_id(params, &id.0))
            }
        };
        out.call(Caller::Session(self.conversation.clone()), method, params);

        self.state = State::Opening(Opening { attempt, method, wanted, deadline: Some(now.after(START_TIMEOUT)) });
    }

    /// The agent answered the request to open it. Nothing where none was open.
    pub fn answered(&mut self, outcome: Outcome, now: Time, out: &mut Outbox) -> Option<Progress> {
        let State::Opening(opening) = std::mem::replace(&mut self.state, State::Closed) else { return None };

        Some(match (opening.attempt, outcome) {
            (Attempt::Reopen { id, .. }, Ok(response)) => {
                let response = if response.is_object() { response } else { json!({}) };
                self.opened(id, response, opening.wanted, now, out);
                Progress::Resumed
            }
            // The session is still there for when the agent has its key.
            (Attempt::Reopen { .. }, Err(error)) if json::read(&error["code"]) == Some(ErrorCode::AuthRequired) => {
                Progress::Failed(Failure::from_rpc(error))
            }
            (Attempt::Reopen { .. }, Err(error)) => {
                let obstacle = Failure::from_rpc(error).message;
                self.attempt(Attempt::Create { obstacle }, opening.wanted, now, out);
                Progress::StartingOver
            }
            (Attempt::Create { obstacle }, Ok(response)) => match json::read::<SessionId>(&response["sessionId"]) {
                Some(id) if id.0.len() <= ID_BYTES => {
                    let saved_mode = mode::for_new_session(opening.wanted.saved_mode);
                    self.opened(id.clone(), response, Wanted { saved_mode, ..opening.wanted }, now, out);
                    Progress::Created { id, obstacle }
                }
                _ => Progress::Failed(Failure::new("the agent answered session/new without a session id")),
            },
            (Attempt::Create { .. }, Err(error)) => Progress::Failed(Failure::from_rpc(error)),
            (Attempt::SetMode { id, mut response, mode }, Ok(_)) => {
                mode::set_current(&mut response, &mode);
                self.state = State::Open { id, response };
                Progress::Resumed
            }
            (Attempt::SetMode { id, response, mode }, Err(error)) => {
                self.state = State::Open { id, response };
                Progress::ModeLost { mode, cause: Failure::from_rpc(error).message }
            }
        })
    }

    /// The agent has the session. It is used once it is in the right mode.
    fn opened(&mut self, id: SessionId, response: Value, mut wanted: Wanted, now: Time, out: &mut Outbox) {
        match (wanted.saved_mode.take().or(wanted.first_mode.take()), mode::current(&response)) {
            (Some(mode), Some(current)) if mode != current => {
                self.attempt(Attempt::SetMode { id, response, mode }, wanted, now, out);
            }
            _ => self.state = State::Open { id, response },
        }
    }

    /// Returns the new mode, if a `session/update` announces one.
    pub fn updated(&mut self, update: &Value) -> Option<String> {
        let mode = self.announced_mode(update)?.to_owned();
        self.mode_changed(mode)
    }

    /// The agent answered a client's request. Returns the new mode, if that was what it asked for and got.
    pub fn client_answered(&mut self, ticket: Ticket, is_success: bool) -> Option<String> {
        let mode = self.requested_modes.remove(&ticket).filter(|_| is_success)?;
        self.mode_changed(mode)
    }

    fn mode_changed(&mut self, mode: String) -> Option<String> {
        let State::Open { response, .. } = &mut self.state else { return None };
        if mode.len() > mode::ID_BYTES {
            return None;
        }
        mode::set_current(response, &mode);
        Some(mode)
    }

    fn announced_mode<'a>(&self, update: &'a Value) -> Option<&'a str> {
        mode::announced(update).or_else(|| self.profile.mode_in(update))
    }

    /// Returns the failure where the agent has taken too long.
    pub fn time_passed(&mut self, now: Time) -> Option<Failure> {
        match &mut self.state {
            State::Opening(opening) if now.has_reached(opening.deadline) => {
                opening.deadline = None;
                Some(Failure::new(format!("the agent did not answer {} in time", opening.method)))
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
        self.requested_modes.clear();
        out.end_calls_of(&Caller::Session(self.conversation.clone()));
    }
}
