//! The reconcilers from end to end, in the simulation.

mod archive;
mod crashes;
mod eviction;
mod refusals;
mod stale_views;
mod volumes;
