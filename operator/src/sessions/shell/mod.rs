//! A Shell's sessions. `progress` notices how the current one is doing, and `planner` decides on the next.

mod history;
mod orders;
mod planner;
mod progress;
mod tombstone;

pub use planner::{Siblings, has_work, plan};
pub use tombstone::tombstone;
