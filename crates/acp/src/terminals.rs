//! A conversation's ACP terminals: their output and exit status, and the agent's requests that wait for those.
//!
//! The sidecar runs the commands. No attached client knows these terminals, so where a tool call names one, its output
//! takes its place.

use agent_client_protocol_schema::v1::{
    CreateTerminalResponse, ErrorCode, TerminalExitStatus, TerminalOutputResponse, ToolCallStatus,
};
use serde_json::{Value, json};

use crate::effect::ConversationEffect;
use crate::ids::ConversationId;
use crate::json;
use crate::method::TerminalMethod;
use crate::outbox::Outbox;
use crate::rpc::{self, Message};
use crate::terminal_output::TerminalOutput;
use crate::terminal_request::{self, TerminalRequest};

/// How much of a terminal's output a tool call shows.
const SHOWN_BYTES: usize = 16 * 1024;
/// How many released terminals are kept for tool calls that have yet to end.
const RELEASED: usize = 8;
/// How many requests may wait for one command to end, besides the one that releases its terminal.
const WAITING: usize = 16;

pub(crate) struct Terminals {
    conversation: ConversationId,
    /// Oldest first.
    terminals: Vec<Terminal>,
}

struct Terminal {
    id: String,
    /// The id of the `terminal/create`, until the command has started.
    creation: Option<Value>,
    output: TerminalOutput,
    exit: Option<TerminalExitStatus>,
    /// The requests that are answered when the command has ended.
    waiting: Vec<(Value, TerminalMethod)>,
    is_released: bool,
    /// The tool call that shows it.
    tool_call: Option<Value>,
}

