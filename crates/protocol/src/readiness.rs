//! Waiting for a workspace: `workspaces/{name}/log/ready`, which the gateway answers itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ReadyQuery {
    /// Default 120,000.
    #[schemars(range(max = limits::TIMEOUT.as_millis() as u64))]
    pub timeout_ms: Option<u64>,
}

/// A workspace that is as its spec asks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Readiness {
    /// As in the Workspace's status: `Running`, `Sleeping`, `Suspended` or `Expired`.
    pub phase: String,
    pub message: String,
}
