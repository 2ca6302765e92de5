//! `spec.agent.mcpServers`, in the form in which ACP passes them when a session is opened.

use ptyard_protocol::link::McpServer;
use serde_json::{Value, json};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the agent cannot use the MCP server {server:?}, since it does not support the type {transport}")]
pub struct UnsupportedTransport {
    server: String,
    transport: String,
}

/// `capabilities` are the agent's `mcpCapabilities`. Every agent takes a server on stdio.
pub(crate) fn servers(servers: &[McpServer], capabilities: &Value) -> Result<Vec<Value>, UnsupportedTransport> {
    let mut listed = Vec::new();
    for McpServer { name, command, args, env, url, transport, headers } in servers {
        let Some(url) = url else {
            listed.push(json!({"name": name, "command": command, "args": args, "env": pairs(env)}));
            continue;
        };
        let transport = transport.as_deref().unwrap_or("http");
        if capabilities[transport] != true {
            return Err(UnsupportedTransport { server: name.clone(), transport: transport.into() });
        }
        listed.push(json!({"type": transport, "name": name, "url": url, "headers": pairs(headers)}));
    }
    Ok(listed)
}

fn pairs(pairs: &[(String, String)]) -> Vec<Value> {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}
