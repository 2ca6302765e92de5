use serde_json::json;

use super::*;

/// `given` replaces members of the settings that the operator sends by default.
fn settings(name: &str, given: Value) -> AgentSettings {
    let mut settings = json!({"name": name, "permissions": {"default": "Ask", "read": "Allow", "search": "Allow"}});
    settings.as_object_mut().unwrap().extend(given.as_object().unwrap().clone());
    serde_json::from_value(settings).unwrap()
}

fn start(name: &str, given: Value, environment: Value) -> Result<Start, Unsupported> {
    let settings = settings(name, given);
    Profile::of(&settings)?.start(&settings, "/home", &|name| environment[name].as_str().map(String::from))
}

fn broker(api: &str) -> Value {
    json!({"broker": "team", "providers": [{"name": "p", "api": api, "models": ["any-*", "listed"]}]})
}

fn variable<'a>(start: &'a Start, name: &str) -> Option<&'a str> {
    start.variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_str())
}

fn file<'a>(start: &'a Start, name: &str) -> &'a str {
    &start.files.iter().find(|(path, _)| path.ends_with(name)).unwrap().1
}

#[test]
fn what_an_agent_cannot_follow_is_refused_with_the_reason() {
    let server = json!([{"name": "notes", "command": "notes"}]);
    let cases = [
        ("aider", json!({}), "restart the workspace"),
        ("claude", json!({"brokered": broker("Gemini")}), "api is Anthropic, and the AccessBroker team has none"),
        ("codex", json!({"brokered": broker("Gemini")}), "api is OpenAI"),
        ("gemini", json!({"brokered": broker("OpenAI")}), "api is Gemini"),
        ("codex", json!({"permissions": {"read": "Deny", "search": "Allow"}}), "permissions.read must be Allow"),
        ("codex", json!({"permissions": {"read": "Allow", "search": "Ask"}}), "permissions.search must be Allow"),
        ("codex", json!({"projectConfig": true}), "projectConfig must be false"),
        ("codex", json!({"config": {"approval_policy": "never"}}), "config.approval_policy could"),
        ("codex", json!({"config": {"projects./workspace.trust_level": "trusted"}}), "config.projects./workspace"),
        ("gemini", json!({"mcpServers": server}), "needs projectConfig: true"),
    ];
    for (name, given, reason) in cases {
        let refusal = start(name, given, json!({})).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{name}: {refusal}");
    }
    assert_eq!(start("opencode", json!({"projectConfig": true}), json!({})), Ok(Start::default()));
}

#[test]
fn claudes_model_is_the_configured_one_then_the_environments_then_the_brokers() {
    let own = json!({"ANTHROPIC_MODEL": "variable", "ANTHROPIC_DEFAULT_HAIKU_MODEL": "small"});
    let brokered = json!({"brokered": broker("Anthropic")});
    let cases = [
        (json!({}), json!({}), None, None),
        (brokered.clone(), json!({}), Some("listed"), Some("listed")),
        (brokered, own.clone(), Some("variable"), None),
        (json!({"config": {"model": "configured"}}), own, Some("configured"), None),
    ];
    for (given, environment, model, helper) in cases {
        let start = start("claude", given, environment).unwrap();
        assert_eq!(variable(&start, "ANTHROPIC_MODEL"), model);
        assert_eq!(variable(&start, "ANTHROPIC_DEFAULT_HAIKU_MODEL"), helper);
    }
}

#[test]
fn claude_asks_about_every_tool_and_reads_a_repositorys_settings_only_if_told_to() {
    let config = json!({"permissions": {"ask": [], "deny": ["Read(.env)"]}});
    for (project_config, sources) in [(false, json!([])), (true, json!(["user", "project", "local"]))] {
        let settings = settings("claude", json!({"config": config, "projectConfig": project_config}));
        let meta = Profile::Claude.session_meta(&settings).unwrap();

        let options = &meta["claudeCode"]["options"];
        assert_eq!(options["settings"]["permissions"], json!({"ask": ["*"], "deny": ["Read(.env)"]}));
        assert_eq!(options["settingSources"], sources);
        assert_eq!(meta["systemPrompt"].is_null(), project_config);
    }
}

