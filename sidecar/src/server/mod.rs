//! The sidecar's one port. Only the operator's certificate gets past the handshake.
//!
//! ```text
//! acceptor ─▶ listener (mutual TLS) ─▶ router ─┬─ call: a session route, or a request for records
//!                                              └─ link: the leading operator's orders, and reports to it
//! ```

mod acceptor;
mod call;
mod identity;
mod link;
mod listener;
mod router;

pub use listener::serve;
