//! The gateway's one port, which serves both the API server and clients of the gateway endpoint.
//!
//! `listener` accepts connections, `tls` shakes hands, and `router` sends each request through the `middleware` to
//! its handler.

mod lingering_body;
mod listener;
mod middleware;
mod router;
#[cfg(test)]
mod tests;
mod tls;

pub use listener::accept_connections;
pub use tls::{Certificates, Tls};
