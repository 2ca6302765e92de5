//! `ptyard acp`: one ACP agent on stdio, in front of any number of a workspace's conversations.
//!
//! ```text
//! editor ─stdin─▶ relay ─▶ one thread for each open conversation ◀─WebSocket─▶ the sidecar
//! editor ◀─stdout─ editor queue ◀─┘
//! ```
//!
//! To the editor, a session's id is its AgentSession's name. Messages stay untyped JSON, so that methods and fields which
//! this release does not know pass through.

mod editor;
mod outstanding;
mod paths;
mod relay;
mod rpc;
mod server;
mod thread;

pub use server::serve;
