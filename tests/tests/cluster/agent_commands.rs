//! Watching and interrupting the commands of the real opencode, whose model is scripted.

use futures::{Stream, TryStreamExt};
use ptyard_protocol::agent::{CommandEntry, CommandEvent};
use ptyard_tests::*;
use serde_json::json;

use crate::bridge::turn;

async fn printed(entries: &mut (impl Stream<Item = ptyard_client::Result<CommandEntry>> + Unpin), wanted: &str) {
    let found = async {
        loop {
            let entry = entries.try_next().await.unwrap().unwrap();
            if matches!(&entry.event, CommandEvent::Output { text, .. } if text.contains(wanted)) {
                break;
            }
        }
    };
    within(wanted, found).await;
}

#[tokio::test]
async fn a_running_command_is_seen_and_interrupted_and_its_turn_goes_on() {
    let ns = Namespace::with_workspace("commands", agents::opencode(json!({"execute": "Allow"})).await).await;
    let said = turn(&ns, "demo", "bash echo ${0##*/} $SHELL; echo two >&2; exit 3\nresults").await;
    assert_has!(said["message"].as_str().unwrap(), "bash /bin/bash\ntwo\n");
    assert_has!(ns.ptyard(&["agent", "interrupt", "demo"]).await.exits(125).stderr, "running no command");

    // Two conversations at work, so that each command must be matched with its tool call.
    let mut entries = ns.client.conversation("demo").follow_commands(0);
    ns.ptyard(&["prompt", "demo/other", "--no-wait", "bash echo ot''her; sleep 2000"]).await.ok();
    printed(&mut ns.client.conversation("demo.other").follow_commands(0), "other").await;
    let script = "bash setsid sleep 1000 & echo li''ve; sleep 1000\nbash echo next\nresults";
    ns.ptyard(&["prompt", "demo", "--no-wait", script]).await.ok();
    printed(&mut entries, "live").await;

    assert_has!(ns.ptyard(&["agent", "interrupt", "demo"]).await.exits(0).stderr, "interrupted: setsid");
    let message = ns.ptyard(&["agent", "wait", "demo"]).await.ok();
    assert!(message.contains("a person interrupted this command") && message.contains("next"), "{message}");
    assert_eq!(ns.run("demo", "pgrep -a sleep | cut -d' ' -f2-").await, "sleep 2000\n");

    let shown = ns.ptyard(&["agent", "watch", "demo", "--no-follow"]).await.ok();
    for text in ["two\n", "exit 3", "/workspace$ setsid", "live\n", "interrupted by admin", "next\n"] {
        assert_has!(&shown, text);
    }
    assert!(!shown.contains("other"), "{shown}");

    ns.ptyard(&["agent", "cancel", "demo/other"]).await.ok();
    assert_eq!(ns.run("demo", "pgrep -a sleep | wc -l").await, "0\n");
    assert_has!(ns.ptyard(&["agent", "watch", "demo/other", "--no-follow"]).await.ok(), "cancelled");
}
