//! Records `/workspace` before and after every turn, in a private git store, for `diff` and `undo`.
//!
//! ```text
//! the agent's driver ─▶ Checkpoints ─┬─▶ snapshot ─▶ listing (what is not ignored) ─▶ survey (what of it is new)
//! routes ─────────────▶              ├─▶ undo ─▶ reversal (what to do with each path)
//!                                    ├─▶ turn (its two ends) ─▶ visibility (what only looks made or deleted)
//!                                    └─▶ records (one file a conversation) ─▶ summary (what callers see)
//! ```
//!
//! A checkpoint is a git tree in the [store](store), which has an index of its own so that unchanged files are not read.
//! The user's repositories are only ever asked which files they do not ignore. No checkpoint fails a turn: whatever
//! goes wrong becomes a notice. Between calls nothing runs, and only the running turns are in memory.

mod checkpoints;
mod diff;
mod error;
mod git;
mod listing;
mod notice;
mod records;
mod retention;
mod reversal;
pub mod routes;
mod snapshot;
mod store;
mod summary;
mod survey;
mod turn;
mod undo;
mod visibility;

pub use checkpoints::Checkpoints;
