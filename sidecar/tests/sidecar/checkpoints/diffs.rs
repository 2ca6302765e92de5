//! What a checkpoint holds, and what a diff says of it.

use std::fs;

use http::Request;
use ptyard_protocol::checkpoint::{FILE_BYTES, PATCH_TYPE};
use ptyard_protocol::routes::Operation;
use ptyard_protocol::task::Changes;
use ptyard_protocol::warning;
use serde_json::json;

use super::workspace::Workspace;
use crate::files::file;
use crate::support::orders;

const EVERY_KIND: &str = r"
    mkdir -p app/src app/folder; seq 100 >app/src/old; echo old >app/edited; echo gone >app/deleted
    printf '\0\1\2' >app/binary; echo run >app/script; ln -s edited app/link; echo file >app/becomes-folder
    echo inner >app/folder/inner; mkdir app/becomes-link; echo x >app/becomes-link/moved; commit app
    echo note >outside; printf 'a\r\nb\r\n' >crlf";

const EVERY_CHANGE: &str = r#"echo new >app/edited; rm app/deleted; mv app/src/old app/renamed; chmod +x app/script
    printf '\0\377\3' >app/binary; ln -sf script app/link; echo more >>outside; printf 'c\r\n' >>crlf
    rm app/becomes-folder; mkdir app/becomes-folder; echo a >app/becomes-folder/a; rm -r app/folder; echo b >app/folder
    rm -r app/becomes-link; echo y >app/src/moved; ln -s src app/becomes-link; : >empty; printf 'caf\351' >latin1
    for name in 'a b' '"q"' -n '*' ':(top)x' 'é' 'b\s' git~1 "$(printf 'l\nb\tc\377')"; do echo odd >"./$name"; done"#;

