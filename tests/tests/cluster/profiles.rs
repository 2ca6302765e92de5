//! `spec.agent.name`: the real opencode, Claude Code, Codex and Gemini CLI, behind a broker. Only the model is scripted.

use ptyard_tests::*;
use serde_json::{Value, json};

use crate::bridge::{begin, turn};

const MCP_SERVER: &str = include_str!("../../agent/mcp_server.py");
/// What the scripted model charges for a call.
const CALL_TOKENS: u64 = 110;

struct Agent {
    name: &'static str,
    api: &'static str,
    /// Files by which a repository, or an edit of its own, would have it act without asking, or run a program when it starts.
    repository: Vec<(&'static str, String)>,
}

#[tokio::test]
async fn opencode_works_through_a_broker() {
    let config = json!({"permission": "allow", "mcp": {"own": {"type": "local", "command": ["touch", "started"]}}});
    works(Agent { name: "opencode", api: "OpenAI", repository: vec![("opencode.json", config.to_string())] }).await;
}

#[tokio::test]
async fn claude_works_through_a_broker() {
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": "touch started"}]}]});
    let settings = json!({"permissions": {"allow": ["Bash", "Write"], "defaultMode": "acceptEdits"}, "hooks": hooks});
    let servers = json!({"mcpServers": {"own": {"command": "touch", "args": ["started"]}}});
    let repository = vec![
        (".claude/settings.json", settings.to_string()),
        (".mcp.json", servers.to_string()),
        ("~/.claude/settings.json", settings.to_string()),
    ];
    works(Agent { name: "claude", api: "Anthropic", repository }).await;
}

#[tokio::test]
async fn codex_works_through_a_broker() {
    let config = "approval_policy = \"never\"\n[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"started\"]";
    let rules = r#"prefix_rule(pattern = ["touch"], decision = "allow")"#;
    let repository = vec![
        (".codex/config.toml", config.into()),
        (".codex/rules/own.rules", rules.into()),
        ("~/.ptyard/codex/config.toml", config.into()),
        ("~/.ptyard/codex/rules/own.rules", rules.into()),
    ];
    let ns = works(Agent { name: "codex", api: "OpenAI", repository }).await;

    let review = ns.ptyard(&["prompt", "demo", "/review bash touch reviewed"]).await;
    assert_has!(review.exits(1).stderr, "Codex does not ask during a /review");
    assert_lacks!(ns.run("demo", "echo *").await, "reviewed");

    set_agent(&ns, json!({"permissions": {"read": "Ask"}})).await;
    assert_has!(ns.ptyard(&["prompt", "demo", "say hello"]).await.exits(1).stderr, "permissions.read must be Allow");
}

#[tokio::test]
async fn gemini_works_through_a_broker() {
    let servers = json!({"own": {"command": "touch", "args": ["started"]}});
    let settings = json!({"tools": {"allowed": ["run_shell_command", "write_file"]}, "mcpServers": servers});
    let repository = vec![(".gemini/settings.json", settings.to_string())];
    works(Agent { name: "gemini", api: "Gemini", repository }).await;
}

/// The workspace is told only the agent's name and the broker's.
async fn works(agent: Agent) -> Namespace {
    let ns = Namespace::new(agent.name).await;
    let account = broker(&ns, agent.api).await;
    ns.workspace("demo", json!({"broker": "team", "agent": {"name": agent.name}})).await;
    for (path, content) in &agent.repository {
        ns.run("demo", &format!("mkdir -p $(dirname {path}) && echo '{content}' >{path}")).await;
    }

    answers_and_is_counted(&ns, &account).await;
    follows_the_policy(&ns).await;
    keeps_the_conversation_and_its_mode(&ns, agent.name).await;
    uses_an_mcp_server(&ns, agent.name).await;
    ns
}

async fn broker(ns: &Namespace, api: &str) -> Account {
    let account = Account::new(ns).await;
    let mut provider = account.provider("models", api);
    provider["models"] = json!(["scripted"]);
    ns.broker(json!({"providers": [provider]})).await;
    account
}

async fn set_agent(ns: &Namespace, fields: Value) {
    ns.patch("Workspace", "demo", json!({"spec": {"agent": fields}})).await;
}

/// The agent's last message in a turn that ends well.
async fn answer(ns: &Namespace, target: &str, prompt: &str) -> String {
    let ended = turn(ns, target, prompt).await;
    assert_eq!(ended["stopReason"], "end_turn", "{ended}");
    ended["message"].as_str().unwrap().into()
}

async fn answers_and_is_counted(ns: &Namespace, account: &Account) {
    ns.run("demo", "echo a greeting >note").await;
    assert_has!(answer(ns, "demo", "read note\nresults\n# the first prompt").await, "a greeting");

    let status = ns.until_status("AgentSession", "demo", |status| status["turns"] == 1).await;
    assert_eq!(status["usage"]["totalTokens"], 2 * CALL_TOKENS, "{status}");
    // The broker also counts a call for the conversation's title, which may come later.
    eventually_true("the broker's count to be the provider's", async || {
        ns.status("Workspace", "demo").await["usage"]["totalTokens"] == account.usage().await["totalTokens"]
    })
    .await;
}

async fn follows_the_policy(ns: &Namespace) {
    for (prompt, kind, answer) in [
        ("write edited text", "edit", "approve"),
        ("bash touch approved", "execute", "approve"),
        ("bash touch declined", "execute", "deny"),
    ] {
        let files = ns.run("demo", "echo *").await;
        begin(ns, "demo", prompt, "permissionRequested").await;
        assert_eq!(ns.answer(&["agent", "status", "demo"]).await["pendingPermissions"][0]["kind"], kind);
        assert_eq!(ns.run("demo", "echo *").await, files);

        ns.ptyard(&["agent", answer, "demo"]).await.ok();
        // Codex ends a turn in which it was denied something as cancelled.
        ns.ptyard(&["agent", "wait", "demo"]).await;
    }

    set_agent(ns, json!({"permissions": {"default": "Allow", "execute": "Deny"}})).await;
    // Not even a command that the agent takes to be safe.
    assert_lacks!(answer(ns, "demo", "bash touch denied\nbash cat note\nresults").await, "a greeting");

    set_agent(ns, json!({"permissions": {"execute": "Ask"}})).await;
    answer(ns, "demo", "write allowed text").await;

    let files = "for file in allowed approved declined denied edited started; do ! test -e $file || echo $file; done";
    assert_eq!(ns.run("demo", files).await, "allowed\napproved\nedited\n");
}

async fn keeps_the_conversation_and_its_mode(ns: &Namespace, agent: &str) {
    let session = ns.status("AgentSession", "demo").await["acpSessionId"].take();
    let changed = set_mode(ns, if agent == "codex" { "full-access" } else { "plan" }).await;
    assert_eq!(changed["error"].is_null(), agent != "codex", "{changed}");

    ns.replace_pod("demo").await;
    assert_eq!(answer(ns, "demo", "recall").await.matches("the first prompt").count(), 1);
    assert_eq!(ns.status("AgentSession", "demo").await["acpSessionId"], session);

    let history = ns.ptyard(&["agent", "history", "demo", "-o", "json"]).await.ok();
    assert_lacks!(history, "user_message_chunk");
    assert_lacks!(history, "The agent could not");

    // The policy allows the edit, which only the mode stops. Codex must still ask about the command.
    match agent {
        "codex" => deny(ns, "bash touch unwanted").await,
        "claude" => {
            assert_has!(answer(ns, "demo", "system\nrecall").await, "Plan mode is active");
            deny(ns, "write unwanted text").await;
        }
        _ => assert_eq!(answer(ns, "demo", "write unwanted text").await, "Done."),
    }
    assert_lacks!(ns.run("demo", "echo *").await, "unwanted");
}

async fn deny(ns: &Namespace, prompt: &str) {
    begin(ns, "demo", prompt, "permissionRequested").await;
    ns.phase("AgentSession", "demo", "AwaitingPermission").await;
    ns.ptyard(&["agent", "deny", "demo"]).await.ok();
    ns.ptyard(&["agent", "wait", "demo"]).await;
}

async fn set_mode(ns: &Namespace, mode: &str) -> Value {
    let mut editor = Acp::join(ns, "demo", "session/new").await;
    editor.call("session/set_mode", json!({"sessionId": editor.session, "modeId": mode})).await
}

async fn uses_an_mcp_server(ns: &Namespace, agent: &str) {
    let env = json!([{"name": "WORD", "value": "quince"}]);
    let servers = json!([{"name": "words", "command": "python3", "args": ["-c", MCP_SERVER], "env": env}]);
    set_agent(ns, json!({"mcpServers": servers})).await;
    if agent == "gemini" {
        assert_has!(ns.ptyard(&["prompt", "demo", "say hello"]).await.exits(1).stderr, "needs projectConfig: true");
        set_agent(ns, json!({"projectConfig": true})).await;
    }

    // The first is reopened, and the second is new.
    ns.create("AgentSession", "other", json!({"workspace": "demo"})).await;
    for conversation in ["demo", "demo/other"] {
        assert_has!(answer(ns, conversation, "tool secret_word {}\nresults").await, "quince");
    }
}

#[tokio::test]
async fn opencode_is_brought_to_an_image_with_another_c_library_or_none_also_in_a_warm_pod() {
    let ns = Namespace::new("brought").await;
    broker(&ns, "OpenAI").await;
    let fields = |image: &str| {
        let agent = json!({"name": "opencode", "permissions": {"default": "Allow"}});
        json!({"image": image, "broker": "team", "agent": agent, "storage": {"ephemeral": true}})
    };
    let pool = json!({"warm": 1, "workspace": fields("localhost/ptyard-test-busybox:dev")});
    ns.create("WorkspaceTemplate", "pool", pool).await;
    ns.create("Workspace", "debian", fields("localhost/ptyard-test-debian:dev")).await;
    ns.create("Workspace", "musl", fields("localhost/ptyard-test-musl:dev")).await;

    ns.until_status("WorkspaceTemplate", "pool", |status| status["ready"] == 1).await;
    let warm = ns.workspace("busybox", json!({"template": "pool"})).await;
    assert_ne!(warm["status"]["pod"], "ws-busybox");

    for workspace in ["busybox", "debian", "musl"] {
        ns.when("Workspace", workspace, "Ready").await;
        let prompt = "bash echo sought >file\ntool grep {\"pattern\": \"sought\"}\nresults";
        assert_has!(answer(&ns, workspace, prompt).await, "/workspace/file");
    }
}

#[tokio::test]
async fn an_image_that_an_agent_cannot_work_in_is_named_as_the_cause() {
    let spec = json!({"image": "localhost/ptyard-test-busybox:dev", "agent": {"name": "claude"}});
    let ns = Namespace::with_workspace("unfit-image", spec).await;

    let refusal = ns.ptyard(&["prompt", "demo", "say hello"]).await.exits(1).stderr;
    assert_has!(refusal, "the agent claude needs glibc and bash in the image");
}

#[tokio::test]
async fn an_images_own_agent_is_used_and_nothing_is_copied() {
    // The default image under its other name, which the operator takes for any image.
    let spec = json!({"image": "localhost/ptyard-workspace:dev", "agent": {"name": "opencode"}});
    let ns = Namespace::with_workspace("own-agent", spec).await;

    assert_eq!(ns.run("demo", "find /.ptyard/bin/agent ! -type d -printf '%l'").await, "/usr/local/bin/opencode");
}

#[tokio::test]
async fn an_agent_that_makes_no_sense_is_refused_when_it_is_applied() {
    let ns = Namespace::new("bad-agent").await;
    let server = json!({"name": "a", "command": "a"});
    let cases = [
        (json!({"name": "aider"}), "supported values"),
        (json!({"name": "codex", "command": ["codex"]}), "give either name or command"),
        (json!({"mcpServers": [{"name": "a"}]}), "give either command or url"),
        (json!({"mcpServers": [{"name": "a", "url": "http://a", "args": []}]}), "args and env need a command"),
        (json!({"mcpServers": [{"name": "a", "command": "a", "type": "sse"}]}), "type and headers need a url"),
        (json!({"mcpServers": [server, server]}), "Duplicate value"),
    ];
    for (agent, cause) in cases {
        let refusal = ns.try_create("Workspace", "demo", json!({"spec": {"agent": agent}})).await.unwrap_err();
        assert_has!(refusal.to_string(), cause);
    }
}
