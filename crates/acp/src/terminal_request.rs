//! The agent's `terminal/create`: the command that it asks for. The sidecar runs it, once the policy or a person has
//! allowed it.

use agent_client_protocol_schema::v1::{CreateTerminalRequest, ErrorCode, ToolKind};
use ptyard_protocol::command::Process;
use ptyard_protocol::limits;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::permission_request::options_on_agents_behalf;
use crate::rpc::{self, Message};

/// A command that the agent wants run.
#[derive(Debug, Clone, PartialEq)]
pub struct TerminalCommand {
    pub process: Process,
    /// As a person would type it.
    pub line: String,
}

pub(crate) struct TerminalRequest {
    pub id: Value,
    pub command: TerminalCommand,
    /// How much of the output's end is kept.
    pub output_limit: usize,
    session: String,
}

impl TerminalRequest {
    /// `working_dir` is the conversation's. Fails with what is wrong.
    pub fn parse(id: Value, params: &Value, working_dir: Option<&str>) -> Result<Self, String> {
        let request = CreateTerminalRequest::deserialize(params).map_err(|error| error.to_string())?;
        let cwd = match request.cwd {
            Some(cwd) if cwd.is_absolute() => Some(cwd.display().to_string()),
            Some(_) => return Err("cwd must be an absolute path".into()),
            None => working_dir.map(String::from),
        };
        let env = request.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
        let mut process = Process { cwd, env: Some(env), ..Process::default() };

        // Editors give a lone `command` to a shell, so agents put whole command lines there.
        let line = if request.args.is_empty() && !is_plain(&request.command) {
            process.shell = Some(request.command.clone());
            request.command
        } else {
            let words = Vec::from_iter([request.command].into_iter().chain(request.args));
            let line = Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ");
            process.command = Some(words);
            line
        };

        let wanted = request.output_byte_limit.unwrap_or(u64::MAX);
        let output_limit = wanted.min(limits::TERMINAL_OUTPUT as u64) as usize;
        Ok(Self {
            id,
            command: TerminalCommand { process, line },
            output_limit,
            session: request.session_id.to_string(),
        })
    }

    pub fn denied(self) -> Message {
        refusal(self.id, "permission to execute was denied".into())
    }

    /// The parameters of the `session/request_permission` that the agent would have sent, had it asked.
    pub fn as_permission_request(&self, tool_call_id: &str) -> Value {
        let TerminalCommand { process, line } = &self.command;
        // A variable can change what a command does, so the person sees those too.
        let variables = process.env.iter().flatten().map(|(name, value)| format!("{name}={} ", quoted(value)));
        let title = String::from_iter(variables) + line;

        json!({
            "sessionId": self.session,
            "toolCall": {
                "toolCallId": tool_call_id,
                "kind": ToolKind::Execute,
                "title": title,
                "rawInput": {"command": line, "cwd": process.cwd},
            },
            "options": options_on_agents_behalf(),
        })
    }
}

/// The response to a `terminal/*` request that cannot be served as it is.
pub(crate) fn refusal(id: Value, message: String) -> Message {
    Message::Response { id, outcome: Err(rpc::error(ErrorCode::InvalidParams, message)) }
}

/// Whether a shell would take it as one word, unchanged.
fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|character| character.is_alphanumeric() || "_-./+@:,%".contains(character))
}

fn quoted(word: &str) -> String {
    if is_plain(word) { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
