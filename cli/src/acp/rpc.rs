//! The little that the relay needs to know of JSON-RPC and of ACP's methods.

use serde_json::{Value, json};

pub const PROTOCOL_VERSION: u32 = 1;

pub const INITIALIZE: &str = "initialize";
pub const LIST_SESSIONS: &str = "session/list";
pub const NEW_SESSION: &str = "session/new";
pub const LOAD_SESSION: &str = "session/load";
pub const RESUME_SESSION: &str = "session/resume";
pub const CLOSE_SESSION: &str = "session/close";
pub const PROMPT: &str = "session/prompt";
pub const CANCEL_SESSION: &str = "session/cancel";
/// How the methods begin that set a mode, a model or an option.
pub const SETTER: &str = "session/set_";
pub const CANCEL_REQUEST: &str = "$/cancel_request";

/// The ids of the requests that the relay makes by itself. The editor never sees their answers.
pub const OWN_ID: &str = "ptyard";
pub const OWN_JOIN_ID: &str = "ptyard-join";

#[derive(Clone, Copy)]
pub enum ErrorCode {
    Parse = -32700,
    InvalidParams = -32602,
    Internal = -32603,
}

pub fn own_request(id: &str, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// Tells the editor that a request needs no answer any more.
pub fn withdrawal(id: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": CANCEL_REQUEST, "params": {"requestId": id}})
}

pub fn response(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn error_response(id: &Value, code: ErrorCode, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code as i64, "message": message}})
}

/// The id of an agent's request as the editor sees it. Each conversation numbers its own requests, so the id also says
/// which conversation asked.
#[derive(Debug, PartialEq)]
pub struct TaggedId {
    pub conversation: String,
    pub original: Value,
}

impl TaggedId {
    pub fn encode(conversation: &str, original: &Value) -> Value {
        json!(format!("{conversation}/{original}"))
    }

    pub fn decode(id: &Value) -> Option<Self> {
        let (conversation, original) = id.as_str()?.split_once('/')?;
        Some(Self { conversation: conversation.into(), original: serde_json::from_str(original).unwrap_or_default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tagged_id_keeps_the_type_of_the_original() {
        for original in [json!(7), json!("7"), json!("a/b")] {
            let tagged = TaggedId::encode("demo.fix", &original);
            assert_eq!(TaggedId::decode(&tagged), Some(TaggedId { conversation: "demo.fix".into(), original }));
        }
    }
}
