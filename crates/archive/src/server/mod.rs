//! The archive's server: mutual TLS that only the operator passes, and the routes behind it.

mod listener;
mod router;
mod state;

pub use listener::serve;
