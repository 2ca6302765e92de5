//! Reconciles one Workspace with its pod, its claim, its Shells and its AgentSessions.
//!
//! | Stage | File | Does |
//! | --- | --- | --- |
//! | Observe | `observer` | Copies the cache, the link's state and what is remembered into an `Observed` |
//! | Plan | `planner/` | Turns that into a `Decision`, with no client and no clock |
//! | Apply | `reconciler` | Carries out the steps, sends the orders, and starts a pull into the archive |
//! | Report | `report` | Works out the status from the plan and from what failed; `reconciler` writes it |
//! | Delete | `reconciler` | Removes what the status has just given the reason for |
//!
//! Getting a pod takes steps that each depend on the last. For those, the planner asks for one step first, and the
//! reconciler takes it and observes again. So a leader that takes over between any two finds itself in a state that
//! the planner knows.

mod brokering;
mod budgets;
mod children;
mod claim_users;
mod desired;
mod memory;
mod notice;
mod observed;
mod observer;
mod plan;
mod planner;
mod pulls;
mod reconciler;
mod report;
mod work_period;

pub use reconciler::WorkspaceReconciler;
