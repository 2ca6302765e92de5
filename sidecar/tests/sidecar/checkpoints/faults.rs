//! Checkpoints when pods go, git is missing or fails, and the store is damaged or full. No turn fails for any of it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use ptyard_protocol::checkpoint::STORE_VARIABLE;
use ptyard_protocol::link::Order;
use ptyard_protocol::routes::Operation;
use serde_json::json;

use super::workspace::Workspace;
use crate::support::{orders, within};

const NO_CHECKPOINT: &str = "no checkpoint was taken";

/// Makes `$HOME/bin` a `PATH` with all that the scripted agent needs, and no git.
const BIN: &str = r#"mkdir "$HOME/bin"; ln -s "$(python3 -c 'import sys; print(sys.executable)')" "$HOME/bin/python3"
    ln -s /bin/sh "$HOME/bin/sh""#;

async fn use_own_path(workspace: &mut Workspace) {
    let path = workspace.pod.home().join("bin");
    workspace.set_variable("PATH", path.to_str().unwrap()).await;
}

#[tokio::test]
async fn a_lost_turn_gets_its_end_after_the_restart() {
    let mut workspace = Workspace::with_files("echo 0 >file").await;
    workspace.begin_turn("echo 1 >file").await;

    workspace.pod.crash();
    workspace.link = workspace.pod.configured_link().await;
    workspace.link.send(orders::conversation("talk")).await;

    assert!(workspace.diff("turn=1").await.text().ends_with("-0\n+1\n"));
    assert!(workspace.notices().await[0].starts_with("its end was recorded late"));
    workspace.undo(json!({})).await.text();
    assert_eq!(workspace.pod.read("file"), "0\n");
}

#[tokio::test]
async fn a_turn_that_a_wind_down_ends_has_its_diff_for_the_archive() {
    let mut workspace = Workspace::with_files("true").await;
    workspace.begin_turn("echo 1 >file").await;

    workspace.link.send(Order::WindDown).await;
    workspace.link.until("the wind-down", |reports| reports.usage.wound_down.then_some(())).await;

    assert_eq!(workspace.changed("turn=1").await, ["file"]);
    assert_eq!(workspace.undo(json!({})).await.status, 503);
}

#[tokio::test]
async fn with_no_git_turns_run_and_the_history_says_so_once() {
    let mut workspace = Workspace::with_files(BIN).await;
    use_own_path(&mut workspace).await;

    workspace.turn("echo 1 >file").await;
    workspace.turn("echo 2 >file").await;

    let notice = format!("{NO_CHECKPOINT}: the image has no git");
    assert_eq!(workspace.history_notices().await, [format!("For diff and undo of this turn: {notice}.")]);
    assert_eq!(workspace.list().await.notices, [format!("turns 1 and 2: {notice}")]);
    assert!(workspace.diff("").await.error().message.ends_with(&notice));
    assert_eq!(workspace.undo(json!({})).await.error().message, format!("turn 2 has no diff: {notice}"));
}

