//! Conversations with a coding agent over the Agent Client Protocol (ACP), as state machines with no I/O and no clock.
//!
//! The sidecar tells a [`Bridge`] each event and the time, and carries out the [`Effect`]s that it gives back.
//!
//! ```text
//! Bridge ─┬─ advance          the rules that span conversations: who goes on, and when the agent is replaced
//!         ├─ shell_command    whose command it is that opencode hands to the sidecar
//!         ├─ process          the one agent process
//!         └─ Conversation ─┬─ turns, running_turn, record   the queue, the turn that runs, what is stored
//!            (any number)  ├─ closing_turn, drain           a turn's end, once the history has it; a drain's notice
//!                          ├─ preflight, session            checking the agent, and opening the session in it
//!                          ├─ permissions                   requests, the policy's verdict, people's answers
//!                          ├─ terminals                     the commands that the agent has the sidecar run
//!                          └─ tool_calls, updates, usage    what goes into history, and what is counted
//! CatchUp                     a stored record and its history, after a sidecar was killed between the two
//! Client                      one attached ACP client
//! Decoder, LongLine, Message  JSON-RPC, one message a line
//! size                        the memory that JSON takes
//! mcp, mode                   the MCP servers that a session is opened with, and the mode that it keeps
//! profile                     what each known agent needs
//! ```
//!
//! Messages stay raw JSON from end to end, so fields and methods that we do not know pass through. The members that we
//! act on are read into ACP's schema types.

mod advance;
mod approved_commands;
mod bridge;
mod catch_up;
mod client;
mod closing_turn;
mod conversation;
mod conversations;
mod decoder;
mod drain;
mod effect;
mod ending;
mod failure;
mod file_request;
mod handshake;
mod ids;
mod json;
mod long_line;
mod mcp;
mod method;
mod mode;
mod outbox;
mod permission_request;
mod permissions;
mod preflight;
mod process;
pub mod profile;
mod prompt;
mod record;
mod refusal;
mod rpc;
mod running_turn;
mod session;
mod shell_command;
pub mod size;
mod status;
mod terminal_output;
mod terminal_request;
mod terminals;
mod time;
mod tool_calls;
mod turns;
mod updates;
pub mod usage;
mod workspace;

pub use bridge::Bridge;
pub use catch_up::CatchUp;
pub use client::{Client, Command, IN_FLIGHT, Start, answer_from_record};
pub use conversation::Conversation;
pub use decoder::{Decoder, Line, Oversize, SHORT_LINE};
pub use effect::{ConversationEffect, Effect, Moment};
pub use failure::Failure;
pub use file_request::{Access, FileRequest};
pub use ids::{ConversationId, Ticket, Token};
pub use long_line::LongLine;
pub use process::{Dismissal, Exit, START_TIMEOUT};
pub use prompt::{Admission, Origin, Prompt};
pub use record::Record;
pub use refusal::Refusal;
pub use rpc::{Message, Outcome, ParseError};
pub use running_turn::CANCEL_GRACE;
pub use shell_command::{Owner, ShellCommand};
pub use terminal_request::TerminalCommand;
pub use time::Time;
pub use workspace::Workspace;
