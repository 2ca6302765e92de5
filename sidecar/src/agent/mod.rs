//! The ACP bridge: conversations that outlive their clients, the agent process and the pod.
//!
//! Every decision is made by the state machines in [`ptyard_acp`]. Here are the process, sockets and files around them.
//!
//! ```text
//! link ─▶ bridge ─▶ opener ───┐            ┌─▶ process ◀─stdio─▶ the agent
//! routes ─┐                   ├─▶ driver ──┼─▶ storage ─▶ the record, and journal ─▶ scribe ─▶ the history
//! attach ─┴─▶ conversation ───┘            └─▶ feed, live ─▶ those who wait, follow or are attached
//!
//! the history ─▶ history (the reader) ─▶ answers, attach ─▶ pieces ─▶ clients
//! driver ─▶ turn_checkpoints, around each turn        driver ─▶ commands, which the sidecar runs for the agent
//! memory: what all of these may hold        meter, client_socket, open_requests: counting what comes in
//! ```

mod answers;
mod attach;
mod bridge;
mod client_socket;
mod commands;
mod conversation;
mod driver;
mod feed;
mod file_access;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod history;
mod input;
mod journal;
mod live;
mod memory;
mod message;
mod meter;
mod open_requests;
mod opencode;
mod opener;
mod pieces;
mod process;
mod profile;
mod resources;
pub mod routes;
mod scribe;
mod storage;
mod turn_checkpoints;

pub use bridge::Bridge;
pub use commands::wrapper::Wrapper;
pub use conversation::Conversation;
