//! The agent's requests for permission, and a person's answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool call that waits for a decision.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Permission {
    pub id: String,
    /// The ACP tool kind.
    pub kind: String,
    /// Milliseconds since the Unix epoch.
    pub since_ms: i64,
    /// The agent's description of the call. It is left out of reports to the operator.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub tool_call: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<PermissionOption>,
}

impl Permission {
    /// The narrowest option that allows, or that rejects, this call.
    pub fn option(&self, allow: bool) -> Option<&PermissionOption> {
        let kinds = if allow { ["allow_once", "allow_always"] } else { ["reject_once", "reject_always"] };
        kinds.iter().find_map(|kind| self.options.iter().find(|option| option.kind == *kind))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PermissionOption {
    pub option_id: String,
    pub name: String,
    pub kind: String,
}

/// `exec/permission`: answers a pending request. The first answer wins.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub id: String,
    pub option_id: String,
}
