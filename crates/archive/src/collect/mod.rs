//! Pulls a workspace's records from its sidecar, and sends them to the archive. It runs in the leader.

mod collector;
mod error;
mod inventory;

pub use collector::Collector;
pub use error::CollectError;
pub use inventory::{Inventory, KnownConversation, KnownShell};
