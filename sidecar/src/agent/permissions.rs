//! Permission requests: the workspace's policy answers what it can, and the rest wait for the first person who does.

use ptyard_acp::profile::opencode::policy_for_request;
use ptyard_protocol::agent::{Event, Permission, PermissionOption};
use ptyard_protocol::link::{AgentSettings, Policy};
use ptyard_protocol::{ApiError, limits};
use serde_json::{Value, json};

use super::conversation::{Conversation, State};
use super::rpc;

const KINDS: [&str; 10] =
    ["read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode", "other"];

pub struct Pending {
    pub permission: Permission,
    /// The request's parameters, as attached clients are offered them.
    pub params: Value,
    /// Gets the option that was chosen. It is dropped if the request is withdrawn.
    decided: Decided,
}

type Decided = Box<dyn FnOnce(PermissionOption) + Send>;

impl Conversation {
    /// Asks on behalf of an agent that uses the bridge's files without having asked in this turn.
    pub async fn allows(&self, kind: &str, params: &Value) -> bool {
        if self.lock().approved.iter().any(|approved| approved == kind) {
            return true;
        }
        let (path, (answer, answered)) = (&params["path"], tokio::sync::oneshot::channel());
        let content: Vec<_> = params
            .get("content")
            .map(|text| json!({"type": "diff", "path": path, "newText": text}))
            .into_iter()
            .collect();
        let call = json!({"toolCallId": crate::new_id(), "kind": kind, "title": path, "locations": [{"path": path}], "content": content});
        let options = [("Allow", "allow_once"), ("Reject", "reject_once")]
            .map(|(name, kind)| json!({"optionId": kind, "name": name, "kind": kind}));
        let params = json!({"sessionId": params["sessionId"], "toolCall": call, "options": options});
        self.ask(params, None, Box::new(|option| _ = answer.send(option.kind == "allow_once")));
        answered.await.unwrap_or(false)
    }

    /// `opencode` holds the settings that it was started with, if it is opencode that asks.
    pub fn ask(&self, params: Value, opencode: Option<&AgentSettings>, decided: Decided) {
        let state = &mut *self.lock();
        let tool_call = params["toolCall"].clone();
        let kind = tool_call["kind"].as_str().or_else(|| state.tool_calls.kind(&tool_call["toolCallId"]));
        let kind = kind.filter(|kind| KINDS.contains(kind)).unwrap_or("other").to_owned();
        let offered = once_only(params["options"].as_array().cloned().unwrap_or_default());
        let options = offered.iter().filter_map(|option| serde_json::from_value(option.clone()).ok()).collect();
        let id = crate::new_id()[..8].to_owned();
        let permission = Permission { id, kind, since_ms: crate::now_ms(), tool_call, options };
        let recorded = self.log(state, Event::PermissionRequested { permission: permission.clone() }).is_ok();

        let settings = self.host.settings();
        let policy = match opencode {
            Some(launched) => policy_for_request(&settings.agent, launched, &permission.kind),
            None => settings.agent.policy(&permission.kind),
        };
        // opencode blocks every later request behind one that is left open, so none outlives its turn.
        let wanted = recorded && state.running.as_ref().is_some_and(|running| running.abort.is_none());
        let pending = Pending { permission, params: rpc::with(params, "options", offered), decided };
        match policy {
            _ if !wanted => self.settle(state, pending, None, "ptyard"),
            Policy::Ask if state.pending.len() < limits::PENDING_PERMISSIONS => state.pending.push(pending),
            _ => {
                let option = pending.permission.option(policy == Policy::Allow).cloned();
                self.settle(state, pending, option, if policy == Policy::Ask { "ptyard" } else { "policy" });
            }
        }
        self.announce();
    }

    /// The first answer wins.
    pub fn decide(&self, id: &str, option_id: &str, by: &str) -> Result<(), ApiError> {
        let state = &mut *self.lock();
        let index = state.pending.iter().position(|pending| pending.permission.id == id).ok_or_else(|| {
            ApiError::conflict(format!("no permission request {id:?} is pending; the history says if it was answered"))
        })?;
        let options = &state.pending[index].permission.options;
        let option = options.iter().find(|option| option.option_id == option_id).cloned().ok_or_else(|| {
            let ids: Vec<_> = options.iter().map(|option| &option.option_id).collect();
            ApiError::bad_request(format!("optionId {option_id:?} is not one of {ids:?}"))
        })?;
        let pending = state.pending.remove(index);
        self.settle(state, pending, Some(option), by);
        // The agent was not stalled for the time that it waited.
        state.record.last_progress_ms = Some(crate::now_ms());
        self.announce();
        Ok(())
    }

    pub fn withdraw_permissions(&self, state: &mut State) {
        for pending in std::mem::take(&mut state.pending) {
            self.settle(state, pending, None, "ptyard");
        }
    }

    fn settle(&self, state: &mut State, pending: Pending, option: Option<PermissionOption>, by: &str) {
        let allowed = option.as_ref().is_some_and(|option| option.kind.starts_with("allow"));
        let Permission { id, kind, .. } = pending.permission;
        let option_id = option.as_ref().map(|option| option.option_id.clone());
        let recorded = self.log(state, Event::PermissionAnswered { id, option_id, allowed, by: by.into() });
        if let (Ok(_), Some(option)) = (recorded, option) {
            state.approved.extend((allowed && !state.approved.contains(&kind)).then_some(kind));
            (pending.decided)(option);
        }
    }
}

/// Drops "always" where "once" is on offer. opencode applies an "always" to every conversation, behind the policy's back.
fn once_only(mut options: Vec<Value>) -> Vec<Value> {
    for (always, once) in [("allow_always", "allow_once"), ("reject_always", "reject_once")] {
        if options.iter().any(|option| option["kind"] == once) {
            options.retain(|option| option["kind"] != always);
        }
    }
    options
}
