//! What the bridge asks its caller to do.
//!
//! Effects are carried out in order. Those that name an event of [`crate::Bridge`] are answered by calling it.

use ptyard_protocol::agent::{AgentState, Event};
use ptyard_protocol::link::AgentSettings;
use serde_json::Value;

use crate::failure::Failure;
use crate::file_request::FileRequest;
use crate::ids::{ConversationId, Ticket, Token};
use crate::profile::opencode::OwnConfig;
use crate::rpc::Message;
use crate::terminal_request::TerminalCommand;

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Conversation(ConversationId, ConversationEffect),
    /// Start the agent. Answer with `agent_launch_failed`, or with `agent_spawned` and in the end `agent_gone`. Until
    /// then no other is asked for.
    Launch {
        settings: AgentSettings,
        own: OwnConfig,
    },
    /// Write this to the agent. Drop it if there is none.
    Send(Message),
    /// Read or write a file of the workspace, and send the agent the response.
    ServeFile(FileRequest),
    /// End the agent.
    EndAgent,
    /// No agent runs any more. This is the answer to every `stop_agent` so far.
    AgentStopped(AgentState),
    /// Wake the caller that holds the ticket.
    Answer(Ticket, Result<Value, Failure>),
    /// Something in the reports to the operator has changed.
    Report,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ConversationEffect {
    /// Start appending to the history, in order. If that fails, call `history_failed`.
    Append(Event),
    /// Call `history_confirmed` once every entry so far can be read, or `history_failed` has been called for it.
    Confirm(Token),
    /// Start writing the record, and the history so far, to disk.
    Save,
    /// Call `record_flushed` once the entries so far are confirmed, and the record that was saved is on disk.
    Flush(Token),
    /// Call `directory_resolved` with the absolute path of this `workingDir`.
    ResolveDirectory(Option<String>),
    /// Call `opencode_checked` with the verdict on opencode's configuration in this directory.
    CheckOpencode { token: Token, directory: String },
    /// Call `usage_counted`, within a few seconds, with what opencode says that this session has used.
    CountUsage { token: Token, directory: String, session: String },
    /// Record the workspace's files, and call `checkpointed`, whatever comes of it. A conversation's checkpoints are
    /// taken in order.
    Checkpoint { token: Token, turn: String, moment: Moment },
    /// Run a terminal's command. Call `command_started`, and unless that failed `command_printed` and in the end
    /// `command_ended`. All commands end with the agent, and with their conversation.
    StartCommand { id: String, turn: String, command: TerminalCommand },
    /// End it, with all that it started.
    EndCommand { id: String },
    /// End this turn's commands that are still running.
    EndCommandsOf { turn: String },
    /// Its status or one of its turns has changed.
    Changed,
    /// For the clients that are attached now: the parameters of a `session/update` that history leaves out.
    Snapshot(Value),
    /// For the clients that are attached now.
    Notification { method: String, params: Value },
    /// For one attached client to answer. If none does, send the agent [`Message::method_not_found`].
    Request { id: Value, method: String, params: Value },
    /// Its turns have ended. Call `remove`, and delete what is stored.
    Erase,
}

/// When in a turn a checkpoint is taken. One `After` follows each `Before`, unless the sidecar is killed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Before,
    After,
}
