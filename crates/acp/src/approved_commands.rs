//! The agent's requests to execute that were allowed in the running turn. Each covers one `terminal/create`.

use std::collections::VecDeque;

use ptyard_protocol::limits;
use serde_json::Value;

use crate::json;
use crate::terminal_request::TerminalCommand;

/// The approval of a longer command is not kept, so that its terminal is asked about again.
const COMMAND_BYTES: usize = 16 * 1024;
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

/// Oldest first. An agent that runs its commands itself uses none, so only the latest are kept.
#[derive(Default)]
pub(crate) struct ApprovedCommands(VecDeque<Approval>);

/// What the request had in `rawInput.command`.
enum Approval {
    Line(String),
    Words(Vec<String>),
    Unnamed,
}

impl ApprovedCommands {
    pub fn add(&mut self, tool_call: &Value) {
        let command = &tool_call["rawInput"]["command"];
        let approval = match command {
            // A request that was too large to keep has lost its input.
            Value::Null if tool_call["rawInput"].is_string() => return,
            Value::Null => Approval::Unnamed,
            _ if command.to_string().len() > COMMAND_BYTES => return,
            Value::String(line) => Approval::Line(line.clone()),
            _ => Approval::Words(json::read(command).unwrap_or_default()),
        };

        if self.0.len() == limits::AGENT_COMMANDS {
            self.0.pop_front();
        }
        self.0.push_back(approval);
    }

    /// Uses up the approval of this command, or else one that named none.
    pub fn take(&mut self, command: &TerminalCommand) -> bool {
        let named = self.0.iter().position(|approval| approval.names(command));
        let found = named.or_else(|| self.0.iter().position(|approval| matches!(approval, Approval::Unnamed)));
        found.and_then(|index| self.0.remove(index)).is_some()
    }
}

impl Approval {
    fn names(&self, command: &TerminalCommand) -> bool {
        let words = command.process.command.as_deref();
        match self {
            Self::Line(line) => *line == command.line || words.and_then(script_of) == Some(line),
            Self::Words(approved) => words == Some(approved),
            Self::Unnamed => false,
        }
    }
}

/// The script of `sh -c SCRIPT`.
fn script_of(words: &[String]) -> Option<&String> {
    let [program, flag, script] = words else { return None };
    let name = program.strip_prefix("/usr/bin/").or(program.strip_prefix("/bin/")).unwrap_or(program);
    (SHELLS.contains(&name) && ["-c", "-lc"].contains(&flag.as_str())).then_some(script)
}