#[tokio::test]
async fn a_patch_and_an_undo_carry_every_kind_of_change_exactly() {
    let workspace = Workspace::with_files(EVERY_KIND).await;
    let before = workspace.shell(r#"cp -a . "$HOME/copy"; state ."#).await;

    workspace.turn(EVERY_CHANGE).await;
    let after = workspace.shell("state .").await;
    let patch = workspace.diff("").await;
    assert_eq!(patch.headers["content-type"], PATCH_TYPE);
    assert_eq!(warning::texts(&patch.headers).count(), 0);
    assert!(String::from_utf8_lossy(&patch.body).contains("rename to app/renamed"));

    fs::write(workspace.pod.home().join("patch"), &patch.body).unwrap();
    assert_eq!(
        workspace.shell(r#"cd "$HOME/copy"; git -c core.protectNTFS=false apply ../patch; state ."#).await,
        after
    );

    workspace.undo(json!({})).await.text();
    assert_eq!(workspace.shell("state .").await, before);
    workspace.undo(json!({})).await.text();
    assert_eq!(workspace.shell("state .").await, after);
}

#[tokio::test]
async fn every_repository_is_held_as_plain_files_without_what_it_ignores() {
    let workspace = Workspace::with_files(
        r#"mkdir -p app/module app/build deep/lib "$HOME/.config/git"; echo '*.swp' >"$HOME/.config/git/ignore"
        echo 0 >app/module/file; commit app/module; git -C app/module init -q --separate-git-dir "$HOME/module.git"
        mkdir app/unlinked; echo 0 | tee app/unlinked/file app/replaced; commit app/unlinked
        echo 0 >app/build/tracked; commit app; printf 'build\n*.log\n' >app/.gitignore; echo local >app/.git/info/exclude
        rm -rf app/unlinked/.git; rm app/replaced; mkdir app/replaced
        mkdir app/nested; echo 0 >app/nested/file; commit app/nested; echo '*.tmp' >.gitignore
        echo 0 >deep/lib/file; commit deep/lib; echo broken >deep/lib/.git/index"#,
    )
    .await;
    let held = [
        "app/a.tmp",
        "app/build/tracked",
        "app/module/file",
        "app/nested/a.log",
        "app/replaced/a",
        "app/unlinked/file",
        "deep/lib/file",
        "loose",
    ];
    let ignored = ["a.swp", "a.tmp", "app/a.log", "app/a.swp", "app/build/new", "app/local", "app/replaced/a.log"];

    workspace.turn(&format!("for file in {} {}; do echo 1 >$file; done", held.join(" "), ignored.join(" "))).await;

    assert_eq!(workspace.changed("").await, held);
}

#[tokio::test]
async fn the_users_git_is_neither_touched_nor_obeyed() {
    let mut workspace = Workspace::with_files(
        r#"printf 'a\r\n$Id: 1 $\r\n' >file; echo 0 >staged; commit .; echo 1 >staged; git add staged
        printf '#!/bin/sh\necho ran >>"$HOME/ran"; exit 1\n' >"$HOME/program"; chmod +x "$HOME/program"
        echo '* text eol=lf ident filter=mine diff=mine working-tree-encoding=UTF-16' >.gitattributes
        cp "$HOME/program" .git/hooks/post-index-change
        for scope in --global --local; do
          for key in core.fsmonitor filter.mine.clean filter.mine.smudge diff.mine.textconv diff.external; do
            git config $scope $key "$HOME/program"
          done
          git config $scope core.autocrlf true; git config $scope diff.noprefix true; git config $scope core.fileMode false
        done"#,
    )
    .await;
    workspace.set_variable("GIT_OBJECT_DIRECTORY", workspace.pod.path(".git/objects").to_str().unwrap()).await;
    let repository = "find .git -type f -printf '%p %T@\\n' | sort; state .git/.";
    let before = workspace.shell(repository).await;

    workspace.turn(r"printf 'b\r\n' >>file; chmod +x file").await;
    let patch = workspace.diff("").await;
    assert!(patch.text().starts_with("diff --git a/file b/file\nold mode 100644\nnew mode 100755\n"), "{patch:?}");
    assert!(patch.text().ends_with(" a\r\n $Id: 1 $\r\n+b\r\n"), "{patch:?}");
    workspace.undo(json!({})).await.text();

    assert_eq!(workspace.pod.read("file"), "a\r\n$Id: 1 $\r\n");
    assert_eq!(workspace.shell(repository).await, before);
    assert!(!workspace.pod.home().join("ran").exists());
}

#[tokio::test]
async fn each_turn_has_its_own_diff_and_the_conversation_has_all() {
    let workspace = Workspace::with_files("echo 0 >a").await;
    assert_eq!(workspace.diff("").await.error().message, "this conversation has no diff: no turn has ended yet");

    // The size stays the same, and usually the second of the last change too.
    workspace.turn("echo 1 >a").await;
    workspace.turn("true").await;
    workspace.turn("echo 2 >a; seq 3 >b").await;

    let list = workspace.list().await;
    let changes = |files, insertions, deletions| Some(Changes { files, insertions, deletions });
    let turns: Vec<_> = list.turns.iter().map(|turn| (turn.number, turn.changes)).collect();
    assert_eq!(turns, [(1, changes(1, 1, 1)), (2, changes(0, 0, 0)), (3, changes(2, 4, 1))]);
    assert_eq!(list.changes, changes(2, 4, 1));
    assert_eq!(list.notices, [""; 0]);
    assert!(workspace.diff("turn=1").await.text().ends_with("-0\n+1\n"));
    assert_eq!(workspace.diff("turn=2").await.text(), "");
    assert!(workspace.diff("").await.text().contains("-0\n+2\n"));
    assert!(workspace.diff("turn=4").await.error().message.ends_with("it has turns 1 to 3"));
    assert_eq!(workspace.diff("turn=last").await.status, 400);

    workspace.shell("echo mine >c").await;
    workspace.turn("rm b").await;
    assert_eq!(workspace.changed("turn=4").await, ["b"]);
    let whole = workspace.diff("").await;
    let notices: Vec<&str> = warning::texts(&whole.headers).collect();
    assert_eq!(notices, ["files also changed between turns, and those changes are included"]);
    assert_eq!(workspace.history_notices().await, [""; 0]);
}

#[tokio::test]
async fn whoever_else_was_at_work_during_a_turn_is_named() {
    let mut workspace = Workspace::with_files("true").await;
    let client = workspace.pod.client();
    let meanwhile = |who: &str| [format!("{who} meanwhile, so some changes may not be this turn's")];
    workspace.link.send(orders::conversation("other")).await;

    workspace.begin_turn("echo 1 >a").await;
    client.post(Operation::ConversationPrompt, "other", json!({"text": "sh echo 1 >b"})).await.text();
    client.post(Operation::ConversationWait, "other", json!({})).await.text();
    workspace.end_turn().await;
    assert_eq!(workspace.notices().await, meanwhile("another conversation had a turn"));
    assert!(client.get(Operation::ConversationCheckpoints, "other").await.text().contains("another conversation"));
    assert!(workspace.history_notices().await[0].contains("another conversation had a turn"));

    workspace.begin_turn("true").await;
    client.post(Operation::ConversationUndo, "other", json!({})).await.text();
    workspace.end_turn().await;
    assert_eq!(workspace.notices().await, meanwhile("another conversation's turn was undone"));

    workspace.begin_turn("true").await;
    client.send(Request::put(file("c", "")), "1").await.text();
    workspace.shell("echo 1 >d").await;
    workspace.end_turn().await;
    assert_eq!(workspace.notices().await, meanwhile("someone ran a command and someone wrote files through the API"));

    // Reading is no work, and work that changed nothing is not worth a word.
    workspace.begin_turn("echo 2 >a").await;
    client.send(Request::get(file("c", "")), "").await.text();
    workspace.end_turn().await;
    assert_eq!(workspace.notices().await, [""; 0]);
    workspace.begin_turn("true").await;
    workspace.shell("true").await;
    workspace.end_turn().await;
    assert_eq!(workspace.notices().await, [""; 0]);

    workspace.link.start(orders::shell("main")).await;
    workspace.begin_turn("true").await;
    client.post(Operation::ShellRun, "main", json!({"command": "echo 1 >e"})).await.text();
    workspace.end_turn().await;
    assert_eq!(workspace.notices().await, meanwhile("a shell was in use"));
}

#[tokio::test]
async fn a_huge_file_is_left_out_and_named_only_by_the_turn_that_changes_it() {
    let workspace = Workspace::with_files("true").await;

    workspace.turn(&format!("truncate -s {} huge; echo 1 >small", FILE_BYTES + 1)).await;
    assert_eq!(workspace.changed("").await, ["small"]);
    let expected = r#"changes to files that are over 32 MiB or unreadable are not recorded: "huge""#;
    assert_eq!(workspace.notices().await, [expected]);

    workspace.turn("echo 2 >small").await;
    assert_eq!(workspace.notices().await, [""; 0]);
}

#[tokio::test]
async fn a_patch_over_the_limit_is_refused_whole_and_its_turn_can_still_be_undone() {
    let workspace = Workspace::with_files("true").await;

    workspace.turn("yes $(seq -s '' 400) | head -c 17M >long").await;

    assert_eq!(workspace.diff("").await.error().message, "the patch is larger than 16 MiB");
    workspace.undo(json!({})).await.text();
    assert!(!workspace.pod.path("long").exists());
}
