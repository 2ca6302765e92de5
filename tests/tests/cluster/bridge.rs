//! The agent bridge against a scripted agent that misbehaves on request.

use futures::TryStreamExt;
use ptyard_protocol::agent::Event;
use ptyard_tests::*;
use serde_json::{Value, json};

/// A workspace whose agent is the scripted one, with these flags and this policy.
pub async fn scripted(topic: &str, flags: &[&str], permissions: Value) -> Namespace {
    let mut spec = agents::scripted(flags);
    spec["agent"]["permissions"] = permissions;
    Namespace::with_workspace(topic, spec).await
}

/// The turn, once it has ended.
pub async fn turn(ns: &Namespace, target: &str, prompt: &str) -> Value {
    ns.answer(&["prompt", target, prompt]).await
}

/// Queues a turn, and returns once history has an entry that contains `text`.
pub async fn begin(ns: &Namespace, target: &str, prompt: &str, text: &str) {
    let seq = ns.answer(&["prompt", target, prompt, "--no-wait"]).await["seq"].as_u64().unwrap();
    recorded(ns, target, seq, text).await;
}

/// Returns once history has an entry, later than `after`, that contains `text`.
pub async fn recorded(ns: &Namespace, target: &str, after: u64, text: &str) {
    let mut entries = ns.client.conversation(&target.replace('/', ".")).follow(after);
    let search = async {
        loop {
            let entry = entries.try_next().await.unwrap();
            if json!(entry).to_string().contains(text) {
                return;
            }
        }
    };
    within(text, search).await;
}

/// The size of every conversation's history on the volume.
pub async fn stored_history_bytes(ns: &Namespace) -> usize {
    ns.run("demo", "cat /.ptyard/state/conversations/*/history* | wc -c").await.trim().parse().unwrap()
}

#[tokio::test]
async fn odd_output_is_ordinary_input() {
    let ns = scripted("odd", &["--noisy"], json!({})).await;
    assert_eq!(turn(&ns, "demo", "garbage\nsplit héllo 世界").await["message"], "héllo 世界");
    assert_eq!(turn(&ns, "demo", "big 9000000").await["message"].as_str().unwrap().len(), 9_000_000);
    assert_has!(ns.ptyard(&["agent", "logs", "demo"]).await.ok(), "[stdout] ");

    let late = turn(&ns, "demo", "say early\nlate , and late").await;
    recorded(&ns, "demo", late["seq"].as_u64().unwrap(), "and late").await;
    assert_eq!(ns.ptyard(&["agent", "wait", "demo"]).await.ok(), "early, and late\n");

    let pid = turn(&ns, "demo", "pid").await["message"].take();
    assert_has!(ns.ptyard(&["prompt", "demo", "big 40000000"]).await.exits(1).stderr, "longer than 16777216 bytes");
    let failure = ns.ptyard(&["prompt", "demo", "error the provider says no"]).await.exits(1);
    assert_has!(failure.stderr, "the provider says no");
    assert_eq!(turn(&ns, "demo", "pid").await["message"], pid);

    let before = stored_history_bytes(&ns).await;
    turn(&ns, "demo", "grow 500").await;
    let growth = stored_history_bytes(&ns).await - before;
    assert!((50_000..250_000).contains(&growth), "500 snapshots of up to 50 kB take linear room");
}

#[tokio::test]
async fn prompts_queue_in_order_once_each_while_other_conversations_go_on() {
    let ns = scripted("queue", &[], json!({})).await;
    begin(&ns, "demo", "say first\ngate /workspace/go", "agent_message_chunk").await;
    for (id, text) in [("b", "say second"), ("b", "say repeated"), ("c", "say dropped"), ("d", "recall")] {
        assert_eq!(ns.answer(&["prompt", "demo", text, "--id", id, "--no-wait"]).await["status"], "queued");
    }

    ns.ptyard(&["agent", "cancel", "demo", "--id=c"]).await.ok();
    ns.ptyard(&["agent", "wait", "demo", "--timeout=100ms"]).await.exits(124);
    ns.phase("AgentSession", "demo", "Working").await;
    assert_eq!(turn(&ns, "demo/other", "say meanwhile").await["message"], "meanwhile");

    ns.run("demo", "touch go").await;
    let recalled = ns.ptyard(&["agent", "wait", "demo", "--id=d"]).await.ok();
    assert_eq!(recalled, "say first\ngate /workspace/go | say second\n");
    assert_eq!(ns.ptyard(&["prompt", "demo", "say again", "--id=b"]).await.ok(), "second\n");

    let is_done = |status: &Value| status["turns"] == 4 && status["phase"] == "Idle";
    let status = ns.until_status("AgentSession", "demo", is_done).await;
    assert_eq!(status["usage"]["totalTokens"], 15);
    assert_eq!(status["lastStopReason"], "end_turn");
    assert!(status["lastProgressAt"].is_string());
    assert!(status["acpSessionId"].is_string());
    assert_lacks!(status, "second");

    let conversation = ns.client.conversation("demo");
    let mut entries = Vec::new();
    loop {
        let page = conversation.history(entries.len() as u64, Some(4)).await.unwrap();
        entries.extend(page.entries);
        if !page.more {
            break;
        }
    }
    let numbers: Vec<u64> = entries.iter().map(|entry| entry.seq).collect();
    assert_eq!(numbers, Vec::from_iter(1..=entries.len() as u64));
    assert!(matches!(&entries.last().unwrap().event, Event::TurnEnded { turn, .. } if turn == "d"));
}

