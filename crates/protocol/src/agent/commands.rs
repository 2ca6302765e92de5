//! The commands that an agent runs through the sidecar: their log, and interrupting one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::skip::is_false;

/// The query of a conversation's `log/commands`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommandLogQuery {
    /// Entries after this `seq`. Default: all that are kept.
    pub after: Option<u64>,
    /// Server-sent events, without end.
    #[serde(skip_serializing_if = "is_false")]
    pub follow: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommandLogPage {
    pub entries: Vec<CommandEntry>,
    /// Whether more follow.
    pub more: bool,
    /// The commands that run now, oldest first.
    pub running: Vec<AgentCommand>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentCommand {
    pub id: String,
    /// The command line, as plain text. A long one is cut.
    pub command: String,
    /// The directory that it started in.
    pub cwd: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandEntry {
    /// It grows with each entry, also from one pod to the next. It does not start at 1.
    pub seq: u64,
    /// Milliseconds since the Unix epoch.
    pub at_ms: i64,
    #[serde(flatten)]
    pub event: CommandEvent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum CommandEvent {
    Started(AgentCommand),
    /// Its stdout or stderr, as plain text with no control characters but newline and tab.
    Output {
        id: String,
        text: String,
    },
    Ended {
        id: String,
        /// 128 plus the signal's number, where a signal ended it.
        exit_code: i32,
        /// Absent where it ended by itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stopped: Option<StopCause>,
        /// Who interrupted it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// Stands for the entries up to its `seq` that are no longer kept.
    Dropped,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// Why ptyard ended a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StopCause {
    /// By `exec/interrupt`.
    Interrupted,
    /// Its turn was cancelled, or the agent gave it up or has gone.
    Cancelled,
    /// The pod is stopping.
    Lost,
}

/// `exec/interrupt`: ends a command with all that it started, and answers when they have gone. The turn goes on.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct InterruptCommand {
    /// Default: the running command that started last.
    pub id: Option<String>,
}
