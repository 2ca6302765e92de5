//! From `spec.agent` to what the sidecar is told.

use std::collections::BTreeMap;
use std::time::Duration;

use ptyard_api::{Agent, AgentName, McpServer, NamedValue, parse_duration};
use ptyard_protocol::link::{self, AgentSettings, Policy};
use serde_json::json;

const DEFAULT_TURN_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub fn agent_settings(agent: Agent) -> AgentSettings {
    let mut permissions = BTreeMap::from([("default".to_owned(), Policy::Ask)]);
    permissions.extend(["read", "search"].map(|kind| (kind.into(), Policy::Allow)));
    // Claude asks even before it changes its own list of tasks.
    if agent.name == Some(AgentName::Claude) {
        permissions.insert("think".into(), Policy::Allow);
    }
    let mut given = serde_json::from_value(json!(agent.permissions.unwrap_or_default())).unwrap_or_default();
    permissions.append(&mut given);

    // The order of opencode's rules matters, and must not depend on which of them the template gave.
    let mut config = agent.config.unwrap_or_default();
    config.sort_keys();
    for value in config.values_mut() {
        value.sort_all_objects();
    }

    let turn_timeout = agent.turn_timeout.and_then(|text| parse_duration(&text).ok());
    AgentSettings {
        name: agent.name.map(|name| name.to_string()),
        command: agent.command.unwrap_or_else(|| command_of(agent.name.unwrap_or(AgentName::Opencode))),
        config,
        project_config: agent.project_config.unwrap_or(false),
        permissions,
        mcp_servers: agent.mcp_servers.into_iter().flatten().map(server_for_sidecar).collect(),
        turn_timeout_ms: turn_timeout.unwrap_or(DEFAULT_TURN_TIMEOUT).as_millis() as u64,
        brokered: None,
    }
}

/// The file name of the agent's program.
pub fn program_of(name: AgentName) -> &'static str {
    match name {
        AgentName::Opencode => "opencode",
        AgentName::Claude => "claude-agent-acp",
        AgentName::Codex => "codex-acp",
        AgentName::Gemini => "gemini",
    }
}

/// The sidecar adds the other agents' arguments. opencode's must also suit a sidecar that has no profiles.
fn command_of(name: AgentName) -> Vec<String> {
    let mut command = vec![program_of(name).into()];
    if name == AgentName::Opencode {
        command.push("acp".into());
    }
    command
}

/// A sidecar without profiles would run the agent with none of what makes it ask, and without its MCP servers. All
/// that it can be made to say is what the agent's command prints.
pub fn for_sidecar_without_profiles(settings: &mut AgentSettings) {
    let field = if settings.name.as_ref().is_some_and(|name| *name != AgentName::Opencode.to_string()) {
        "name"
    } else if !settings.mcp_servers.is_empty() {
        "mcpServers"
    } else {
        return;
    };
    let script =
        format!("echo 'this pod is too old for spec.agent.{field}; restart the workspace to use this' >&2; exit 1");
    settings.command = vec!["sh".into(), "-c".into(), script];
}

/// Where a workspace picks another agent than its template, the template's way to start and configure one is dropped.
pub fn drop_other_agent(inherited: &mut Agent, own: &Agent) {
    let inherited_name = inherited.name.or(inherited.command.is_none().then_some(AgentName::Opencode));
    if own.name.is_some() {
        inherited.command = None;
        if inherited_name != own.name {
            inherited.config = None;
        }
    } else if own.command.is_some() && inherited.name.take().is_some() {
        inherited.config = None;
    }
}

fn server_for_sidecar(server: McpServer) -> link::McpServer {
    let pairs = |list: Option<Vec<NamedValue>>| list.into_iter().flatten().map(|it| (it.name, it.value)).collect();
    link::McpServer {
        name: server.name,
        command: server.command.unwrap_or_default(),
        args: server.args.unwrap_or_default(),
        env: pairs(server.env),
        url: server.url,
        transport: server.transport.map(|transport| transport.to_string()),
        headers: pairs(server.headers),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::typed::typed;

    #[test]
    fn an_older_sidecar_starts_no_agent_that_it_would_start_wrongly() {
        let cases = [
            (json!({}), "opencode acp"),
            (json!({"name": "opencode"}), "opencode acp"),
            (json!({"command": ["mine"]}), "mine"),
            (json!({"name": "codex"}), "spec.agent.name; restart the workspace"),
            (json!({"mcpServers": [{"name": "a", "command": "a"}]}), "spec.agent.mcpServers; restart the workspace"),
        ];
        for (agent, expected) in cases {
            let mut settings = agent_settings(typed(agent));
            for_sidecar_without_profiles(&mut settings);
            assert!(settings.command.join(" ").contains(expected), "{:?}", settings.command);
        }
    }

    #[test]
    fn a_templates_command_and_configuration_apply_only_to_its_own_agent() {
        let cases = [
            (json!({}), json!({"name": "opencode"}), json!({"config": {}})),
            (json!({}), json!({"name": "claude"}), json!({})),
            (json!({}), json!({"command": ["a"]}), json!({"config": {}})),
            (json!({"command": ["a"]}), json!({"name": "opencode"}), json!({})),
            (json!({"name": "codex"}), json!({}), json!({"name": "codex", "config": {}})),
            (json!({"name": "codex"}), json!({"name": "codex"}), json!({"name": "codex", "config": {}})),
            (json!({"name": "codex"}), json!({"command": ["a"]}), json!({})),
        ];
        for (template, own, expected) in cases {
            let mut inherited = Agent { config: Some(serde_json::Map::new()), ..typed(template) };
            drop_other_agent(&mut inherited, &typed(own));
            assert_eq!(json!(inherited), expected);
        }
    }
}
