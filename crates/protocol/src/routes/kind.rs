//! The kinds of object that have session routes.

use serde::{Deserialize, Serialize};

/// The kind of object that a route belongs to. Tickets hold its serialized form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Workspace,
    Shell,
    AgentSession,
    /// Its routes read the records of the Workspace that it owns. A sidecar knows it by that Workspace's UID.
    AgentTask,
}

impl Kind {
    /// The kind as Kubernetes spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Workspace => "Workspace",
            Self::Shell => "Shell",
            Self::AgentSession => "AgentSession",
            Self::AgentTask => "AgentTask",
        }
    }

    /// The resource's name in paths and RBAC rules.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Workspace => "workspaces",
            Self::Shell => "shells",
            Self::AgentSession => "agentsessions",
            Self::AgentTask => "agenttasks",
        }
    }
}
