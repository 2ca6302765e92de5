//! The agent process, which a workspace's conversations share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The workspace's agent process.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AgentState {
    pub phase: AgentPhase,
    pub pid: Option<i32>,
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    pub restarts: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AgentPhase {
    /// Not started yet, or stopped on request.
    #[default]
    Stopped,
    Starting,
    Running,
    /// It ended by itself. The next prompt starts it again.
    Exited,
    /// It could not be started or initialized.
    Failed,
}

/// `exec/agent/start` and `restart`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StartAgent {
    /// Answer with an agent that is running already, and not with 409.
    pub if_needed: bool,
}

/// The answer of `exec/agent/{start,stop,restart}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentAnswer {
    #[serde(flatten)]
    pub state: AgentState,
    /// The `agentCapabilities` of a running agent.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub capabilities: Value,
}
