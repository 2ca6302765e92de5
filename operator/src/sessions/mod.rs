//! What a Shell's or an AgentSession's status should be, and what to tell its sidecar. No client and no clock.
//!
//! The workspace's planner calls these for each of its children. A [`ChildPlan`]'s order is sent only after its status
//! has been written. That is what makes a start happen at most once.

pub mod agent_session;
mod child_plan;
pub mod loss;
pub mod shell;
#[cfg(test)]
mod tests;
mod workspace_view;

pub use child_plan::ChildPlan;
pub use workspace_view::{Availability, WorkspaceView};
