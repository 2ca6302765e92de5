//! `ptyard mcp`: shells, commands, files and tasks as MCP tools on stdio.
//!
//! The doc comments on the tools and on their inputs are the descriptions that a model reads, so they are written for one.

mod command_tools;
mod file_tools;
mod handler;
mod inputs;
mod reply;
mod server;
mod shell_tools;
mod task_tools;

pub use handler::serve;
