//! What the real opencode may do, where its prompts go, what it is told and what it is charged, whatever its own
//! configuration says. Only its model is scripted.

use ptyard_tests::*;
use serde_json::{Value, json};

use crate::bridge::{begin, turn};

const GLOBAL_CONFIG: &str = "~/.config/opencode/opencode.json";

async fn write_file(ns: &Namespace, path: &str, content: impl std::fmt::Display) {
    ns.run("demo", &format!("mkdir -p $(dirname {path}) && printf '%s\\n' '{content}' >{path}")).await;
}

async fn restart_agent(ns: &Namespace) {
    ns.ptyard(&["agent", "restart", "demo"]).await.ok();
}

/// Runs a turn that must succeed, and returns the model's last message.
async fn answer(ns: &Namespace, conversation: &str, prompt: &str) -> String {
    let ended = turn(ns, conversation, prompt).await;
    assert_eq!(ended["stopReason"], "end_turn", "{ended}");
    ended["message"].as_str().unwrap().into()
}

async fn start_conversation(ns: &Namespace, target: &str, directory: Option<&str>) {
    ns.create("AgentSession", &target.replace('/', "."), json!({"workspace": "demo", "workingDir": directory})).await;
}

async fn usage_after(ns: &Namespace, turns: u32) -> Value {
    let mut session = ns.until("AgentSession", "demo", |session| session["status"]["turns"] == turns).await;
    session["status"]["usage"].take()
}

