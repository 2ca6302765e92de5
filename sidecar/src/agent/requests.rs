//! What the agent sends of its own accord: updates, permission requests and file access.

use std::sync::Arc;

use ptyard_protocol::agent::stop_reason;
use ptyard_protocol::link::Policy;
use ptyard_protocol::{ApiError, limits};
use serde_json::{Value, json};

use super::peer::Peer;
use super::process::Process;
use super::rpc::{self, Outcome};
use super::updates::Live;
use crate::files::{self, Root};

/// Leaves room for JSON's escapes within one message.
const READ_LIMIT: usize = limits::ACP_MESSAGE / 2;

/// The agent's request, until it is answered. Dropping it answers too, so that the agent never waits in vain.
pub struct Unanswered {
    peer: Arc<Peer>,
    id: Option<Value>,
    fallback: Outcome,
}

impl Unanswered {
    pub fn answer(mut self, outcome: Outcome) {
        self.fallback = outcome;
    }
}

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            self.peer.send(&rpc::response(id, std::mem::replace(&mut self.fallback, Ok(Value::Null))));
        }
    }
}

pub async fn request(process: &Process, peer: &Arc<Peer>, id: Value, method: String, params: Value) {
    let fallback = match method.as_str() {
        "session/request_permission" => Ok(json!({"outcome": {"outcome": "cancelled"}})),
        _ => Err(rpc::error(rpc::METHOD_NOT_FOUND, format!("method not found: {method}"))),
    };
    let request = Unanswered { peer: peer.clone(), id: Some(id), fallback };
    match (method.as_str(), peer.conversation(&params)) {
        ("fs/read_text_file" | "fs/write_text_file", conversation) => {
            let kind = if method == "fs/read_text_file" { "read" } else { "edit" };
            let (files, policy) = (process.files.clone(), process.host.settings().agent.policy(kind));
            let serve = async move {
                let allowed = match (policy, conversation) {
                    (Policy::Ask, Some(conversation)) => conversation.allows(kind, &params).await,
                    _ => policy == Policy::Allow,
                };
                let served = crate::blocking(move || match kind {
                    _ if !allowed => Err(ApiError::forbidden(format!("permission to {kind} was denied"))),
                    "read" => read(&files, &params),
                    _ => write(files, &params),
                });
                request.answer(served.await.map_err(to_rpc));
            };
            // One at a time, unless it may wait for a person, which must not hold up the agent's other messages.
            if policy == Policy::Ask { drop(tokio::spawn(serve)) } else { serve.await }
        }
        ("session/request_permission", Some(conversation)) => conversation.ask(
            params,
            peer.opencode().map(|_| &peer.settings),
            Box::new(|option| {
                request.answer(Ok(json!({"outcome": {"outcome": "selected", "optionId": option.option_id}})))
            }),
        ),
        // An editor's terminal would run the command on the editor's machine.
        (_, Some(conversation)) if !method.starts_with("terminal/") && !method.starts_with("fs/") => {
            conversation.broadcast(Live::Request { method, params, request: Arc::new(Some(request).into()) });
        }
        _ => {}
    }
}

pub fn notification(peer: &Peer, method: String, params: Value) {
    match peer.conversation(&params) {
        Some(conversation) if method == "session/update" => {
            // opencode's cost is read with its tokens, so that its subagents' is included.
            if peer.opencode().is_none() {
                conversation.count_cost(&params["update"]);
            }
            conversation.update(params);
        }
        Some(conversation) => conversation.broadcast(Live::Notification { method, params }),
        None if params.get("sessionId").is_none() && !method.starts_with("$/") => {
            for (_, conversation) in peer.conversations() {
                conversation.broadcast(Live::Notification { method: method.clone(), params: params.clone() });
            }
        }
        None => {}
    }
}

/// Fails the turn that a dropped message belonged to, or all turns if its start does not tell.
pub fn oversized(peer: &Peer, start: &[u8]) {
    let (named, others): (Vec<_>, Vec<_>) = peer
        .conversations()
        .into_iter()
        .partition(|(id, _)| memchr::memmem::find(start, json!(id).to_string().as_bytes()).is_some());
    for (_, conversation) in if named.is_empty() { others } else { named } {
        let error = format!("the agent sent a message longer than {} bytes, which is the limit", limits::ACP_MESSAGE);
        conversation.abort(stop_reason::ERROR, Some(error));
    }
}

fn to_rpc(error: ApiError) -> Value {
    let code = match error.code {
        404 => rpc::RESOURCE_NOT_FOUND,
        500.. => rpc::INTERNAL,
        _ => rpc::INVALID_PARAMS,
    };
    rpc::error(code, error.message)
}

fn text<'a>(params: &'a Value, name: &str) -> Result<&'a str, ApiError> {
    params[name].as_str().ok_or_else(|| ApiError::bad_request(format!("{name} must be a string")))
}

fn read(files: &Root, params: &Value) -> Result<Value, ApiError> {
    let content = files.read_text(text(params, "path")?, READ_LIMIT)?;
    let count = |name: &str, default| params[name].as_u64().map_or(default, |count| count as usize);
    let lines = content.split_inclusive('\n').skip(count("line", 1).saturating_sub(1)).take(count("limit", usize::MAX));
    Ok(json!({"content": lines.collect::<String>()}))
}

fn write(files: Arc<Root>, params: &Value) -> Result<Value, ApiError> {
    files::write_file(files, text(params, "path")?, text(params, "content")?.as_bytes())?;
    Ok(json!({}))
}
