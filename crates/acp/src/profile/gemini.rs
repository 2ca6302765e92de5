//! Gemini CLI.
//!
//! A policy file of the highest tier makes it ask about every tool in every mode. Without `projectConfig` the workspace
//! is an untrusted folder, whose settings, hooks and `.env` it ignores.

use ptyard_protocol::broker::Api;
use ptyard_protocol::link::{AgentSettings, Policy};
use serde_json::{Map, Value, json};

use super::start::{Start, Unsupported, brokered_model, reminder_to_read};
use crate::json::object_at;
use crate::mode;

const RULES: &str = r#"[[rule]]
toolName = "*"
decision = "ask_user"
priority = 960

# Under a rule with no pattern, it runs the commands that it takes to be safe.
[[rule]]
toolName = "run_shell_command"
argsPattern = "command"
decision = "ask_user"
priority = 970

# These only keep its own notes.
[[rule]]
toolName = ["update_topic", "write_todos"]
decision = "allow"
priority = 970

# The rules above would otherwise lift this limit of plan mode.
[[rule]]
toolName = "run_shell_command"
modes = ["plan"]
decision = "deny"
priority = 980

# It cannot ask about a subagent, and would fail every such call. This hides the tool.
[[rule]]
toolName = "invoke_agent"
decision = "deny"
priority = 980
"#;
const NO_WEB_SEARCH: &str = r#"
# It asks about this as a search of files.
[[rule]]
toolName = "google_web_search"
decision = "deny"
priority = 980
"#;

/// `folder` takes the place of its home directory, since it takes no settings from a flag.
pub fn start(settings: &AgentSettings, folder: &str) -> Result<Start, Unsupported> {
    if !settings.mcp_servers.is_empty() && !settings.project_config {
        return Err(Unsupported::GeminiMcpServers);
    }

    let mut rules = RULES.to_owned();
    if settings.policy("fetch") != Policy::Allow {
        rules += NO_WEB_SEARCH;
    }
    let instructions = if settings.project_config { String::new() } else { reminder_to_read("GEMINI.md") };
    let rules_file = format!("{folder}/policy.toml");
    let own_folder = format!("{folder}/.gemini");

    Ok(Start {
        // It ignores the first where the image has policies in /etc.
        arguments: ["--acp", "--admin-policy", &rules_file, "--policy", &rules_file].map(String::from).into(),
        variables: vec![
            ("GEMINI_CLI_HOME", folder.into()),
            ("GEMINI_CLI_TRUST_WORKSPACE", settings.project_config.to_string()),
            // It would start a second process, only to give that a larger heap.
            ("GEMINI_CLI_NO_RELAUNCH", "1".into()),
        ],
        files: vec![
            (rules_file, rules),
            (format!("{own_folder}/settings.json"), Value::from(config(settings)?).to_string()),
            (format!("{own_folder}/GEMINI.md"), instructions),
        ],
        folders: vec![own_folder],
        removed: Vec::new(),
    })
}

fn config(settings: &AgentSettings) -> Result<Map<String, Value>, Unsupported> {
    let mut config = settings.config.clone();
    // As for the other agents, `model` may be just a name.
    if let Some(name @ Value::String(_)) = config.get_mut("model") {
        *name = json!({"name": name.take()});
    }
    if let Some(model) = brokered_model(settings, Api::Gemini)? {
        object_at(&mut config, "model").entry("name").or_insert(json!(model));
    }

    // With none selected it demands a login before it loads a session.
    object_at(object_at(&mut config, "security"), "auth").entry("selectedType").or_insert(json!("gemini-api-key"));
    object_at(&mut config, "privacy").entry("usageStatisticsEnabled").or_insert(json!(false));
    object_at(&mut config, "advanced").entry("ignoreLocalEnv").or_insert(json!(!settings.project_config));

    let general = object_at(&mut config, "general");
    general.insert("enableAutoUpdate".into(), json!(false));
    general.insert("enableAutoUpdateNotification".into(), json!(false));
    // It would delete a conversation after 30 days.
    general.entry("sessionRetention").or_insert(json!({"enabled": false}));
    Ok(config)
}

/// It announces a mode as a message, which the model could have written too. So that is believed only of plan mode,
/// whose end is known from the tool that it must ask for.
pub fn mode_in(update: &Value) -> Option<&'static str> {
    let is_exit = update["toolCallId"].as_str().is_some_and(|id| id.starts_with("exit_plan_mode__"));
    match update["sessionUpdate"].as_str()? {
        "agent_message_chunk" if update["content"]["text"] == "[MODE_UPDATE] plan" => Some(mode::PLAN),
        "tool_call_update" if is_exit && update["status"] == "completed" => Some("default"),
        _ => None,
    }
}
