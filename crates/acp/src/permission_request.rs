//! One request for permission, and the decision on it: the policy answers what it can, and a person the rest.

use agent_client_protocol_schema::v1::{PermissionOptionKind, ToolKind};
use ptyard_protocol::agent::{Permission, PermissionOption};
use ptyard_protocol::link::Policy;
use serde_json::{Value, json};

use crate::time::Time;
use crate::tool_calls::{self, ToolCalls};
use crate::{json, size};

/// Who the history says answered, where the bridge did so for a reason of its own.
pub(crate) const BY_PTYARD: &str = "ptyard";
const BY_POLICY: &str = "policy";
/// How much of a request waits in memory, to be copied for each client and each status.
const WAITING_BYTES: usize = 1024 * 1024;

pub(crate) struct PermissionRequest {
    permission: Permission,
    /// Nothing where the request does not say in any way that we understand what it is for.
    kind: Option<ToolKind>,
    /// The request's parameters, but for the tool call, which `permission` holds.
    params: Value,
}

pub(crate) enum Verdict {
    AskAPerson,
    /// With no option, the agent is told that the request was cancelled.
    Answer {
        option: Option<PermissionOption>,
        by: &'static str,
    },
}

impl PermissionRequest {
    /// Reads the parameters of `session/request_permission`.
    pub fn parse(id: String, mut params: Value, calls: &ToolCalls, now: Time) -> Self {
        let mut tool_call = json::take(&mut params, "toolCall");
        name_the_file(&mut tool_call, calls);
        let kind = kind_of(&tool_call, calls);

        let mut offered = match json::take(&mut params, "options") {
            Value::Array(options) => options,
            _ => Vec::new(),
        };
        drop_always(&mut offered);
        let options = offered.iter().filter(|option| option["optionId"].is_string()).filter_map(json::read).collect();
        json::set(&mut params, "options", offered);

        let name = tool_calls::kind_name(kind.unwrap_or_default());
        let permission = Permission { id, kind: name, since_ms: now.unix_ms, tool_call, options };
        Self { permission, kind, params }
    }

    pub fn permission(&self) -> &Permission {
        &self.permission
    }

    /// The whole request. Of a very large one, only a shortened copy stays here.
    pub fn take_for_history(&mut self) -> Permission {
        self.params = size::shortened(&self.params, WAITING_BYTES);
        let tool_call = self.permission.tool_call.take();
        let whole = Permission { tool_call, ..self.permission.clone() };
        self.permission.tool_call = size::shortened(&whole.tool_call, WAITING_BYTES);
        whole
    }

    pub fn kind(&self) -> Option<ToolKind> {
        self.kind
    }

    /// The parameters with which attached clients are asked.
    pub fn offer(&self) -> Value {
        let mut params = self.params.clone();
        json::set(&mut params, "toolCall", self.permission.tool_call.clone());
        params
    }

    /// `policy` is that for its kind.
    pub fn verdict(&self, policy: Policy) -> Verdict {
        let allow = self.permission.option(true).cloned();
        let reject = self.permission.option(false).cloned();

        // It could be for anything, including what the policy denies.
        if self.kind.is_none() {
            return Verdict::Answer { option: reject, by: BY_PTYARD };
        }
        match policy {
            Policy::Allow => Verdict::Answer { option: allow, by: BY_POLICY },
            Policy::Deny => Verdict::Answer { option: reject, by: BY_POLICY },
            Policy::Ask => Verdict::AskAPerson,
        }
    }
}

/// The options of a request that ptyard makes for an agent which did not ask.
pub(crate) fn options_on_agents_behalf() -> Value {
    json!([
        {"optionId": "allow_once", "name": "Allow", "kind": "allow_once"},
        {"optionId": "reject_once", "name": "Reject", "kind": "reject_once"},
    ])
}

/// opencode asks to read a file without saying which, so the person who decides is told from the call's updates.
fn name_the_file(tool_call: &mut Value, calls: &ToolCalls) {
    let path = tool_call["toolCallId"].as_str().and_then(|id| calls.path(id));
    if let Some(path) = path
        && tool_call["locations"][0].is_null()
    {
        json::set(tool_call, "locations", json!([{"path": path}]));
    }
}

/// A request may leave the kind to the tool call's earlier updates. If they give none either, ACP says it is `other`.
fn kind_of(tool_call: &Value, calls: &ToolCalls) -> Option<ToolKind> {
    if !tool_call.is_object() {
        return None;
    }
    if !tool_call["kind"].is_null() {
        return tool_calls::read_kind(&tool_call["kind"]);
    }
    let announced = tool_call["toolCallId"].as_str().and_then(|id| calls.kind(id));
    Some(announced.unwrap_or_default())
}

/// Drops "always" where "once" is on offer. opencode applies an "always" to every conversation, behind the policy's back.
fn drop_always(options: &mut Vec<Value>) {
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};

    let kind = |option: &Value| json::read::<PermissionOptionKind>(&option["kind"]);
    for (always, once) in [(AllowAlways, AllowOnce), (RejectAlways, RejectOnce)] {
        if options.iter().any(|option| kind(option) == Some(once)) {
            options.retain(|option| kind(option) != Some(always));
        }
    }
}

#[test]
fn a_request_that_names_no_file_gets_the_one_that_its_call_named() {
    let mut calls = ToolCalls::default();
    calls.updated(&json!({"toolCallId": "a", "locations": [{"path": "/workspace/.env"}]}));

    for (locations, expected) in [(json!([]), "/workspace/.env"), (json!([{"path": "/etc"}]), "/etc")] {
        let mut tool_call = json!({"toolCallId": "a", "locations": locations});
        name_the_file(&mut tool_call, &calls);
        assert_eq!(tool_call["locations"], json!([{"path": expected}]));
    }
}
