//! Checkpoints, with real git and the scripted agent.

mod diffs;
mod faults;
mod undo;
mod workspace;
