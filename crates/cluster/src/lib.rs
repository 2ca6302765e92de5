//! What the controllers and the gateway share. Each operator replica has one of each, and both halves use it.
//!
//! | Module | Holds |
//! | --- | --- |
//! | [`cache`] | The replica's view of ptyard's objects, kept by watches |
//! | [`pki`] | The certificate authority |
//! | [`sidecars`] | Mutual TLS connections to workspace pods |
//! | [`archive`] | The client of the archive |
//! | [`rate_limit`] | A token bucket |
//! | [`tcp`] | Settings for the sockets that carry keystrokes |

pub mod archive;
pub mod cache;
mod errors;
pub mod pki;
pub mod rate_limit;
pub mod sidecars;
pub mod tcp;

pub use errors::{describe, explain};
