//! The operator's side of the archive, apart from collecting, which is part of each workspace's reconcile.
//!
//! | Module | Runs | Does |
//! | --- | --- | --- |
//! | `process` | In the archive's pod | Serves the archive |
//! | `upkeep` | On the leader | Makes that pod's claim, and replaces the pod after an upgrade |
//! | `sweeper` | On the leader | Removes the records of deleted objects, and of workspaces that expired long ago |

mod chores;
mod process;
mod sweeper;
mod upkeep;

pub use chores::Chores;
pub use process::run;
