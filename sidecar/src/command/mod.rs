//! Processes with pipes and no terminal, for the route `exec/command`.
//!
//! ```text
//! routes ─┬─▶ call (one request) ─▶ ids, capture, answer ─┬─▶ Commands::start ─▶ launch
//!         └─▶ stream (a WebSocket) ───────────────────────┘          └─▶ Running: output, and a task that sees the end
//! ```
//!
//! Each process has a task of its own, which ends it at its timeout or on a cancel. So neither waits for a client.

mod answer;
mod call;
mod capture;
mod commands;
mod ender;
mod ids;
mod launch;
mod output;
pub mod routes;
mod stream;

pub use commands::Commands;
pub use ender::Ender;
pub use launch::{Prepared, check, launch_with_one_pipe, prepare};
pub use output::Output;
