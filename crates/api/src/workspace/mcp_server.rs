//! An entry of `spec.agent.mcpServers`. Its fields are those of the Agent Client Protocol.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.command) != has(self.url)", "message": "give either command or url"},
    {"rule": "has(self.command) || !(has(self.args) || has(self.env))", "message": "args and env need a command"},
    {"rule": "has(self.url) || !(has(self.type) || has(self.headers))", "message": "type and headers need a url"},
]))]
pub struct McpServer {
    /// The agent puts it in the names of the server's tools.
    #[schemars(length(max = 63), regex(pattern = "^[a-zA-Z0-9][-_a-zA-Z0-9]*$"))]
    pub name: String,
    /// A program in the image that speaks MCP on stdio. The agent starts it.
    #[schemars(length(min = 1, max = 4096))]
    pub command: Option<String>,
    /// The command's arguments.
    #[schemars(length(max = 64))]
    pub args: Option<Vec<String>>,
    /// Variables for the command.
    #[schemars(length(max = 64))]
    pub env: Option<Vec<NamedValue>>,
    /// The address of a server that runs already.
    #[schemars(length(max = 2048), regex(pattern = r"^https?://\S+$"))]
    pub url: Option<String>,
    /// How to talk to that address. Default: http.
    #[serde(rename = "type")]
    pub transport: Option<McpTransport>,
    /// Headers for the calls to that address.
    #[schemars(length(max = 64))]
    pub headers: Option<Vec<NamedValue>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum McpTransport {
    Http,
    Sse,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NamedValue {
    /// The name of the variable or header.
    #[schemars(length(min = 1, max = 256))]
    pub name: String,
    /// Plain text, which whoever may read this object can see.
    pub value: String,
}
