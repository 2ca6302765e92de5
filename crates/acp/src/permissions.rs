//! A conversation's requests for permission: those that wait for an answer, and what has been allowed in this turn.
//!
//! Each request gets exactly one answer, and the first wins. A request is judged only once the history has it, and an
//! answer reaches the agent only once the history has that too. If either write fails, the conversation stops the turn,
//! which withdraws the request. So nothing is allowed without a record.

use agent_client_protocol_schema::v1::{
    RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome, ToolKind,
};
use ptyard_protocol::agent::{Event, PermissionOption};
use ptyard_protocol::limits;
use ptyard_protocol::link::{AgentSettings, Policy};
use serde_json::Value;

use crate::approved_commands::ApprovedCommands;
use crate::effect::Effect;
use crate::file_request::FileRequest;
use crate::ids::{ConversationId, Token};
use crate::json;
use crate::outbox::Outbox;
use crate::permission_request::{BY_PTYARD, PermissionRequest, Verdict};
use crate::profile::opencode::policy_for_request;
use crate::refusal::Refusal;
use crate::rpc::Message;
use crate::terminal_request::{TerminalCommand, TerminalRequest};

/// The agent's request that waits for the answer.
pub(crate) enum Asker {
    /// A `session/request_permission` with this id.
    Permission(Value),
    /// The agent uses the bridge's files without having asked in this turn, so we ask on its behalf.
    File(FileRequest),
    /// The same for a command.
    Terminal(Box<TerminalRequest>),
}

impl Asker {
    /// The response that allows nothing and chooses no option.
    pub fn turned_down(self) -> Message {
        match self {
            Self::Permission(id) => response(id, RequestPermissionOutcome::Cancelled),
            Self::File(request) => request.denied(),
            Self::Terminal(request) => request.denied(),
        }
    }
}

struct Open {
    request: PermissionRequest,
    asker: Asker,
}

struct Answered {
    open: Open,
    option: PermissionOption,
}

pub(crate) struct Permissions {
    conversation: ConversationId,
    /// Requests on their way into the history.
    new: Vec<Open>,
    /// Requests that wait for a person.
    pending: Vec<Open>,
    /// Answers on their way into the history.
    answered: Vec<Answered>,
    /// The kinds that have been allowed in the running turn.
    approved: Vec<ToolKind>,
    approved_commands: ApprovedCommands,
    /// Set until the history has confirmed the latest request or answer.
    unconfirmed: Option<Token>,
}

impl Permissions {
    pub fn new(conversation: ConversationId) -> Self {
        Self {
            conversation,
            new: Vec::new(),
            pending: Vec::new(),
            answered: Vec::new(),
            approved: Vec::new(),
            approved_commands: ApprovedCommands::default(),
            unconfirmed: None,
        }
    }