#[tokio::test]
async fn a_cancel_is_recorded_as_one_and_escalates_when_ignored() {
    let ns = scripted("cancel", &["--load"], json!({})).await;
    begin(&ns, "demo", "until-cancel", "waiting").await;
    assert_eq!(ns.answer(&["agent", "cancel", "demo"]).await["lastStopReason"], "cancelled");

    let pid = turn(&ns, "demo", "pid").await["message"].take();
    begin(&ns, "demo", "stall", "tool_call").await;
    ns.ptyard(&["agent", "cancel", "demo"]).await.ok();
    let is_cancelled = |status: &Value| status["lastStopReason"] == "cancelled" && status["turns"] == 3;
    ns.until_status("AgentSession", "demo", is_cancelled).await;
    assert_ne!(turn(&ns, "demo", "pid").await["message"], pid);

    // The wait for a permission is as long as the other conversation's deadline, and does not count towards its own.
    ns.patch("Workspace", "demo", json!({"spec": {"agent": {"turnTimeout": "4s"}}})).await;
    begin(&ns, "demo", "ask edit", "permissionRequested").await;
    assert_has!(ns.ptyard(&["prompt", "demo/slow", "until-cancel"]).await.exits(124).stderr, "turnTimeout");
    ns.ptyard(&["agent", "approve", "demo"]).await.ok();
    assert_eq!(ns.ptyard(&["agent", "wait", "demo"]).await.ok(), "answer: once\n");
}

#[tokio::test]
async fn the_process_is_managed_and_its_death_is_explained() {
    let ns = scripted("process", &["--load"], json!({})).await;
    let pid = ns.answer(&["agent", "start", "demo"]).await["pid"].take();
    assert_eq!(ns.client.agent("demo").start(false).await.unwrap_err().code(), Some(409));
    let running = json!({"phase": "Running", "pid": pid, "restarts": 0});
    ns.until_status("Workspace", "demo", |status| status["agent"] == running).await;

    begin(&ns, "demo/bystander", "stall", "tool_call").await;
    let death = ns.ptyard(&["prompt", "demo", "die 9"]).await.exits(1).stderr;
    assert_has!(death, "exited with code 9");
    assert_has!(death, "last words");
    assert_has!(ns.answer(&["agent", "wait", "demo/bystander"]).await["stderr"], "last words");
    let exited = json!({"phase": "Exited", "exitCode": 9, "restarts": 0});
    ns.until_status("Workspace", "demo", |status| status["agent"] == exited).await;

    // The agent replays the session as it loads it, and that is not recorded again.
    assert_eq!(turn(&ns, "demo", "recall").await["message"], "die 9");
    assert_lacks!(ns.answer(&["agent", "history", "demo"]).await, "user_message_chunk");

    assert_eq!(ns.answer(&["agent", "restart", "demo"]).await["restarts"], 2);
    ns.ptyard(&["agent", "stop", "demo"]).await.ok();
    ns.until_status("Workspace", "demo", |status| status["agent"]["phase"] == "Stopped").await;
    assert_has!(ns.ptyard(&["agent", "status", "demo"]).await.ok(), "2 turns");

    for (spec, cause) in [
        (agents::scripted(&["--fail-start"]), "scripted failure"),
        (json!({"agent": {"command": ["absent"]}}), "was not found"),
    ] {
        ns.patch("Workspace", "demo", json!({"spec": spec})).await;
        assert_has!(ns.ptyard(&["prompt", "demo", "say x"]).await.exits(1).stderr, cause);
    }
}

