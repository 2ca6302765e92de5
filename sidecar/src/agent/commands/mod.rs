//! The agent's commands, which the sidecar runs so that people can watch and interrupt them.
//!
//! ```text
//! terminal/create ─▶ the state machine ─▶ terminal ─┐
//! opencode ─▶ shell_link ─▶ wrapper ─▶ shell_server ┴─▶ runner ─▶ log ─▶ routes
//! ```
//!
//! A command's stdout and stderr are one pipe, so that their order is kept. The agent gets its bytes, and the log gets
//! them as plain text.

mod log;
pub mod routes;
mod runner;
mod shell_link;
mod shell_server;
pub mod terminal;
mod wire;
pub mod wrapper;

pub use log::CommandLog;
pub use runner::Runner;
pub use shell_server::{Admission, ShellServer};
