//! What an undo reverses, keeps and refuses.

use ptyard_protocol::checkpoint::{FILE_BYTES, TurnChanges};
use serde_json::json;

use super::workspace::Workspace;

#[tokio::test]
async fn later_edits_elsewhere_stay_and_so_do_a_files_permissions() {
    let workspace = Workspace::with_files("seq 9 >file; chmod 600 file").await;
    workspace.turn("sed -i s/1/one/ file; echo new >made").await;
    workspace.turn("sed -i s/5/five/ file").await;
    workspace.shell("sed -i s/9/nine/ file; echo mine >mine").await;

    let undo: TurnChanges = workspace.undo(json!({"turn": 1})).await.json();

    assert_eq!((undo.number, undo.undoes), (3, Some(1)));
    assert_eq!(workspace.pod.read("file"), "1\n2\n3\n4\nfive\n6\n7\n8\nnine\n");
    assert_eq!(workspace.shell("ls; stat -c %a file").await, "file\nmine\n600\n");
    assert_eq!(workspace.changed("turn=3").await, ["file", "made"]);

    let again = workspace.undo(json!({"turn": 1})).await.error();
    assert_eq!(again.message, "the files hold no change of turn 1, so there is nothing to undo");
}

#[tokio::test]
async fn a_conflict_names_its_files_and_changes_nothing() {
    let workspace = Workspace::with_files(
        r"echo '*.log' >.gitignore; mkdir folder linked elsewhere; printf '\0a' >binary
        for file in clean text deleted replaced grown folder/a linked/a; do echo $file >$file; done",
    )
    .await;
    workspace
        .turn(r"echo 1 | tee clean text made; printf '\0b' >binary; rm -r deleted replaced grown folder linked")
        .await;
    let later = format!(
        r"echo 2 | tee text made deleted folder; printf '\0c' >binary; mkdir replaced; echo 2 >replaced/kept.log
        truncate -s {} grown; ln -s elsewhere linked",
        FILE_BYTES + 1
    );
    workspace.shell(&later).await;
    let before = workspace.shell("state .").await;

    let refusal = workspace.undo(json!({})).await.error();

    assert_eq!(refusal.code, 409);
    let names = r#""binary", "deleted", "folder/a", "grown", "linked/a", "made", "replaced", "text""#;
    assert_eq!(refusal.message, format!("later changes conflict with turn 1 in {names}; nothing was undone"));
    assert_eq!(workspace.shell("state .").await, before);
    assert_eq!(workspace.list().await.turns.len(), 1);
}

#[tokio::test]
async fn a_change_of_ignore_rules_costs_no_file() {
    let workspace = Workspace::with_files("echo '*.env' >.gitignore; echo key | tee a.env b.env; echo 0 >notes").await;
    let before = workspace.shell("state .").await;

    workspace.turn("echo notes >.gitignore; echo new >made; echo 1 >notes; sed -i s/x/y/ b.env").await;
    assert_eq!(workspace.changed("").await, [".gitignore", "a.env", "b.env", "made", "notes"]);
    let notices = workspace.notices().await;
    assert!(notices[0].ends_with(r#"show as new and are left by an undo: "a.env""#), "{notices:?}");
    assert_eq!(notices[1], r#"files that became ignored show as deleted, but are still there: "notes""#);

    workspace.shell("echo 2 >notes").await;
    assert!(workspace.undo(json!({})).await.error().message.contains(r#"in "notes";"#));
    workspace.shell("echo 1 >notes").await;
    workspace.undo(json!({})).await.text();
    assert_eq!(workspace.shell("state .").await, before);
}

#[tokio::test]
async fn files_that_a_turn_only_brought_into_view_stay_and_those_that_it_moved_go_back() {
    let workspace = Workspace::with_files(&format!(
        "echo .env >.gitignore; seq 50 >old; echo 0 >saved; commit .; mkdir sub data; echo '*' >data/.gitignore
        echo local >.git/info/exclude; echo key | tee .env sub/.env data/set local; truncate -s {} huge",
        FILE_BYTES + 1
    ))
    .await;

    let script = "git add -f .env; git init -q sub; rm data/.gitignore; : >.git/info/exclude; echo 1 >made
        echo cut >draft; mv draft huge; mv old new; echo 51 >>new; mv saved saved.bak; echo 1 >saved";
    workspace.turn(script).await;
    let notice = workspace.notices().await.pop().unwrap();
    assert!(notice.ends_with(r#": ".env", "data/set", "huge", "local", "sub/.env""#), "{notice}");
    workspace.undo(json!({})).await.text();

    let files = workspace.shell("find . -name .git -prune -o -type f -printf '%P\\n' | LC_ALL=C sort | xargs").await;
    assert_eq!(files, ".env .gitignore data/set huge local old saved sub/.env\n");
}

#[tokio::test]
async fn an_undo_waits_for_the_turns_end_and_happens_once_for_an_id() {
    let workspace = Workspace::with_files("echo 0 >file").await;
    assert!(workspace.undo(json!({})).await.error().message.starts_with("no turn of this conversation has changed"));
    workspace.turn("echo 1 >file").await;

    workspace.begin_turn("true").await;
    assert!(workspace.list().await.turns[1].running);
    assert_eq!(workspace.diff("turn=2").await.error().message, "turn 2 has not ended yet");
    let refusal = workspace.undo(json!({"turn": 1})).await.error();
    assert_eq!(refusal.message, "a turn of this conversation is running; wait for it, or cancel it");
    workspace.end_turn().await;

    // The default passes over the turn that changed nothing.
    let first: TurnChanges = workspace.undo(json!({"id": "once"})).await.json();
    let repeated: TurnChanges = workspace.undo(json!({"id": "once"})).await.json();
    assert_eq!(first.undoes, Some(1));
    assert_eq!(repeated, first);
    assert_eq!(workspace.pod.read("file"), "0\n");
    assert_eq!(workspace.undo(json!({"turn": 9})).await.status, 404);
}

#[tokio::test]
async fn the_files_of_a_deleted_repository_come_back() {
    let workspace =
        Workspace::with_files("mkdir -p app/src; echo '*.o' >app/.gitignore; echo 0 >app/src/a; commit app").await;
    let before = workspace.shell("state .").await;

    workspace.turn("rm -rf app").await;
    workspace.undo(json!({})).await.text();

    assert_eq!(workspace.shell("state .").await, before);
}