#[tokio::test]
async fn a_failing_git_only_delays_a_diff_and_never_passes_for_an_undo() {
    let git = r#"printf '#!/bin/sh\nfor word; do [ -e "%s/fail$word" ] && echo fatal: broken >&2 && exit 128; done
        exec %s "$@"\n' "$HOME" "$(command -v git)" >"$HOME/bin/git"; chmod +x "$HOME/bin/git""#;
    let mut workspace = Workspace::with_files(&format!("{BIN}; {git}")).await;
    use_own_path(&mut workspace).await;

    workspace.turn(r#"echo 1 >file; : >"$HOME/failwrite-tree""#).await;
    assert_eq!(
        workspace.notices().await,
        ["its end has not been recorded yet: git exited with code 128: fatal: broken"]
    );

    fs::rename(workspace.pod.home().join("failwrite-tree"), workspace.pod.home().join("fail-u")).unwrap();
    workspace.turn("echo 2 >file").await;
    assert!(workspace.diff("turn=1").await.text().ends_with("+1\n"));
    assert!(workspace.diff("turn=2").await.text().ends_with("-1\n+2\n"));

    let expected = "the undo failed: git exited with code 128: fatal: broken; turn 3 shows what it changed";
    for _ in 0..2 {
        assert_eq!(workspace.undo(json!({"id": "same"})).await.error().message, expected);
    }
    fs::remove_file(workspace.pod.home().join("fail-u")).unwrap();
    workspace.undo(json!({})).await.text();
    assert_eq!(workspace.pod.read("file"), "1\n");
}

#[tokio::test]
async fn a_damaged_store_mends_itself() {
    let workspace = Workspace::with_files("echo 0 >file").await;
    let state = workspace.pod.state_path("");
    workspace.turn("echo 1 >file").await;

    let damages = [
        "touch checkpoints.git/index.lock",
        "echo garbage >checkpoints.git/index",
        "echo '{' >checkpoints/talk/checkpoints.json",
        "rm -r checkpoints.git",
    ];
    for (damage, old) in damages.iter().zip(1..) {
        workspace.shell(&format!("cd {}; {damage}", state.display())).await;
        workspace.turn(&format!("echo {} >file", old + 1)).await;

        let number = workspace.list().await.turns.last().unwrap().number;
        let patch = workspace.diff(&format!("turn={number}")).await;
        assert!(patch.text().ends_with(&format!("-{old}\n+{}\n", old + 1)), "after {damage}");
    }

    let lost = workspace.diff("turn=1").await.error();
    assert_eq!(lost.message, "turn 1 has no diff: its checkpoints were lost, since the store was damaged");
    assert!(workspace.diff("").await.text().ends_with("-4\n+5\n"));
}

#[tokio::test]
async fn objects_that_a_power_cut_left_empty_are_written_again() {
    let mut workspace = Workspace::with_files("echo 0 >file").await;
    workspace.turn("true").await;
    let objects = workspace.pod.state_path("checkpoints.git/objects");
    workspace
        .shell(&format!("find {} -type f -exec chmod u+w {{}} + -exec truncate -s 0 {{}} +", objects.display()))
        .await;

    workspace.pod.restart();
    workspace.link = workspace.pod.configured_link().await;
    workspace.link.send(orders::conversation("talk")).await;
    workspace.turn("echo 1 >file").await;

    assert!(workspace.diff("").await.text().ends_with("-0\n+1\n"));
    assert_eq!(workspace.list().await.notices, [""; 0]);
}

#[tokio::test]
async fn the_oldest_turns_are_dropped_to_keep_the_store_within_its_limit() {
    let mut workspace = Workspace::with_files("true").await;
    workspace.set_variable(STORE_VARIABLE, "1").await;
    let size = format!("du -sk {} | cut -f1", workspace.pod.state_path("checkpoints.git/objects").display());

    for _ in 0..6 {
        workspace.turn("head -c 250K /dev/urandom >noise").await;
        assert!(workspace.shell(&size).await.trim().parse::<u32>().unwrap() <= 1024);
    }
    let list = workspace.list().await;
    assert!(list.notices[0].contains("have been dropped to save space"), "{list:?}");
    assert_eq!(workspace.diff("turn=1").await.status, 404);
    for turn in &list.turns {
        assert_eq!(workspace.changed(&format!("turn={}", turn.number)).await, ["noise"]);
    }

    // What can never fit drops nothing.
    workspace.turn("head -c 900K /dev/urandom >more").await;
    assert!(workspace.notices().await[0].contains("do not fit in a store of 1 MiB"));
    assert_eq!(workspace.changed("turn=6").await, ["noise"]);

    workspace.set_variable(STORE_VARIABLE, "0").await;
    workspace.turn("rm more").await;
    assert_eq!(workspace.notices().await, [format!("{NO_CHECKPOINT}: {STORE_VARIABLE} is 0")]);
}

#[tokio::test]
async fn a_turn_that_leaves_too_much_can_be_undone_once_that_has_gone() {
    let mut workspace = Workspace::with_files("echo 0 >source").await;
    workspace.set_variable(STORE_VARIABLE, "1").await;

    for (number, cleans_up) in [(1, "a person"), (3, "the next turn")] {
        workspace.turn("echo 1 >source; truncate -s 2M junk").await;
        assert!(workspace.undo(json!({})).await.error().message.contains("do not fit in a store of 1 MiB"));

        match cleans_up {
            "a person" => drop(workspace.shell("rm junk").await),
            _ => workspace.turn("rm junk").await,
        }
        assert_eq!(workspace.changed(&format!("turn={number}")).await, ["source"]);
        workspace.undo(json!({"turn": number})).await.text();
        assert_eq!(workspace.pod.read("source"), "0\n");
    }
}

#[tokio::test]
async fn files_that_were_only_touched_need_no_room() {
    let mut workspace = Workspace::with_files("head -c 600K /dev/urandom >noise").await;
    workspace.set_variable(STORE_VARIABLE, "1").await;

    workspace.turn("touch -d 2001-01-01 noise; chmod g+w noise; echo 1 >file").await;

    assert_eq!(workspace.changed("").await, ["file"]);
}

#[tokio::test]
async fn a_deleted_conversation_takes_its_checkpoints_along() {
    let mut workspace = Workspace::with_files("true").await;
    let client = workspace.pod.client();
    workspace.link.send(orders::conversation("other")).await;
    for text in ["sh echo secret >file", "sh rm file"] {
        client.post(Operation::ConversationPrompt, "other", json!({"text": text})).await.text();
        client.post(Operation::ConversationWait, "other", json!({})).await.text();
    }
    workspace.turn("echo 1 >kept").await;
    workspace.turn("rm kept").await;
    let id = workspace.shell("echo secret | git hash-object --stdin").await;
    let secret = workspace.pod.state_path(&format!("checkpoints.git/objects/{}/{}", &id[..2], id[2..].trim()));
    assert!(secret.exists());

    workspace.link.send(Order::Forget { uid: "other".into() }).await;
    until_gone(&secret).await;
    assert_eq!(workspace.changed("turn=1").await, ["kept"]);

    workspace.link.send(Order::Forget { uid: "talk".into() }).await;
    until_gone(&workspace.pod.state_path("checkpoints.git")).await;
}

/// No report tells of it.
async fn until_gone(path: &Path) {
    let gone = async {
        while path.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    within("the files to go", gone).await;
}