#[test]
fn codex_gets_its_configuration_as_toml_with_ours_last() {
    let config = json!({"features": {"multi_agent": true, "x": true}, "list": [1, {"a.b": "\"\n"}], "none": null});
    let given = json!({"config": config, "brokered": broker("OpenAI")});
    let start = start("codex", given, json!({"OPENAI_BASE_URL": "http://relay/v1"})).unwrap();

    let values: Vec<_> = start.arguments.iter().filter(|argument| *argument != "-c").collect();
    let expected = [
        r#"features={"multi_agent"=false,"x"=true,"apps"=false,"goals"=false,"plugins"=false}"#,
        r#"list=[1,{"a.b"="\"\n"}]"#,
        r#"model="listed""#,
        r#"model_providers={"ptyard"={"name"="ptyard","base_url"="http://relay/v1","env_key"="OPENAI_API_KEY"}}"#,
        r#"model_provider="ptyard""#,
        r#"analytics={"enabled"=false}"#,
        "check_for_update_on_startup=false",
        r#"web_search="disabled""#,
        r#"approval_policy="untrusted""#,
        r#"approvals_reviewer="user""#,
        r#"sandbox_mode="danger-full-access""#,
    ];
    assert_eq!(values, expected);
    assert_eq!(variable(&start, "CODEX_HOME"), Some("/home/.ptyard/codex"));
    assert!(start.removed.contains(&"/home/.ptyard/codex/rules".into()));
}

#[test]
fn codex_has_no_shell_where_commands_are_denied_and_no_review_where_anything_is_not_allowed() {
    let server = json!([{"name": "notes", "command": "notes"}]);
    let cases = [
        (json!({"default": "Allow"}), json!([]), true, true),
        (json!({"default": "Allow", "execute": "Ask"}), json!([]), true, false),
        (json!({"default": "Allow", "execute": "Deny"}), json!([]), false, false),
        (json!({"default": "Allow", "edit": "Deny"}), json!([]), true, false),
        (json!({"default": "Allow", "other": "Ask"}), json!([]), true, true),
        (json!({"default": "Allow", "other": "Ask"}), server, true, false),
    ];
    for (permissions, servers, has_shell, may_review) in cases {
        let given = json!({"permissions": permissions, "mcpServers": servers});

        let arguments = start("codex", given.clone(), json!({})).unwrap().arguments.join(" ");
        assert_eq!(arguments.contains(r#""shell_tool"=false"#), !has_shell, "{given}");
        assert_eq!(Profile::Codex.refused_command(&settings("codex", given)).is_none(), may_review);
    }
}

#[test]
fn a_search_of_the_web_that_would_not_ask_as_a_fetch_needs_fetch_to_be_allowed() {
    for (fetch, is_on) in [("Allow", true), ("Ask", false), ("Deny", false)] {
        let given = json!({"permissions": {"default": "Allow", "fetch": fetch}, "config": {"web_search": "live"}});

        let codex = start("codex", given.clone(), json!({})).unwrap();
        assert_eq!(codex.arguments.contains(&r#"web_search="live""#.into()), is_on);
        let gemini = start("gemini", given, json!({})).unwrap();
        assert_eq!(file(&gemini, "policy.toml").contains("google_web_search"), !is_on);
    }
}

#[test]
fn gemini_gets_a_model_and_a_way_to_log_in_and_trusts_the_workspace_only_if_told_to() {
    let vertex = json!({"model": {"name": "own"}, "security": {"auth": {"selectedType": "vertex-ai"}}});
    let cases = [
        (json!({"brokered": broker("Gemini")}), "listed", "gemini-api-key", "false"),
        (json!({"brokered": broker("Gemini"), "config": {"model": "short"}}), "short", "gemini-api-key", "false"),
        (json!({"config": vertex, "projectConfig": true}), "own", "vertex-ai", "true"),
    ];
    for (given, model, login, trust) in cases {
        let start = start("gemini", given, json!({})).unwrap();
        let config: Value = serde_json::from_str(file(&start, "settings.json")).unwrap();

        assert_eq!(config["model"]["name"], model);
        assert_eq!(config["security"]["auth"]["selectedType"], login);
        assert_eq!(config["privacy"]["usageStatisticsEnabled"], false);
        assert_eq!(variable(&start, "GEMINI_CLI_TRUST_WORKSPACE"), Some(trust));
    }
}
