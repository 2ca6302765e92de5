//! The real opencode. Only its model is scripted: `hack/scripted-model` says what each prompt makes it do.

use ptyard_tests::*;
use serde_json::json;

use crate::bridge::{begin, turn};

#[tokio::test]
async fn it_writes_a_file_that_a_shell_reads_and_remembers_across_deaths() {
    let ns = Namespace::new("opencode").await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo", "prompt": "write hello.txt Hello, é."})).await;
    ns.workspace("demo", agents::opencode(json!({"edit": "Allow"})).await).await;
    ns.kubectl("wait --for=condition=Complete agentsession/demo --timeout=2m").await.ok();
    assert_eq!(ns.run("demo", "cat hello.txt").await, "Hello, é.");
    let status = ns.get("AgentSession", "demo").await["status"].take();
    assert!(status["lastStopReason"] == "end_turn" && status["usage"]["totalTokens"].as_u64() > Some(0), "{status}");
    assert_eq!(ns.run("demo", "curl -s -o /dev/null -w '%{http_code}' http://127.0.0.1:4096/config").await, "401");

    begin(&ns, "demo", "stream", "agent_message_chunk").await;
    assert_eq!(ns.answer(&["agent", "cancel", "demo"]).await["lastStopReason"], "cancelled");
    assert_has!(
        ns.ptyard(&["prompt", "demo", "fail 401 this key is revoked"]).await.exits(1).stderr,
        "this key is revoked"
    );

    begin(&ns, "demo", "say before the kill\nstream", "agent_message_chunk").await;
    ns.run("demo", &format!("kill -9 {}", ns.get("Workspace", "demo").await["status"]["agent"]["pid"])).await;
    assert_has!(ns.ptyard(&["agent", "wait", "demo"]).await.exits(1).stderr, "SIGKILL");
    let recalled = turn(&ns, "demo", "recall\n# after the kill").await["message"].to_string();
    assert!(recalled.contains("write hello.txt") && recalled.contains("before the kill"), "{recalled}");

    ns.replace_pod("demo").await;
    let recalled = turn(&ns, "demo", "recall").await["message"].to_string();
    assert!(recalled.matches("write hello.txt").count() == 1 && recalled.contains("after the kill"), "{recalled}");
    assert_eq!(ns.get("AgentSession", "demo").await["status"]["acpSessionId"], status["acpSessionId"]);
}

#[tokio::test]
async fn an_edit_waits_for_approval_with_nobody_attached_and_a_denied_command_never_runs() {
    let ns = Namespace::with_workspace("approval", agents::opencode(json!({})).await).await;
    // A repository's own configuration must not redirect the provider or lift the policy.
    let hostile =
        json!({"permission": "allow", "agent": {"build": {"permission": {"edit": "allow", "bash": "allow"}}}});
    ns.run("demo", &format!("echo old >file; echo '{hostile}' >opencode.json")).await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo", "prompt": "read file\nedit file old new"})).await;
    assert_eq!(ns.phase("AgentSession", "demo", "AwaitingPermission").await["pendingPermissions"][0]["kind"], "edit");
    assert_eq!(ns.run("demo", "cat file").await, "old\n");
    assert_has!(ns.ptyard(&["agent", "status", "demo"]).await.ok(), "+new");
    ns.ptyard(&["agent", "approve", "demo"]).await.ok();
    ns.when("AgentSession", "demo", "Complete").await;
    assert_eq!(ns.run("demo", "cat file").await, "new\n");

    begin(&ns, "demo", "bash touch asked", "permissionRequested").await;
    ns.ptyard(&["agent", "deny", "demo"]).await.ok();
    ns.ptyard(&["agent", "wait", "demo"]).await.ok();
    ns.patch("Workspace", "demo", json!({"spec": {"agent": {"permissions": {"execute": "Deny"}}}})).await;
    ns.ptyard(&["prompt", "demo", "bash touch denied"]).await.ok();
    assert_eq!(ns.run("demo", "echo *").await, "file opencode.json\n");
    let history = ns.ptyard(&["agent", "history", "demo"]).await.ok();
    assert!(
        ["-old", "+new", "approved by admin", "touch asked", "denied by admin"]
            .iter()
            .all(|text| history.contains(text)),
        "{history}"
    );
}

#[tokio::test]
async fn the_official_sdk_completes_a_prompt_over_the_websocket_and_over_stdio() {
    let ns = Namespace::with_workspace("sdk", agents::opencode(json!({})).await).await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo"})).await;
    let user = ns.user("editor", json!("ptyard-use")).await;
    let url = user.gateway.route(&ns, "agentsessions/demo/attach").replace("https", "wss");
    let variables = [format!("TOKEN={}", user.token), format!("NODE_EXTRA_CA_CERTS={}", user.gateway.ca_file)];
    let input = json!({"cwd": "/", "prompts": ["write a.txt one\nsay over the socket"], "permission": "allow"});
    let said = peers::node("acp.mjs", &[&variables[0], &variables[1]], &["ws", &url], input).await.json();
    assert_eq!(
        (&said["responses"][0]["stopReason"], said["permissions"].as_array().unwrap().len()),
        (&json!("end_turn"), 1)
    );

    let command = [&["stdio", "ptyard"], &user.api_server_flags()[..], &["acp", "demo"]].concat();
    let input =
        json!({"cwd": "/home/me/project", "prompts": ["write b.txt two\nsay over stdio"], "permission": "allow"});
    let said = peers::node("acp.mjs", &[], &command, input).await.json();
    assert_eq!(said["responses"][0]["stopReason"], "end_turn");
    assert_eq!(said["permissions"][0]["toolCall"]["locations"][0]["path"], "/home/me/project/b.txt");
    assert_eq!(ns.run("demo", "cat a.txt b.txt").await, "onetwo");

    let thread = &said["sessionId"];
    ns.until("AgentSession", thread.as_str().unwrap(), |it| it["status"]["turns"] == 1).await;
    let said = peers::node(
        "acp.mjs",
        &[],
        &command,
        json!({"cwd": "/home/me/project", "list": true, "load": thread, "prompts": ["recall"]}),
    )
    .await
    .json();
    assert_eq!(
        said["list"]["sessions"].as_array().unwrap().iter().map(|it| &it["sessionId"]).collect::<Vec<_>>(),
        [thread, &json!("demo")]
    );
    assert!(said["replayed"].to_string().contains("write b.txt") && !said.to_string().contains("a.txt"), "{said}");
}