impl Terminals {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, terminals: Vec::new() }
    }

    /// How many the agent has not released.
    pub fn open(&self) -> usize {
        self.terminals.iter().filter(|terminal| !terminal.is_released).count()
    }

    pub fn memory(&self) -> usize {
        self.terminals.iter().map(|terminal| terminal.output.memory()).sum()
    }

    /// The request has been allowed.
    pub fn create(&mut self, request: TerminalRequest, turn: &str, out: &mut Outbox) {
        let id = out.new_name();
        let effect = ConversationEffect::StartCommand { id: id.clone(), turn: turn.into(), command: request.command };
        out.push_for(&self.conversation, effect);

        self.terminals.push(Terminal {
            id,
            creation: Some(request.id),
            output: TerminalOutput::new(request.output_limit),
            exit: None,
            waiting: Vec::new(),
            is_released: false,
            tool_call: None,
        });
    }

    pub fn requested(&mut self, id: Value, method: TerminalMethod, params: &Value, out: &mut Outbox) {
        let is_named = |terminal: &&mut Terminal| params["terminalId"] == terminal.id && !terminal.is_released;
        let Some(terminal) = self.terminals.iter_mut().find(is_named) else {
            let error = rpc::error(ErrorCode::ResourceNotFound, "this session has no such terminal".to_owned());
            return out.send(Message::Response { id, outcome: Err(error) });
        };

        if method == TerminalMethod::Output || terminal.exit.is_some() {
            out.send(terminal.response(id, method));
        } else if terminal.waiting.len() >= WAITING && method != TerminalMethod::Release {
            let cause = format!("{WAITING} requests are waiting for this terminal, which is the limit");
            out.send(terminal_request::refusal(id, cause));
        } else {
            terminal.waiting.push((id, method));
            if method != TerminalMethod::WaitForExit {
                out.push_for(&self.conversation, ConversationEffect::EndCommand { id: terminal.id.clone() });
            }
        }

        if method == TerminalMethod::Release {
            terminal.is_released = true;
            terminal.output.limit_to(SHOWN_BYTES);
            self.forget_released();
        }
    }

    pub fn started(&mut self, id: &str, result: Result<(), String>, out: &mut Outbox) {
        let Some(request) = self.find(id).and_then(|terminal| terminal.creation.take()) else { return };
        match result {
            Ok(()) => {
                let response = json::write(&CreateTerminalResponse::new(id.to_owned()));
                out.send(Message::Response { id: request, outcome: Ok(response) });
            }
            Err(cause) => {
                self.terminals.retain(|terminal| terminal.id != id);
                out.send(terminal_request::refusal(request, cause));
            }
        }
    }

    pub fn printed(&mut self, id: &str, bytes: &[u8]) {
        if let Some(terminal) = self.find(id) {
            terminal.output.push(bytes);
        }
    }

    pub fn ended(&mut self, id: &str, code: i32, signal: Option<String>, out: &mut Outbox) {
        let Some(terminal) = self.find(id) else { return };
        let code = u32::try_from(code).ok().filter(|_| signal.is_none());
        terminal.exit = Some(TerminalExitStatus::new().exit_code(code).signal(signal));

        for (request, method) in std::mem::take(&mut terminal.waiting) {
            out.send(terminal.response(request, method));
        }
        self.forget_released();
    }

    /// The sidecar has ended their commands.
    pub fn agent_gone(&mut self) {
        self.terminals.clear();
    }

    /// Puts text in place of the terminals in a tool call, or in an update of one. An update that ends the call and
    /// has no content of its own gets their last output.
    pub fn show_in(&mut self, tool_call: &mut Value) {
        let Some(id) = tool_call.get("toolCallId").cloned().filter(|_| !self.terminals.is_empty()) else { return };

        if let Some(Value::Array(content)) = tool_call.get_mut("content") {
            for part in content.iter_mut().filter(|part| part["type"] == "terminal") {
                if let Some(terminal) = part["terminalId"].as_str().and_then(|name| self.find(name)) {
                    terminal.tool_call = Some(id.clone());
                    *part = terminal.as_content();
                }
            }
        } else if let Some(ToolCallStatus::Completed | ToolCallStatus::Failed) = json::read(&tool_call["status"]) {
            let shown = self.terminals.iter().filter(|terminal| terminal.tool_call.as_ref() == Some(&id));
            let content = Vec::from_iter(shown.map(Terminal::as_content));
            if !content.is_empty() {
                json::set(tool_call, "content", content);
            }
        }
    }

    fn find(&mut self, id: &str) -> Option<&mut Terminal> {
        self.terminals.iter_mut().find(|terminal| terminal.id == id)
    }

    fn forget_released(&mut self) {
        let is_done = |terminal: &Terminal| terminal.is_released && terminal.exit.is_some();
        if self.terminals.iter().filter(|terminal| is_done(terminal)).count() > RELEASED
            && let Some(oldest) = self.terminals.iter().position(is_done)
        {
            self.terminals.remove(oldest);
        }
    }
}

impl Terminal {
    fn response(&self, id: Value, method: TerminalMethod) -> Message {
        let result = match method {
            TerminalMethod::Output => {
                let excerpt = self.output.excerpt(usize::MAX, self.exit.is_some());
                let response = TerminalOutputResponse::new(excerpt.text, excerpt.is_truncated);
                json::write(&response.exit_status(self.exit.clone()))
            }
            TerminalMethod::WaitForExit => json::write(&self.exit),
            TerminalMethod::Kill | TerminalMethod::Release => json!({}),
        };
        Message::Response { id, outcome: Ok(result) }
    }

    /// Editors read text as Markdown, so it is fenced with more backticks than it holds in a row.
    fn as_content(&self) -> Value {
        let excerpt = self.output.excerpt(SHOWN_BYTES, self.exit.is_some());
        let longest_run = excerpt.text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        let cut = if excerpt.is_truncated { "…" } else { "" };

        let text = format!("{fence}\n{cut}{}\n{fence}", excerpt.text.trim_end_matches('\n'));
        json!({"type": "content", "content": {"type": "text", "text": text}})
    }
}
