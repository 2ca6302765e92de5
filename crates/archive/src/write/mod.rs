//! Adds and deletes records, for the collector and the sweeper.
//!
//! | Module | Holds |
//! | --- | --- |
//! | `workspace` | A workspace's locks, its limit, its manifest and its logs, and deleting |
//! | `shell`, `conversation` | Writing the records of one object |
//! | `content` | Writing a conversation's checkpoints and a task's records |
//! | `listing` | What the sweeper is told |

pub mod content;
pub mod conversation;
pub mod listing;
pub mod shell;
mod workspace;

pub use workspace::Workspace;