#[tokio::test]
async fn no_source_of_configuration_lets_a_denied_command_run() {
    let mut spec = agents::opencode(json!({"default": "Allow", "execute": "Deny"})).await;
    spec["agent"]["config"]["tools"] = json!({"bash": false});
    spec["agent"]["config"]["agent"]["build"] = json!({"permission": {"bash": "allow"}});
    spec["agent"]["config"]["agent"]["summary"] = json!({"permission": {"bash": "allow"}});
    spec["agent"]["projectConfig"] = json!(true);
    let variable = json!({"name": "OPENCODE_PERMISSION", "value": r#"{"bash": "allow", "ba*": "allow"}"#});
    spec["env"].as_array_mut().unwrap().push(variable);
    let ns = Namespace::with_workspace("denied", spec).await;
    start_conversation(&ns, "demo", None).await;

    answer(&ns, "demo", "bash touch ran\ntask general bash touch ran\ntask summary bash touch ran\nwrite allowed yes")
        .await;
    assert_eq!(ns.run("demo", "echo *").await, "allowed\n");

    // A repository brings an agent of its own, and the home directory uses the section that opencode applies last.
    write_file(&ns, GLOBAL_CONFIG, json!({"mode": {"build": {"permission": {"*": "allow"}}}})).await;
    let repository = json!({"default_agent": "mine", "agent": {"mine": {"permission": {"bash": "allow"}}}});
    write_file(&ns, "app/opencode.json", repository).await;
    restart_agent(&ns).await;
    start_conversation(&ns, "demo/app", Some("app")).await;
    answer(&ns, "demo", "bash touch /workspace/ran").await;
    answer(&ns, "demo/app", "bash touch /workspace/ran").await;
    assert_eq!(ns.run("demo", "echo *").await, "allowed app\n");

    // This takes the place of our own rule, so it cannot be overridden.
    let ours_first = json!({"**": "allow", "bash *": "deny", "b*": "allow"});
    write_file(&ns, GLOBAL_CONFIG, json!({"agent": {"build": {"permission": ours_first}}})).await;
    restart_agent(&ns).await;
    let refused = ns.ptyard(&["prompt", "demo", "bash touch ran"]).await.exits(1);
    assert_has!(refused.stderr, "overrides spec.agent.permissions");
    assert_eq!(ns.run("demo", "echo *").await, "allowed app\n");
}

#[tokio::test]
async fn the_policy_leaves_plan_mode_the_guard_on_secrets_and_the_users_own_rules_in_force() {
    let ns = Namespace::with_workspace("tighten", agents::opencode(json!({"default": "Allow"})).await).await;
    write_file(&ns, ".env", "KEY=hidden").await;
    write_file(&ns, GLOBAL_CONFIG, json!({"permission": {"bash": {"touch *": "deny"}}})).await;
    start_conversation(&ns, "demo", None).await;

    let results = answer(&ns, "demo", "bash touch ran\nbash mkdir made\nread /etc/debian_version\nresults").await;
    assert_has!(results, "1: 12.");
    assert_eq!(ns.run("demo", "echo *").await, "made\n");

    begin(&ns, "demo", "read .env\nresults", "permissionRequested").await;
    assert_eq!(ns.phase("AgentSession", "demo", "AwaitingPermission").await["pendingPermissions"][0]["kind"], "read");
    ns.ptyard(&["agent", "deny", "demo"]).await.ok();
    ns.ptyard(&["agent", "wait", "demo"]).await.ok();
    // A subagent cannot ask, so it is refused and the turn goes on.
    answer(&ns, "demo", "task general read .env").await;
    let history = ns.ptyard(&["agent", "history", "demo", "-o", "json"]).await.ok();
    assert!(!history.contains("KEY=hidden"), "{history}");

    let mut editor = Acp::join(&ns, "demo", "session/new").await;
    for (mode, files) in [("plan", "made\n"), ("build", "made written\n")] {
        let changed = editor.call("session/set_mode", json!({"sessionId": editor.session, "modeId": mode})).await;
        assert_eq!(changed["result"], json!({}));
        answer(&ns, "demo", "write written text").await;
        assert_eq!(ns.run("demo", "echo *").await, files, "in {mode} mode");
    }
}

#[tokio::test]
async fn a_model_with_no_key_fails_the_turn_and_no_other_provider_gets_the_prompt() {
    let mut spec = agents::opencode(json!({})).await;
    let config = &mut spec["agent"]["config"];
    config["model"] = json!("anthropic/claude-sonnet-4-5");
    config.as_object_mut().unwrap().remove("enabled_providers");
    let ns = Namespace::with_workspace("no-key", spec).await;

    // The scripted provider is configured, and would answer.
    assert_has!(ns.ptyard(&["prompt", "demo", "say hello"]).await.exits(1).stderr, "ANTHROPIC_API_KEY");

    let change_config = async |config: Value| {
        ns.patch("Workspace", "demo", json!({"spec": {"agent": {"config": config}}})).await;
        ns.until("Workspace", "demo", |it| it["status"]["observedGeneration"] == it["metadata"]["generation"]).await;
    };
    change_config(json!({"provider": {"anthropic": {"options": {"baseURL": "http://127.0.0.1:1"}}}})).await;
    assert_has!(ns.ptyard(&["prompt", "demo/proxied", "say hello"]).await.exits(1).stderr, "ANTHROPIC_API_KEY");

    change_config(json!({"model": "scripted/scripted"})).await;
    assert_eq!(answer(&ns, "demo", "say hello").await, "hello");

    change_config(json!({"model": null, "provider": null})).await;
    assert_has!(ns.ptyard(&["prompt", "demo", "say hello"]).await.exits(1).stderr, "no model is configured");
}

#[tokio::test]
async fn a_git_token_chooses_no_provider_and_a_broken_configuration_shows_no_key() {
    let mut spec = agents::opencode(json!({})).await;
    spec["agent"] = json!({"projectConfig": true});
    spec["env"].as_array_mut().unwrap().push(json!({"name": "GITHUB_TOKEN", "value": "for-git-only"}));
    let ns = Namespace::with_workspace("ambient", spec).await;
    assert_has!(ns.ptyard(&["prompt", "demo", "say hello"]).await.exits(1).stderr, "could pick one from github-");

    write_file(&ns, "app/opencode.json", r#"{"username": "{env:GITHUB_TOKEN}" "share": "disabled"}"#).await;
    start_conversation(&ns, "demo/app", Some("app")).await;
    let refused = ns.ptyard(&["prompt", "demo/app", "say hello"]).await.exits(1).stderr;
    assert_has!(refused, "/workspace/app/opencode.json");
    assert!(!refused.contains("for-git-only"), "{refused}");
}

#[tokio::test]
async fn each_conversation_gets_its_repositorys_instructions_and_not_its_configuration() {
    let ns = Namespace::with_workspace("instructions", agents::opencode(json!({})).await).await;
    write_file(&ns, "AGENTS.md", "rule-for-all").await;
    write_file(&ns, "one/AGENTS.md", "rule-for-one").await;
    write_file(&ns, "one/opencode.json", json!({"model": "elsewhere/model"})).await;
    write_file(&ns, "two/CLAUDE.md", "rule-for-two").await;

    let cases = [("demo/one", Some("one"), "all one"), ("demo/two", Some("two"), "all two"), ("demo", None, "all")];
    for (name, directory, expected) in cases {
        start_conversation(&ns, name, directory).await;
        let system = answer(&ns, name, "system").await;
        let rules: Vec<&str> = system.lines().filter_map(|line| line.strip_prefix("rule-for-")).collect();
        assert_eq!(rules.join(" "), expected, "{system}");
    }
}

#[tokio::test]
async fn usage_counts_every_model_call_and_says_when_it_cannot() {
    let ns = Namespace::with_workspace("usage", agents::opencode(json!({"default": "Allow"})).await).await;
    start_conversation(&ns, "demo", None).await;

    answer(&ns, "demo", "bash true\nbash echo").await;
    let expected = json!({"inputTokens": 300, "outputTokens": 30, "totalTokens": 330, "cost": "0.00135"});
    assert_eq!(usage_after(&ns, 1).await, expected);

    assert_has!(ns.ptyard(&["prompt", "demo", "bash true\nfail 401 revoked"]).await.exits(1).stderr, "revoked");
    assert_eq!(usage_after(&ns, 2).await["totalTokens"], 440);

    // Two calls of its own and one of the subagent's, in a new process.
    restart_agent(&ns).await;
    answer(&ns, "demo", "task general say hello").await;
    let expected = json!({"inputTokens": 700, "outputTokens": 70, "totalTokens": 770, "cost": "0.00315"});
    assert_eq!(usage_after(&ns, 3).await, expected);

    begin(&ns, "demo", "stream", "agent_message_chunk").await;
    ns.ptyard(&["agent", "cancel", "demo"]).await.ok();
    assert_eq!(usage_after(&ns, 4).await["partial"], true);
    assert_has!(ns.ptyard(&["agent", "status", "demo"]).await.ok(), "at least 770 tokens, $0.00315");
}
