//! Keeps a template's warm pods: started, set up, and nobody's yet. A pod that a workspace takes has left for good.
//!
//! `reconciler` observes, hands that to the pure `planner`, and applies and reports what comes back. The taking is the
//! workspace's doing; it asks a [`Recipe`]'s digest and [`is_claimable`] which pods are fit.

mod observed;
mod planner;
mod recipe;
mod reconciler;

pub use recipe::{Recipe, is_claimable, pool_fields};
pub use reconciler::PoolReconciler;
