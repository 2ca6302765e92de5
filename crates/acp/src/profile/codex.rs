//! Codex, through Zed's `codex-acp`.
//!
//! Its sandbox cannot start in an unprivileged pod, so that is off, and the approval policy `untrusted` makes it ask
//! before every edit and every command but those that it knows only to read. Each of its modes would undo that.

use ptyard_protocol::agent::Usage;
use ptyard_protocol::broker::Api;
use ptyard_protocol::link::{AgentSettings, Policy};
use serde_json::{Map, Value, json};

use super::start::{Start, Unsupported, Variable, brokered_model};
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
    config.insert("approval_policy".into(), json!("untrusted"));
    config.insert("approvals_reviewer".into(), json!("user"));
    config.insert("sandbox_mode".into(), json!("danger-full-access"));

    let mut arguments = Vec::new();
    for (key, value) in present(&config) {
        arguments.extend(["-c".into(), format!("{key}={}", toml(value))]);
    }
    Ok(Start { arguments, variables: vec![("CODEX_HOME", folder.into())], folders: vec![folder.into()], files: vec![] })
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
