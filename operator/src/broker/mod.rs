//! Reconciles one AccessBroker: its Deployment, Service and NetworkPolicies, and what its process is told.
//!
//! | File | Does |
//! | --- | --- |
//! | `reconciler` | Observes, keeps the link, applies and reports |
//! | `planner`, `readiness` | Decide the writes and the status. No client and no clock, as in the rest. |
//! | `rules`, `grants` | What the broker's process is told |
//! | `manifests`, `policy` | The objects that it runs as, and the one that confines its workspaces |
//! | `view`, `standing` | What a workspace's or a pool's planner sees of it, and how a budget is reported |
//!
//! A family can exist without its AccessBroker: pods that name a missing broker still need their NetworkPolicy.

mod grants;
mod manifests;
mod observed;
mod planner;
mod policy;
mod readiness;
mod reconciler;
mod rules;
mod standing;
mod view;

pub use policy::policy_name;
pub use reconciler::BrokerReconciler;
pub use rules::check as check_rules;
pub use standing::budget_condition;
pub use view::{BrokerView, broker_of};
