//! `ptyard acp` when its connection breaks.

use std::process::Stdio;

use ptyard_tests::faults::{Cut, cut_link, mend_link};
use ptyard_tests::*;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::bridge::scripted;

/// Speaks to `ptyard acp demo/fix` as an editor does.
struct Editor {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// The text of the updates so far.
    text: Vec<String>,
}

impl Editor {
    async fn open(ns: &Namespace) -> Self {
        let mut command = Command::new("ptyard");
        command.args(["-n", &ns.name, "acp", "demo/fix"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();

        let mut editor = Self { child, lines, text: Vec::new() };
        editor.send(json!({"id": 1, "method": "session/new", "params": {"cwd": "/", "mcpServers": []}})).await;
        editor.next(|message| message["id"] == 1).await;
        editor
    }

    async fn send(&mut self, message: Value) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn prompt(&mut self, id: u32, text: &str) {
        let params = json!({"sessionId": "demo.fix", "prompt": [{"type": "text", "text": text}]});
        self.send(json!({"id": id, "method": "session/prompt", "params": params})).await;
    }

    async fn next(&mut self, check: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = within("an ACP message", self.lines.next_line()).await.unwrap().unwrap();
            assert!(!line.contains("ptyard.dev"), "{line}");
            let message: Value = serde_json::from_str(&line).unwrap();
            self.text.extend(message["params"]["update"]["content"]["text"].as_str().map(String::from));
            if check(&message) {
                return message;
            }
        }
    }

    async fn hears(&mut self, text: &str) {
        self.next(|message| message["params"]["update"]["content"]["text"] == text).await;
    }
}

#[tokio::test]
async fn a_turn_is_answered_across_broken_connections_and_runs_once() {
    let ns = scripted("editor", &[], json!({})).await;
    let pod = ns.running_pod("ws-demo").await;
    let is_permission = |message: &Value| message["method"] == "session/request_permission";
    let choice = |asked: &Value, option| json!({"id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}});
    let mut editor = Editor::open(&ns).await;

    editor.prompt(2, "say before\ngate /workspace/go\nsay meanwhile\nask edit").await;
    editor.hears("before").await;
    cut_link(&pod, Cut::Reset).await;
    std::fs::write(faults::path_in(&pod, "/workspace/go"), "").unwrap();
    mend_link(&pod).await;
    let withdrawn = editor.next(is_permission).await;

    cut_link(&pod, Cut::Reset).await;
    mend_link(&pod).await;
    assert_eq!(
        editor.next(|message| message["method"] == "$/cancel_request").await["params"]["requestId"],
        withdrawn["id"]
    );
    let asked = editor.next(is_permission).await;
    editor.send(choice(&withdrawn, "no")).await;
    editor.send(choice(&asked, "once")).await;

    assert_eq!(editor.next(|message| message["id"] == 2).await["result"]["stopReason"], "end_turn");
    assert_eq!(editor.text, ["before", "meanwhile", "answer: once"]);
    assert_eq!(ns.client.conversation("demo.fix").status().await.unwrap().turns, 1);

    // Another sidecar is never sent the prompt again.
    editor.prompt(3, "until-cancel").await;
    editor.hears("waiting").await;
    faults::kill(&pod).await;
    assert_has!(editor.next(|message| message["id"] == 3).await["error"]["message"].as_str().unwrap(), "lost");
}