    pub fn pending(&self) -> impl Iterator<Item = &PermissionRequest> {
        self.pending.iter().map(|open| &open.request)
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn is_approved(&self, kind: ToolKind) -> bool {
        self.approved.contains(&kind)
    }

    /// Uses up the approval of this command, if there is one.
    pub fn take_command_approval(&mut self, command: &TerminalCommand) -> bool {
        self.approved_commands.take(command)
    }

    pub fn requested(&mut self, mut request: PermissionRequest, asker: Asker, out: &mut Outbox) {
        out.append(&self.conversation, Event::PermissionRequested { permission: request.take_for_history() });
        self.unconfirmed = Some(out.confirm(&self.conversation));
        self.new.push(Open { request, asker });
    }

    /// A person chose an option.
    pub fn decided(&mut self, id: &str, option_id: &str, by: &str, out: &mut Outbox) -> Result<(), Refusal> {
        let Some(index) = self.pending().position(|request| request.permission().id == id) else {
            return Err(Refusal::NotPending { id: id.into() });
        };
        let options = &self.pending[index].request.permission().options;
        let Some(option) = options.iter().find(|option| option.option_id == option_id).cloned() else {
            let offered = options.iter().map(|option| option.option_id.clone()).collect();
            return Err(Refusal::UnknownOption { given: option_id.into(), offered });
        };

        let open = self.pending.remove(index);
        self.answer(open, Some(option), by, out);
        Ok(())
    }

    pub fn history_confirmed(&mut self, token: Token) {
        if self.unconfirmed == Some(token) {
            self.unconfirmed = None;
        }
    }

    /// Goes on with what waited for its entry, if the history has them all. `opencode` holds the settings that the
    /// agent was started with, if it is opencode. Returns the commands that may now run.
    pub fn advance(
        &mut self,
        settings: &AgentSettings,
        opencode: Option<&AgentSettings>,
        edits_need_a_person: bool,
        out: &mut Outbox,
    ) -> Vec<TerminalRequest> {
        let mut allowed = Vec::new();
        if self.unconfirmed.is_some() {
            return allowed;
        }

        for answered in std::mem::take(&mut self.answered) {
            allowed.extend(self.deliver(answered, out));
        }

        for open in std::mem::take(&mut self.new) {
            let kind = &open.request.permission().kind;
            let policy = match (opencode, &open.asker) {
                (Some(launched), Asker::Permission(_)) => policy_for_request(settings, launched, kind),
                _ => match settings.policy(kind) {
                    Policy::Allow if edits_need_a_person && open.request.kind() == Some(ToolKind::Edit) => Policy::Ask,
                    policy => policy,
                },
            };
            match open.request.verdict(policy) {
                Verdict::Answer { option, by } => self.answer(open, option, by, out),
                Verdict::AskAPerson if self.pending.len() < limits::PENDING_PERMISSIONS => {
                    self.pending.push(open);
                    out.announce(&self.conversation);
                }
                Verdict::AskAPerson => {
                    let rejection = open.request.permission().option(false).cloned();
                    self.answer(open, rejection, BY_PTYARD, out);
                }
            }
        }
        allowed
    }

    /// Turns down all that is open, and forgets what was allowed.
    pub fn withdraw(&mut self, out: &mut Outbox) {
        for answered in std::mem::take(&mut self.answered) {
            out.send(answered.open.asker.turned_down());
        }

        self.pending.append(&mut self.new);
        for open in std::mem::take(&mut self.pending) {
            self.answer(open, None, BY_PTYARD, out);
        }
        self.approved.clear();
        self.approved_commands = ApprovedCommands::default();
    }

    fn answer(&mut self, open: Open, option: Option<PermissionOption>, by: &str, out: &mut Outbox) {
        let entry = Event::PermissionAnswered {
            id: open.request.permission().id.clone(),
            option_id: option.as_ref().map(|option| option.option_id.clone()),
            allowed: option.as_ref().is_some_and(allows),
            by: by.into(),
        };
        out.append(&self.conversation, entry);
        out.announce(&self.conversation);

        match option {
            Some(option) => {
                self.unconfirmed = Some(out.confirm(&self.conversation));
                self.answered.push(Answered { open, option });
            }
            None => out.send(open.asker.turned_down()),
        }
    }

    fn deliver(&mut self, Answered { open, option }: Answered, out: &mut Outbox) -> Option<TerminalRequest> {
        let allowed = allows(&option);
        if allowed
            && let Some(kind) = open.request.kind()
            && !self.is_approved(kind)
        {
            self.approved.push(kind);
        }

        match open.asker {
            Asker::Permission(id) => {
                if allowed && open.request.kind() == Some(ToolKind::Execute) {
                    self.approved_commands.add(&open.request.permission().tool_call);
                }
                let selected = SelectedPermissionOutcome::new(option.option_id);
                out.send(response(id, RequestPermissionOutcome::Selected(selected)));
            }
            Asker::File(request) if allowed => out.push(Effect::ServeFile(request)),
            Asker::File(request) => out.send(request.denied()),
            Asker::Terminal(request) if allowed => return Some(*request),
            Asker::Terminal(request) => out.send(request.denied()),
        }
        None
    }
}

/// By its prefix, so that the history is also right where a person chose a kind of option that ACP does not have.
fn allows(option: &PermissionOption) -> bool {
    option.kind.starts_with("allow")
}

fn response(id: Value, outcome: RequestPermissionOutcome) -> Message {
    Message::Response { id, outcome: Ok(json::write(&RequestPermissionResponse::new(outcome))) }
}
