//! The sidecar's one port. Only the operator's certificate gets past the handshake.
//!
//! ```text
//! listener (mutual TLS) ─▶ router ─┬─ call: a session route that the gateway has forwarded
//!                                  └─ link: the leading operator's orders, and reports to it
//! ```

mod call;
mod identity;
mod link;
mod listener;
mod router;

pub use listener::serve;
