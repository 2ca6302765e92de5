//! Reconciles AgentTasks: the queue that admits them, and each one's way from a workspace to a verdict.
//!
//! | File | Does |
//! | --- | --- |
//! | `queue` | Admits a namespace's queued tasks, as far as their templates' `maxTasks` allow |
//! | `reconciler` | Observes one task, applies its plan and writes its status. It runs with its Workspace's reconciler, whose link it uses. |
//! | `planner` | Retries, waiting, cancelling and timing out. No client and no clock, here and below. |
//! | `attempts`, `delivery` | From the sidecar's reports to the next order or the verdict |
//! | `requirements`, `manifests` | What keeps a task from starting, and the objects that it owns |
//!
//! Status is the only state. An attempt's boot and a push's commit are written there before their order is sent or
//! granted, so a leader that takes over repeats neither.

mod attempts;
mod delivery;
mod manifests;
mod observed;
mod plan;
mod planner;
mod queue;
mod reconciler;
mod requirements;
#[cfg(test)]
mod tests;

pub use queue::QueueReconciler;
pub use reconciler::TaskReconciler;
