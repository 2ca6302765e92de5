//! The client of the archive, for the gateway, the collector and the sweeper.
//!
//! | Module | Holds |
//! | --- | --- |
//! | `client` | [`Archive`]: the calls |
//! | `endpoint` | Finding the archive's Service |
//! | `key` | What names a workspace's and an object's records |
//! | [`wire`] | What this client and the archive's server must agree on |

mod client;
mod endpoint;
mod error;
mod key;
pub mod wire;

pub use client::{Archive, Scope};
pub use endpoint::SERVICE;
pub use error::Error;
pub use key::{ObjectRef, WorkspaceKey};
pub use wire::StoredWorkspace;
