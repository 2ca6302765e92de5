//! One process with pipes and no terminal: `workspaces/{name}/exec/command`, as one call or as a WebSocket.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;

/// The first byte of a binary frame from the server, where the rest is stdout's.
pub const STDOUT: u8 = 1;
/// The same for stderr.
pub const STDERR: u8 = 2;

/// The fields of a stream's `start` frame.
pub const START_FIELDS: &[&str] = &["type", "command", "shell", "cwd", "env", "timeoutMs"];

/// Why a command could not be started. Each comes with the status 422.
pub mod reason {
    pub const COMMAND_NOT_FOUND: &str = "CommandNotFound";
    pub const NOT_EXECUTABLE: &str = "NotExecutable";
    pub const NO_WORKING_DIR: &str = "NoWorkingDir";
    pub const NO_SHELL: &str = "NoShell";
    pub const START_FAILED: &str = "StartFailed";
}

/// What to run. It has either `command` or `shell`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Process {
    /// The program and its arguments. No shell reads them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<Vec<String>>,
    /// Text for `-c` of the user's shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    /// Absolute, relative to /workspace, or under `~`. Default: /workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Variables, on top of the workspace's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<BTreeMap<String, String>>,
    /// Ends the process and all that it started. Default: 120,000 for one call, and none for a stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub timeout_ms: Option<u64>,
}

impl Process {
    /// A program with its arguments.
    pub fn new(command: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { command: Some(command.into_iter().map(Into::into).collect()), ..Self::default() }
    }

    /// Text for the user's shell.
    pub fn shell(text: impl Into<String>) -> Self {
        Self { shell: Some(text.into()), ..Self::default() }
    }
}

/// Runs a process to its end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Command {
    #[serde(flatten)]
    pub process: Process,
    /// The input, as text. Default: end of file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// The input, as bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin_base64: Option<String>,
    /// How much of each of stdout and stderr is kept, from its start. Default: 1 MiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = limits::COMMAND_OUTPUT))]
    pub max_bytes: Option<usize>,
    /// Default: `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    /// A repeated id joins the first call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl From<Process> for Command {
    fn from(process: Process) -> Self {
        Self { process, ..Self::default() }
    }
}

/// How an answer carries output. Text replaces invalid UTF-8, and changes nothing else.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Encoding {
    #[default]
    Text,
    Base64,
}

/// Ends a command and all that it started.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CancelCommand {
    pub id: String,
}

/// How a command ended. It is `lost` if its pod or sidecar stopped first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CommandStatus {
    Completed,
    TimedOut,
    Cancelled,
    #[default]
    Lost,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// A command's end.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CommandExit {
    pub status: CommandStatus,
    /// 128 plus the signal's number, where a signal ended it. It is null unless the status is `completed`.
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    pub running_ms: u64,
}

/// A command's end, with its output in the encoding that was asked for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CommandResult {
    #[serde(flatten)]
    pub exit: CommandExit,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout_base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr_base64: Option<String>,
    /// Whether some output is missing.
    pub truncated: bool,
}

/// A text frame from the client of a stream. Its binary frames are stdin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum CommandClientFrame {
    /// Always first.
    Start(Process),
    /// Closes stdin.
    Eof,
    /// For the process's group, by a name such as `SIGINT`.
    Signal { signal: String },
    /// Ends the process and all that it started.
    Cancel,
}

/// A text frame from the server of a stream. Its binary frames start with 1 for stdout, or 2 for stderr.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum CommandServerFrame {
    Started {
        pid: i32,
        /// About unknown fields.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        warnings: Vec<String>,
    },
    /// In place of `started`: nothing was run.
    Error { code: u16, reason: String, message: String },
    /// So many bytes of input have been passed on, or dropped.
    Ack { input_offset: u64 },
    /// It follows the last output.
    Exit(CommandExit),
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}
