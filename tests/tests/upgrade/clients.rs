//! A day's work with each client. Whatever it makes in the workspace is named after `name`.

use ptyard_tests::{Namespace, assert_has, program};

use crate::build::Build;

pub async fn use_cli(ns: &Namespace, build: &Build, workspace: &str, name: &str) {
    let ptyard = async |arguments: &[&str]| build.ptyard(ns, arguments).await;
    let target = format!("{workspace}/{name}");

    assert_eq!(ptyard(&["run", &target, "V=$((6 * 7)); echo $V; (exit 3)"]).await.exits(3).stdout, "42\n");
    assert_has!(ptyard(&["screen", &target]).await.ok(), "\n42\n");
    assert_has!(ptyard(&["logs", &target]).await.ok(), "\n42\n");
    ptyard(&["run", &target, "sleep 600", "--timeout=100ms"]).await.exits(124);
    assert_eq!(build.answer(ns, &["cancel", &target]).await["status"], "cancelled");

    let mut terminal = ns.terminal_with(&build.path("ptyard"), &["attach", &target]);
    terminal.shows("\n42\n").await;
    terminal.enter("echo typed$V\r", "typed42").await;
    terminal.type_in("\x1d");
    assert_eq!(terminal.exit_code().await, Some(0));

    let question = format!("{target}-question");
    ptyard(&["start", &question, "--record", "--", "sh", "-c", "echo who; read x; echo hello $x; read x"]).await.ok();
    ptyard(&["step", &question, "you", "--until", "hello you"]).await.ok();
    assert_has!(ptyard(&["logs", &question, "--cast"]).await.ok(), "hello you");

    let folder = tempfile::tempdir().unwrap();
    let local = folder.path().join("file").display().to_string();
    let remote = format!("{workspace}:{name}");
    std::fs::write(&local, "sent\n").unwrap();
    ptyard(&["cp", &local, &remote]).await.ok();
    ptyard(&["run", &target, &format!("echo changed >>{name}")]).await.ok();
    ptyard(&["cp", &remote, &local]).await.ok();
    assert_eq!(std::fs::read_to_string(&local).unwrap(), "sent\nchanged\n");

    assert_has!(ptyard(&["prompt", &target, "split héllo"]).await.ok(), "héllo");
    ptyard(&["prompt", &target, "ask edit", "--no-wait"]).await.ok();
    ns.phase("AgentSession", &target.replace('/', "."), "AwaitingPermission").await;
    ptyard(&["agent", "approve", &target]).await.ok();
    assert_has!(ptyard(&["agent", "wait", &target]).await.ok(), "answer: once");
    assert_has!(ptyard(&["agent", "history", &target]).await.ok(), "answer: once");

    assert_has!(ptyard(&["ls"]).await.ok(), name);
    ptyard(&["doctor"]).await.ok();
    ptyard(&["reset", &target]).await.ok();
    assert_eq!(ptyard(&["run", &target, "echo fresh$V"]).await.ok(), "fresh\n");
    ptyard(&["delete", &target]).await.ok();
    ptyard(&["delete", &question]).await.ok();
}

/// Runs `tests/examples/client-program.rs`, which checks its own results.
pub async fn use_client_crate(ns: &Namespace, build: &Build, workspace: &str, name: &str) {
    program(&build.path("client-program"), &[&ns.name, workspace, name], "").await.ok();
}
