//! Pulls a workspace's records from its sidecar, and sends them to the archive. It runs in the leader.
//!
//! | Module | Holds |
//! | --- | --- |
//! | `collector`, `pull`, `inventory`, `error` | One pull, what it is given, and how it can fall short |
//! | `shell`, `conversation` | Pulling one object |
//! | `checkpoints`, `task`, `fetched` | Pulling a conversation's diffs and a task's records, which are stored as they come |
//! | `page`, `splice` | Checking a sidecar's history, and joining it to the archive's. No I/O. |
//! | `source`, `memory`, `sink` | The sidecar, the bound on its answers, and the archive |
//! | `slots`, `places` | The bound on pulls, and each namespace's share of a bound |
//!
//! User code can take a sidecar's place, so every answer has a limit on its size and its time, and is checked.

mod checkpoints;
mod collector;
mod conversation;
mod error;
mod fetched;
mod inventory;
mod memory;
mod page;
mod places;
mod pull;
mod shell;
mod sink;
mod slots;
mod source;
mod splice;
mod task;

pub use collector::Collector;
pub use error::CollectError;
pub use inventory::{Inventory, KnownConversation, KnownShell};
pub use places::Place;
pub use slots::Slots;
