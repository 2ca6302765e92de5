//! The agent's `fs/read_text_file` and `fs/write_text_file`: what they ask for, and their responses. The sidecar does
//! the reading and writing, once the policy or a person has allowed it.

use agent_client_protocol_schema::v1::{ErrorCode, ReadTextFileResponse, ToolKind, WriteTextFileResponse};
use ptyard_protocol::ApiError;
use serde_json::{Value, json};

use crate::permission_request::options_on_agents_behalf;
use crate::rpc::{self, Message};
use crate::{json, tool_calls};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileRequest {
    id: Value,
    access: Access,
    params: Value,
}

impl FileRequest {
    pub(crate) fn new(id: Value, access: Access, params: Value) -> Self {
        Self { id, access, params }
    }

    /// The id of the agent's request.
    pub fn id(&self) -> &Value {
        &self.id
    }

    pub fn access(&self) -> Access {
        self.access
    }

    pub fn path(&self) -> Result<&str, ApiError> {
        self.text("path")
    }

    /// What to write.
    pub fn content(&self) -> Result<&str, ApiError> {
        self.text("content")
    }

    fn text(&self, name: &str) -> Result<&str, ApiError> {
        self.params[name].as_str().ok_or_else(|| ApiError::bad_request(format!("{name} must be a string")))
    }

    /// The response to a read: those lines of the file that were asked for.
    pub fn read(self, file: &str) -> Message {
        let first_line: usize = json::read(&self.params["line"]).unwrap_or(1);
        let limit = json::read(&self.params["limit"]).unwrap_or(usize::MAX);
        let lines: String = file.split_inclusive('\n').skip(first_line.saturating_sub(1)).take(limit).collect();

        let mut response = json::write(&ReadTextFileResponse::new(""));
        json::set(&mut response, "content", lines);
        Message::Response { id: self.id, outcome: Ok(response) }
    }

    pub fn written(self) -> Message {
        Message::Response { id: self.id, outcome: Ok(json::write(&WriteTextFileResponse::new())) }
    }

    pub fn failed(self, error: ApiError) -> Message {
        let code = match error.code {
            404 => ErrorCode::ResourceNotFound,
            500.. => ErrorCode::InternalError,
            _ => ErrorCode::InvalidParams,
        };
        Message::Response { id: self.id, outcome: Err(rpc::error(code, error.message)) }
    }

    pub(crate) fn denied(self) -> Message {
        let kind = tool_calls::kind_name(self.tool_kind());
        self.failed(ApiError::forbidden(format!("permission to {kind} was denied")))
    }

    /// The kind whose policy decides it.
    pub(crate) fn tool_kind(&self) -> ToolKind {
        match self.access {
            Access::Read => ToolKind::Read,
            Access::Write => ToolKind::Edit,
        }
    }

    /// The parameters of the `session/request_permission` that the agent would have sent, had it asked.
    pub(crate) fn as_permission_request(&self, tool_call_id: &str) -> Value {
        let path = &self.params["path"];
        let diff = self.params.get("content").map(|text| json!({"type": "diff", "path": path, "newText": text}));

        let mut params = json!({
            "sessionId": self.params["sessionId"],
            "toolCall": {
                "toolCallId": tool_call_id,
                "kind": self.tool_kind(),
                "title": path,
                "locations": [{"path": path}],
            },
            "options": options_on_agents_behalf(),
        });
        json::set(&mut params["toolCall"], "content", Vec::from_iter(diff));
        params
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_answers_the_lines_asked_for_and_ignores_odd_numbers() {
        let cases = [
            (json!({}), "1\n2\n3"),
            (json!({"line": 2, "limit": 1}), "2\n"),
            (json!({"line": 0, "limit": null}), "1\n2\n3"),
            (json!({"line": "2", "limit": -1}), "1\n2\n3"),
            (json!({"line": 9}), ""),
        ];
        for (params, content) in cases {
            let response = FileRequest::new(json!(1), Access::Read, params).read("1\n2\n3");
            assert_eq!(response, Message::Response { id: json!(1), outcome: Ok(json!({"content": content})) });
        }
    }
}
