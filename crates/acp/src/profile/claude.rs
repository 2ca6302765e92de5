//! Claude Code, through `claude-agent-acp`.
//!
//! Its `ask` rules come before every `allow` rule and every mode, so one rule for all tools leaves each call to the policy.

use ptyard_protocol::broker::Api;
use ptyard_protocol::link::AgentSettings;
use serde_json::{Value, json};

use super::start::{Start, Unsupported, Variable, brokered_model, reminder_to_read};
use crate::json::object_at;

/// The others run commands under another kind than `execute`, or start work after the turn has ended. `EnterPlanMode`
/// is left out because a plan needs a person, which a task does not have.
const TOOLS: [&str; 17] = [
    "Agent",
    "Bash",
    "Edit",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "NotebookEdit",
    "Read",
    "Skill",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TodoWrite",
    "WebFetch",
    "WebSearch",
    "Write",
];
/// The models that it picks by itself, for titles and subagents.
const HELPER_MODELS: [&str; 3] =
    ["ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL"];

pub fn start(settings: &AgentSettings, variable: Variable) -> Result<Start, Unsupported> {
    let mut variables = vec![
        // Telemetry, error reports and updates.
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        // A request for permission that comes after its turn is turned down.
        ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1".into()),
    ];

    let listed = brokered_model(settings, Api::Anthropic)?.map(String::from);
    let configured = settings.config.get("model").and_then(Value::as_str).map(String::from);
    let model = configured.or_else(|| variable("ANTHROPIC_MODEL")).or(listed.clone());
    variables.extend(model.map(|model| ("ANTHROPIC_MODEL", model)));

    // Its own choices may be neither allowed nor priced.
    if let Some(listed) = listed {
        let unset = HELPER_MODELS.into_iter().filter(|name| variable(name).is_none());
        variables.extend(unset.map(|name| (name, listed.clone())));
    }
    Ok(Start { variables, ..Start::default() })
}

/// The `_meta` of a request that opens a session.
pub fn session_meta(settings: &AgentSettings) -> Value {
    let mut config = settings.config.clone();
    object_at(&mut config, "permissions").insert("ask".into(), json!(["*"]));
    if settings.brokered.is_some() {
        // That check calls Anthropic directly, which the pod cannot.
        config.entry("skipWebFetchPreflight").or_insert(json!(true));
    }

    // Not even those in the home directory, where an edit of its own could add a hook or an MCP server.
    let sources: &[&str] = if settings.project_config { &["user", "project", "local"] } else { &[] };
    let options = json!({
        "settings": config,
        "settingSources": sources,
        "tools": TOOLS,
        "allowDangerouslySkipPermissions": false,
    });
    let mut meta = json!({"claudeCode": {"options": options}});
    if !settings.project_config {
        meta["systemPrompt"] = json!({"append": reminder_to_read("CLAUDE.md")});
    }
    meta
}

/// Left alone it starts in `auto`, whose name would promise what the policy decides.
pub fn first_mode(settings: &AgentSettings) -> &str {
    settings.config.get("permissions").and_then(|rules| rules["defaultMode"].as_str()).unwrap_or("default")
}
