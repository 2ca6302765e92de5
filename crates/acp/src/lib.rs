//! Conversations with coding agents over the Agent Client Protocol, with no I/O and no clock.

pub mod profile;
pub mod usage;
