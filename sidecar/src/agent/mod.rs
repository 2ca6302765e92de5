//! The ACP bridge: conversations that outlive their clients, the agent process and the pod.
//!
//! Every decision is made by the state machines in [`ptyard_acp`]. Here are the process, sockets and files around them.
//!
//! ```text
//! link ─▶ bridge ─────────────┐            ┌─▶ process ◀─stdio─▶ the agent
//! routes ─┐                   ├─▶ driver ──┼─▶ storage: the record and the history
//! attach ─┴─▶ conversation ───┘            └─▶ feed ─▶ those who wait, follow or are attached
//! ```

mod attach;
mod bridge;
mod conversation;
mod driver;
mod feed;
mod file_access;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod history;
mod input;
mod opencode;
mod process;
pub mod routes;
mod storage;

pub use bridge::Bridge;
pub use conversation::Conversation;
