//! Wire types and limits. No I/O and no Kubernetes.
//!
//! ```text
//! client ──[attach, drive, files, tunnel, agent]──▶ gateway ──▶ sidecar ◀──[link]── controllers
//! ```
//!
//! Sidecars outlive operator upgrades and clients outlive both, so these types only ever gain
//! fields, each with a default, and readers ignore what they do not know.

pub mod agent;
mod api_group;
pub mod attach;
mod cost;
pub mod drive;
pub mod error;
pub mod files;
pub mod header;
pub mod layout;
pub mod limits;
pub mod link;
pub mod routes;
pub mod tunnel;

pub use api_group::{CONSOLE_ROUTE, GROUP, PREFIX, VERSION};
pub use error::ApiError;

fn is_false(value: &bool) -> bool {
    !value
}
