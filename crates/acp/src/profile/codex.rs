//! Codex, through Zed's `codex-acp`.
//!
//! Its sandbox cannot start in an unprivileged pod, so that is off, and the approval policy `untrusted` makes it ask
//! before every edit and every command but those that it knows only to read. Each of its modes would undo that,
//! and so does its `/review`.

use ptyard_protocol::agent::Usage;
use ptyard_protocol::broker::Api;
use ptyard_protocol::link::{AgentSettings, Policy};
use serde_json::{Map, Value, json};

use super::start::{RefusedCommand, Start, Unsupported, Variable, brokered_model};
use crate::json::object_at;
use crate::usage;

/// The keys of its configuration that bear on when it asks.
const RESERVED: [&str; 8] = [
    "approval_policy",
    "approvals_reviewer",
    "default_permissions",
    "permissions",
    "profile",
    "profiles",
    "projects",
    "sandbox_mode",
];
/// These act outside a turn's requests for permission, or download code.
const FEATURES_OFF: [&str; 4] = ["apps", "goals", "multi_agent", "plugins"];
/// What it would load from its folder, where an edit of its own could have allowed or started commands.
const OWN_SETTINGS: [&str; 4] = [".env", "config.toml", "hooks.json", "rules"];
const OPENAI_URL: &str = "https://api.openai.com/v1";

/// `folder` takes the place of `~/.codex`, whose rules and trusted projects could allow commands.
pub fn start(settings: &AgentSettings, folder: &str, variable: Variable) -> Result<Start, Unsupported> {
    check(settings)?;

    let mut config = settings.config.clone();
    if let Some(model) = brokered_model(settings, Api::OpenAi)? {
        config.entry("model").or_insert(json!(model));
    }
    // With its built-in provider it demands a login, and then stores the key on the volume.
    let url = variable("OPENAI_BASE_URL").unwrap_or(OPENAI_URL.into());
    let provider = json!({"name": "ptyard", "base_url": url, "env_key": "OPENAI_API_KEY"});
    object_at(&mut config, "model_providers").entry("ptyard").or_insert(provider);
    config.entry("model_provider").or_insert(json!("ptyard"));
    config.entry("analytics").or_insert(json!({"enabled": false}));
    config.entry("check_for_update_on_startup").or_insert(json!(false));

    // The provider does the search, and nobody is asked. A broker refuses that tool by default.
    if settings.policy("fetch") != Policy::Allow {
        config.insert("web_search".into(), json!("disabled"));
    } else if settings.brokered.is_some() {
        config.entry("web_search").or_insert(json!("disabled"));
    }
    object_at(&mut config, "features").extend(FEATURES_OFF.map(|name| (name.into(), json!(false))));
    // It would still run the commands that it does not ask about.
    if settings.policy("execute") == Policy::Deny {
        object_at(&mut config, "features").insert("shell_tool".into(), json!(false));
    }
    config.insert("approval_policy".into(), json!("untrusted"));
    config.insert("approvals_reviewer".into(), json!("user"));
    config.insert("sandbox_mode".into(), json!("danger-full-access"));

    let mut arguments = Vec::new();
    for (key, value) in present(&config) {
        arguments.extend(["-c".into(), format!("{key}={}", toml(value))]);
    }
    Ok(Start {
        arguments,
        variables: vec![("CODEX_HOME", folder.into())],
        removed: OWN_SETTINGS.map(|name| format!("{folder}/{name}")).into(),
        folders: vec![folder.into()],
        files: Vec::new(),
    })
}

/// A review runs under the approval policy `never`, whatever was configured.
pub fn refused_command(settings: &AgentSettings) -> Option<RefusedCommand> {
    let is_allowed = |kind| settings.policy(kind) == Policy::Allow;
    if is_allowed("edit") && is_allowed("execute") && (is_allowed("other") || settings.mcp_servers.is_empty()) {
        return None;
    }
    Some(RefusedCommand {
        prefix: "/review",
        cause: "Codex does not ask during a /review, so that needs Allow for edit and execute, and with MCP servers \
                for other; ask for a review in plain words",
    })
}

fn check(settings: &AgentSettings) -> Result<(), Unsupported> {
    if let Some(kind) = ["read", "search"].into_iter().find(|kind| settings.policy(kind) != Policy::Allow) {
        return Err(Unsupported::CodexReads(kind));
    }
    if settings.project_config {
        return Err(Unsupported::CodexProjectConfig);
    }
    for key in settings.config.keys() {
        // It reads a key as a dotted path.
        let first = key.split(['.', '=']).next().unwrap_or_default().trim();
        if RESERVED.contains(&first) {
            return Err(Unsupported::CodexSetting(key.clone()));
        }
    }
    Ok(())
}

/// TOML has no null.
fn present(table: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.iter().filter(|(_, value)| !value.is_null())
}

/// An inline TOML value. Its strings, numbers and booleans are written as JSON's.
fn toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(toml).collect::<Vec<_>>().join(",")),
        Value::Object(table) => {
            let pairs: Vec<_> = present(table).map(|(key, value)| format!("{}={}", json!(key), toml(value))).collect();
            format!("{{{}}}", pairs.join(","))
        }
        scalar => scalar.to_string(),
    }
}

/// Its response to a prompt has no usage. After each model call it reports that call's tokens, as one number.
pub fn usage_in(update: &Value) -> Option<Usage> {
    if update["sessionUpdate"] != "usage_update" {
        return None;
    }
    Some(Usage { total_tokens: update["used"].as_u64()?, ..usage::UNKNOWN })
}
