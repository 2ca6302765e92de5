//! The I/O that opencode's profile needs: its environment, its own HTTP server and the repository's instructions.
//!
//! [`ptyard_acp::profile::opencode`] makes the decisions.

mod instance;
mod instructions;
mod server;

pub use instance::Opencode;
