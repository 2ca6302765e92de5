//! What the controllers and the gateway share.

pub mod cache;
mod errors;
pub mod pki;
pub mod rate_limit;
pub mod sidecars;

pub use errors::{describe, explain};
