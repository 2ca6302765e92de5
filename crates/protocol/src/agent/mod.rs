//! Conversations with a coding agent: calls, live state and history.

mod commands;
mod conversation;
mod cost;
mod final_message;
mod history;
mod permission;
mod process;
pub mod resume;
mod turn;

pub use commands::{
    AgentCommand, CommandEntry, CommandEvent, CommandLogPage, CommandLogQuery, InterruptCommand, StopCause,
};
pub use conversation::{ConversationPhase, ConversationState, Usage};
pub use cost::Cost;
pub use final_message::FinalMessage;
pub use history::{Entry, Event, GAP, HistoryPage, HistoryQuery};
pub use permission::{Decision, Permission, PermissionOption};
pub use process::{AgentAnswer, AgentPhase, AgentState, StartAgent};
pub use turn::{CancelTurn, Prompt, Turn, TurnStatus, WaitTurn, stop_reason};
