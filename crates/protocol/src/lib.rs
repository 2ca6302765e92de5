//! Wire types and limits. No I/O and no Kubernetes.
//!
//! ```text
//! client ──[attach, drive, files, tunnel, agent]──▶ gateway ──▶ sidecar ◀──[link]── controllers
//! ```
//!
//! Sidecars outlive operator upgrades and clients outlive both, so these types only ever gain
//! fields, each with a default, and readers ignore what they do not know.

pub mod agent;
pub mod attach;
mod cost;
pub mod drive;
pub mod error;
pub mod files;
pub mod layout;
pub mod limits;
pub mod link;
pub mod tunnel;

pub use error::ApiError;

/// The API group of the session routes.
pub const GROUP: &str = "connect.ptyard.dev";
/// The version of the session routes.
pub const VERSION: &str = "v1alpha1";
/// What every session route starts with, at both doors.
pub const PREFIX: &str = "/apis/connect.ptyard.dev/v1alpha1";

/// The web console's files, after a namespace.
pub const CONSOLE_ROUTE: &str = "console/bundle";

/// Headers that the session API adds to HTTP's own.
pub mod header {
    /// Gateway to sidecar: who is calling, percent-encoded. It is for the record and grants nothing.
    pub const USER: &str = "x-ptyard-user";
    /// On a log: the session that printed it.
    pub const SESSION: &str = "x-ptyard-session";
    /// On a log: the offset of the first byte that it covers.
    pub const START: &str = "x-ptyard-start";
    /// On a log: the offset to ask for next.
    pub const OFFSET: &str = "x-ptyard-offset";
    /// On a file: its permission bits, in octal.
    pub const MODE: &str = "x-ptyard-mode";
    /// On an ACP upgrade: this connection's id.
    pub const ACP_CONNECTION: &str = "acp-connection-id";
}

fn is_false(value: &bool) -> bool {
    !value
}
