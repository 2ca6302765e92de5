//! The leader's link to one sidecar: reports come up, and orders go down.
//!
//! A reconciler holds a [`Link`], and a task dials and reads the socket. They meet in a `Channel`, which does no I/O.
//! User code shares the sidecar's uid, so reports are bounded in size, number and rate before anything reads them.

mod channel;
mod connection;
mod link;
mod link_state;
mod sidecar_state;

#[cfg(test)]
pub use channel::Channel;
pub use link::Link;
pub use link_state::{LinkState, Outage};
pub use sidecar_state::{ConnectionId, SidecarState};