#[tokio::test]
async fn history_survives_a_kill_and_nothing_is_sent_twice_or_pretended() {
    let ns = scripted("crash", &[], json!({"edit": "Allow"})).await;
    let prompt = "write /workspace/sent once\nsay working\nstall";
    ns.create("AgentSession", "demo", json!({"workspace": "demo", "prompt": prompt})).await;
    recorded(&ns, "demo", 0, "tool_call").await;
    ns.ptyard(&["prompt", "demo", "write /workspace/sent queued", "--id=q", "--no-wait"]).await.ok();

    let tear_last_line = r#"for f in /.ptyard/state/conversations/*/history*; do printf '{"seq":99,"atM' >>$f; done"#;
    ns.run("demo", &format!("rm sent; {tear_last_line}")).await;
    let boot = ns.status("Workspace", "demo").await["bootId"].take();
    faults::kill(&ns.running_pod("ws-demo").await).await;
    ns.rebooted("demo", &boot).await;

    assert_eq!(ns.when("AgentSession", "demo", "Failed").await["status"]["lastStopReason"], "lost");
    ns.ptyard(&["agent", "wait", "demo", "--id=q"]).await.exits(125);
    assert_eq!(turn(&ns, "demo", "recall").await["message"], "");
    let history = ns.ptyard(&["agent", "history", "demo"]).await.ok();
    for text in ["working", "[lost: ", "could not resume"] {
        assert_has!(history, text);
    }
    assert_eq!(ns.run("demo", "ls").await, "");

    // The queued prompt never started, so it alone can be sent again.
    for _ in 0..2 {
        ns.ptyard(&["prompt", "demo", "append /workspace/again queued", "--id=q"]).await.ok();
    }
    assert_eq!(ns.run("demo", "cat again").await, "queued\n");

    ns.restart("AgentSession", "demo").await;
    ns.run("demo", "until [ -e sent ]; do sleep 0.1; done").await;
    ns.ptyard(&["delete", "demo/absent"]).await.exits(125);
    ns.delete("AgentSession", "demo").await;
    ns.run("demo", "while [ -n \"$(ls /.ptyard/state/conversations)\" ]; do sleep 0.1; done").await;
}

#[tokio::test]
async fn the_policy_answers_what_it_can_and_a_person_the_rest() {
    let ns = scripted("policy", &[], json!({"execute": "Deny"})).await;
    assert_eq!(ns.answer(&["prompt", "demo", "ask read"]).await["message"], "answer: once");
    assert_eq!(ns.answer(&["prompt", "demo", "ask execute"]).await["message"], "answer: no");

    begin(&ns, "demo", "ask edit", "permissionRequested").await;
    let pending = ns.phase("AgentSession", "demo", "AwaitingPermission").await["pendingPermissions"][0].take();
    assert_has!(ns.event("demo", "PermissionRequested").await, pending["id"].as_str().unwrap());

    let user = ns.user("user", json!("ptyard-use")).await;
    user.ptyard(&user.api_server_flags(), &["agent", "deny", "demo"]).await.ok();
    ns.ptyard(&["agent", "approve", "demo", pending["id"].as_str().unwrap()]).await.exits(125);
    assert_eq!(ns.ptyard(&["agent", "wait", "demo"]).await.ok(), "answer: no\n");
    let history = ns.ptyard(&["agent", "history", "demo"]).await.ok();
    assert_has!(history, "approved by policy");
    assert_has!(history, format!("denied by {}", user.name));

    // An agent that does not ask is stopped at the bridge's files.
    begin(&ns, "demo", "write /workspace/unasked text", "permissionRequested").await;
    ns.ptyard(&["agent", "deny", "demo"]).await.ok();
    assert_has!(ns.ptyard(&["agent", "wait", "demo"]).await.ok(), "was denied");

    begin(&ns, "demo", "write /workspace/approved text", "permissionRequested").await;
    ns.ptyard(&["agent", "approve", "demo"]).await.ok();
    ns.ptyard(&["agent", "wait", "demo"]).await.ok();
    assert_eq!(ns.run("demo", "ls").await, "approved\n");

    let mut terminal = ns.terminal(&["prompt", "demo", "ask edit\nask fetch"]);
    terminal.shows("[y/N]").await;
    terminal.enter("y\r", "permission to fetch").await;
    terminal.enter("\x03", "cancelled]").await;
    assert_eq!(terminal.exit_code().await, Some(130));
    recorded(&ns, "demo", 0, "answer: cancelled").await;
    assert_has!(terminal.screen(), "answer: once");
}

#[tokio::test]
async fn the_agent_gets_the_workspaces_files_and_no_others() {
    let ns = scripted("requests", &[], json!({"edit": "Allow"})).await;
    ns.run("demo", "mkdir app; seq 5 >app/f; ln -s /etc out").await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo", "workingDir": "app"})).await;

    for (prompt, said) in [
        ("cwd", "/workspace/app"),
        ("read /workspace/app/f 2 2", "2\n3\n"),
        ("write /workspace/new/file text", "written"),
        ("read /workspace/new/file", "text"),
        ("read /workspace/absent", "error -32002"),
        ("read /etc/passwd", "error -32602"),
        ("read /workspace/out/passwd", "error -32602"),
        ("write /workspace/../tmp/x y", "error -32602"),
        ("call fs/delete", "error -32601"),
        ("call _test/nobody", "error -32601"),
    ] {
        let message = turn(&ns, "demo", prompt).await["message"].take();
        assert!(message.as_str().unwrap().starts_with(said), "for {prompt}: {message}");
    }

    let announced = turn(&ns, "demo", "capabilities").await;
    let capabilities: Value = serde_json::from_str(announced["message"].as_str().unwrap()).unwrap();
    assert_eq!(capabilities, json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true}));
}
