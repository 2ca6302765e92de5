//! `diff` and `undo` through the gateway and from the archive. `sidecar/tests` has what a checkpoint holds.

use ptyard_tests::*;
use serde_json::json;

/// An agent for an image with only a shell. It ends every turn at once.
const SHELL_AGENT: &str = r#"
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":1}' ;;
    *'"session/new"'*) result='{"sessionId":"only"}' ;;
    *'"session/prompt"'*) result='{"stopReason":"end_turn"}' ;;
    *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done"#;

#[tokio::test]
async fn a_turn_is_shown_and_undone_by_those_who_may_and_its_diff_outlives_the_pod() {
    let mut spec = agents::scripted(&[]);
    spec["setup"] = json!("git init -q app && echo precious >app/notes");
    let ns = Namespace::with_workspace("checkpoints", spec).await;
    ns.ptyard(&["prompt", "demo/fix", r"sh printf 'ruined\r\n' >app/notes"]).await.ok();
    ns.ptyard(&["prompt", "demo/fix", "sh echo new >made"]).await.ok();

    let patch = ns.ptyard(&["diff", "demo/fix", "--turn", "1"]).await.ok();
    assert_has!(patch, "+++ b/app/notes\n@@ -1 +1 @@\n-precious\n+ruined\r\n");
    ns.pipe(&["exec", "demo", "-i", "--", "git", "apply", "--include=app/*", "-R", "--check"], &patch).await.ok();

    // It may read and drive conversations, but has no right to files.
    let rule = json!({
        "apiGroups": ["ptyard.dev", "connect.ptyard.dev"],
        "resources": ["workspaces", "agentsessions", "agentsessions/log", "agentsessions/exec"],
        "verbs": ["get", "create"],
    });
    let talker = ns.user("talker", json!([rule])).await;
    for flags in talker.flags_for_each_endpoint() {
        talker.ptyard(&flags, &["agent", "history", "demo/fix"]).await.ok();
        for command in ["diff", "undo"] {
            assert_has!(talker.ptyard(&flags, &[command, "demo/fix"]).await.refused(), "workspaces/proxy");
        }
    }

    let undone = ns.ptyard(&["undo", "demo/fix", "--turn", "1"]).await.exits(0);
    assert_has!(undone.stderr, "turn 1 is undone (1 file +1 -1); `ptyard undo demo/fix --turn 3` brings it back");
    assert_eq!(ns.ptyard(&["exec", "demo", "--", "cat", "app/notes", "made"]).await.ok(), "precious\nnew\n");
    ns.ptyard(&["exec", "demo", "--", "sh", "-c", "echo mine >made"]).await.ok();
    assert_has!(ns.ptyard(&["undo", "demo/fix", "--turn", "2"]).await.refused(), r#"conflict with turn 2 in "made""#);

    let whole = ns.ptyard(&["diff", "demo/fix"]).await.ok();
    assert_has!(whole, "+++ b/made");
    assert_lacks!(whole, "notes");
    ns.suspend("demo").await;

    assert_eq!(ns.ptyard(&["diff", "demo/fix"]).await.ok(), whole);
    let archived = ns.answer(&["diff", "demo/fix", "--turn", "1"]).await;
    assert_eq!(archived, json!({"patch": patch, "notices": [], "archived": "complete"}));
    assert_has!(ns.ptyard(&["diff", "demo/fix", "--list"]).await.ok(), "undoes turn 1");
    assert_has!(talker.ptyard(&talker.api_server_flags(), &["diff", "demo/fix"]).await.refused(), "workspaces/proxy");
    assert_eq!(ns.pods_created(), 1);
}

#[tokio::test]
async fn an_image_with_no_git_runs_its_turns_and_says_why_they_have_no_diff() {
    let spec =
        json!({"image": BUSYBOX, "agent": {"command": ["sh", "-c", SHELL_AGENT]}, "storage": {"ephemeral": true}});
    let ns = Namespace::with_workspace("no-git", spec).await;

    ns.ptyard(&["prompt", "demo", "anything"]).await.ok();

    assert_has!(ns.ptyard(&["agent", "history", "demo"]).await.ok(), "the image has no git");
    for command in ["diff", "undo"] {
        assert_has!(ns.ptyard(&[command, "demo"]).await.refused(), "the image has no git");
    }
}

#[tokio::test]
async fn a_volume_that_is_nearly_full_costs_a_checkpoint_and_no_turn() {
    let disk = faults::Disk::create(&format!("checkpoints-{}", std::process::id()), 16).await;
    let mut spec = agents::scripted(&[]);
    spec["storage"] = disk.storage();
    let ns = Namespace::with_workspace("full-checkpoints", spec).await;

    let filled = ns.ptyard(&["prompt", "demo", "sh head -c 6M /dev/urandom >big"]).await.exits(0);
    assert_has!(filled.stdout + &filled.stderr, "the volume is too full");

    // The pod's user is not root, so a file can also be unreadable.
    ns.ptyard(&["exec", "demo", "--", "rm", "big"]).await.ok();
    ns.ptyard(&["prompt", "demo", "sh echo 1 | tee small locked; chmod 0 locked"]).await.ok();
    let diff = ns.ptyard(&["diff", "demo", "--turn", "2"]).await.exits(0);
    assert_has!(diff.stdout, "+++ b/small");
    assert_has!(diff.stderr, "unreadable are not recorded: 'locked'");
}
