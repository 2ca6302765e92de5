//! The sidecar's part of an AgentTask: it carries out the operator's steps, and keeps their records.
//!
//! ```text
//! link ─▶ tasks ─┬─▶ attempt ─┬─▶ prompts, the conversation
//!                │            └─▶ verify ─┐
//!                └─▶ delivery ────────────┴─▶ repository ─▶ git
//!
//! routes ─▶ records ◀─ all of the above
//! ```
//!
//! What must stay true: a commit is made only of the tree that `verify` began and ended with, and no push is forced.

mod attempt;
mod delivery;
mod git;
mod prompts;
mod records;
mod repository;
pub mod routes;
mod tasks;
mod verify;

pub use tasks::Tasks;
