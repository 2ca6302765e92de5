//! The reconcilers from end to end, in the simulation.

mod crashes;
mod refusals;
mod stale_views;
