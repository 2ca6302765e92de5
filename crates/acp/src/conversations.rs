//! All of the workspace's conversations, and which of them gets each request and notification of the agent's.

use std::collections::BTreeMap;

use ptyard_protocol::limits;
use ptyard_protocol::link::{AgentSettings, Policy};
use serde_json::Value;

use crate::conversation::Conversation;
use crate::decoder::{Oversize, SHORT_LINE};
use crate::effect::{ConversationEffect, Effect};
use crate::ending::Ending;
use crate::file_request::{Access, FileRequest};
use crate::ids::ConversationId;
use crate::method::Method;
use crate::outbox::Outbox;
use crate::permissions::Asker;
use crate::process::Process;
use crate::rpc::Message;
use crate::time::Time;
use crate::{json, size, terminal_request, tool_calls};

#[derive(Default)]
pub(crate) struct Conversations(BTreeMap<ConversationId, Conversation>);

impl Conversations {
    pub fn insert(&mut self, conversation: Conversation) {
        self.0.insert(conversation.id().clone(), conversation);
    }

    pub fn remove(&mut self, id: &ConversationId) -> Option<Conversation> {
        self.0.remove(id)
    }

    pub fn get(&self, id: &ConversationId) -> Option<&Conversation> {
        self.0.get(id)
    }

    pub fn get_mut(&mut self, id: &ConversationId) -> Option<&mut Conversation> {
        self.0.get_mut(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Conversation> {
        self.0.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Conversation> {
        self.0.values_mut()
    }

    /// The conversation that a message's parameters name. Where an agent gave two the same id, the busy one.
    fn named_by(&mut self, params: &Value) -> Option<&mut Conversation> {
        let name = json::session_id(params)?;
        self.iter_mut()
            .filter(|conversation| conversation.session().id().is_some_and(|id| *id.0 == *name))
            .max_by_key(|conversation| conversation.occupies_agent())
    }

    /// Every request gets exactly one response, so that the agent never waits in vain.
    pub fn request(
        &mut self,
        id: Value,
        method: String,
        params: Value,
        settings: &AgentSettings,
        now: Time,
        out: &mut Outbox,
    ) {
        let terminals: usize = self.iter().map(|conversation| conversation.terminals().open()).sum();

        match (Method::of(&method), self.named_by(&params)) {
            (Method::CreateTerminal | Method::Terminal(_), None) => {
                out.send(terminal_request::refusal(id, "there is no such session".into()));
            }
            (Method::CreateTerminal, _) if terminals >= limits::AGENT_COMMANDS => {
                let message = format!("{terminals} terminals have not been released, which is the limit");
                out.send(terminal_request::refusal(id, message));
            }
            (Method::CreateTerminal, Some(conversation)) => {
                conversation.terminal_requested(id, &params, settings.policy("execute"), now, out);
            }
            (Method::Terminal(method), Some(conversation)) => {
                conversation.terminals_mut().requested(id, method, &params, out);
            }
            (Method::ReadFile, conversation) => {
                file_request(FileRequest::new(id, Access::Read, params), conversation, settings, now, out);
            }
            (Method::WriteFile, conversation) => {
                file_request(FileRequest::new(id, Access::Write, params), conversation, settings, now, out);
            }
            (Method::RequestPermission, Some(conversation)) => {
                conversation.permission_requested(Asker::Permission(id), params, now, out);
            }
            (Method::RequestPermission, None) => out.send(Asker::Permission(id).turned_down()),
            (Method::ClientMachine, _) | (_, None) => out.send(Message::method_not_found(id, &method)),
            (_, Some(conversation)) => {
                out.push_for(conversation.id(), ConversationEffect::Request { id, method, params })
            }
        }
    }

    pub fn notification(&mut self, method: String, params: Value, process: &Process, now: Time, out: &mut Outbox) {
        match (Method::of(&method), self.named_by(&params)) {
            (Method::Update, Some(conversation)) => conversation.updated(params, process, now, out),
            (_, Some(conversation)) => {
                out.push_for(conversation.id(), ConversationEffect::Notification { method, params })
            }
            (Method::Connection, None) => {}
            (_, None) if json::names_a_session(&params) => {}
            // Every conversation would get a copy.
            (_, None) if size::of_value(&params) > SHORT_LINE => {}
            (_, None) => {
                for conversation in self.iter().filter(|conversation| conversation.session().id().is_some()) {
                    let effect = ConversationEffect::Notification { method: method.clone(), params: params.clone() };
                    out.push_for(conversation.id(), effect);
                }
            }
        }
    }

    /// Fails the turn that a dropped message belonged to, or all turns if its start does not tell.
    pub fn oversized(&mut self, cause: Oversize, start: &[u8], now: Time, out: &mut Outbox) {
        let mut named = Vec::new();
        let mut others = Vec::new();
        for conversation in self.iter_mut() {
            let Some(id) = conversation.session().id() else { continue };
            let quoted = json::write(id).to_string();
            if memchr::memmem::find(start, quoted.as_bytes()).is_some() {
                named.push(conversation);
            } else {
                others.push(conversation);
            }
        }

        let affected = if named.is_empty() { others } else { named };
        for conversation in affected {
            conversation.abort(Ending::failed(cause.to_string()), now, out);
        }
    }
}

fn file_request(
    request: FileRequest,
    conversation: Option<&mut Conversation>,
    settings: &AgentSettings,
    now: Time,
    out: &mut Outbox,
) {
    match (settings.policy(&tool_calls::kind_name(request.tool_kind())), conversation) {
        (Policy::Allow, _) => out.push(Effect::ServeFile(request)),
        (Policy::Ask, Some(conversation)) => conversation.file_requested(request, now, out),
        (Policy::Ask, None) | (Policy::Deny, _) => out.send(request.denied()),
    }
}
