//! ptyard's custom resources. `crdgen` turns these types into `crds/`, where their doc comments become descriptions.
//!
//! ```text
//! WorkspaceTemplate ◀─template─ Workspace ◀─workspace─ Shell, AgentSession
//!        ▲                       ▲  └─broker─▶ AccessBroker
//!        └─template─ AgentTask ─owns
//! ```
//!
//! A spec has no schema defaults, since they would beat a template's values.

mod access_broker;
mod agent_session;
mod agent_task;
pub mod condition;
pub mod crd;
mod duration;
mod metadata;
mod progress;
mod reason;
mod schema;
mod shell;
mod spending;
mod template;
mod workspace;

pub use access_broker::*;
pub use agent_session::*;
pub use agent_task::*;
pub use duration::parse_duration;
pub use metadata::{
    BROKER_LABEL, FIRST_PROMPT, FRESH, PART_OF_BROKER_LABEL, POOL_LABEL, RESTARTED_AT, TASK_LABEL, WAKE_AT,
    WORKSPACE_LABEL, annotation, is_requested,
};
pub use progress::Progress;
pub use reason::Reason;
pub use shell::*;
pub use spending::{BrokerBudget, BrokeredUsage, Budget};
pub use template::*;
pub use workspace::*;
