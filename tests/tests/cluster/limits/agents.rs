//! The limits of the agent bridge and of a conversation.

use futures::TryStreamExt;
use ptyard_client::Conversation;
use ptyard_protocol::agent::{CancelTurn, Prompt, WaitTurn};
use ptyard_protocol::limits;
use ptyard_tests::*;
use serde_json::{Value, json};

use super::support::{MIB, assert_survived, capped, code, crowd, text};
use crate::bridge::{begin, stored_history_bytes};

/// Queues a turn, and then waits for it by its id.
async fn turn(ns: &Namespace, prompt: &str) -> Value {
    let queued = ns.answer(&["prompt", "demo", prompt, "--no-wait"]).await;
    ns.answer(&["agent", "wait", "demo", "--id", queued["id"].as_str().unwrap()]).await
}

#[tokio::test]
async fn the_agent_bridge_takes_its_limits_and_refuses_more() {
    // The scripted agent itself holds a message several times over.
    let ns = capped("limits-agent", 512).await;

    // Five of the largest also overrun the history.
    for _ in 0..5 {
        assert_eq!(turn(&ns, &format!("big {}", limits::ACP_MESSAGE - 1000)).await["stopReason"], "end_turn");
    }
    assert_has!(turn(&ns, &format!("big {}", 5 * limits::ACP_MESSAGE)).await["error"], "which is the limit");
    let stored = stored_history_bytes(&ns).await;
    assert!(stored <= limits::HISTORY + limits::ACP_MESSAGE, "{stored}");

    ns.run("demo", "yes | head -c 8M >fits; yes | head -c 80M >large").await;
    assert_eq!(turn(&ns, "read /workspace/fits 4000000 1").await["message"], "y\n");
    assert_has!(turn(&ns, "read /workspace/large").await["message"], "longer than");

    let conversation = ns.client.conversation("demo");
    for (entries, expected) in [(limits::HISTORY_PAGE, 200), (limits::HISTORY_PAGE + 1, 400), (usize::MAX, 400)] {
        assert_eq!(code(conversation.history(0, Some(entries)).await), expected, "for a page of {entries}");
    }

    begin(&ns, "demo/queue", "until_cancel", "waiting").await;
    let queue = ns.client.conversation("demo.queue");
    let prompt = Prompt { text: format!("say {}", text(MIB)), id: None };
    crowd(limits::QUEUED_PROMPTS, async || queue.prompt(&prompt).await).await;

    assert_survived(&ns).await;
}

#[tokio::test]
async fn what_a_conversation_keeps_stays_within_its_limits() {
    let ns = capped("limits-turns", 256).await;
    let conversation = ns.client.conversation("demo");

    only_the_end_of_stderr_is_kept(&ns).await;
    only_the_latest_turn_ids_are_kept(&conversation).await;
    unanswered_requests_are_limited(&ns).await;
    pending_permissions_are_limited(&conversation).await;

    assert_survived(&ns).await;
}

async fn only_the_end_of_stderr_is_kept(ns: &Namespace) {
    ns.ptyard(&["prompt", "demo", "shout 100000"]).await.ok();

    let log = eventually("the log's end", async || {
        let log = ns.client.agent("demo").log().await.unwrap();
        log.ends_with("099999\n").then_some(log)
    })
    .await;
    assert!((limits::DIAGNOSTICS - 200..=limits::DIAGNOSTICS).contains(&log.len()));
}

async fn only_the_latest_turn_ids_are_kept(conversation: &Conversation) {
    let seq_of_turn = async |id: usize| {
        conversation.prompt(&Prompt { text: "say so".into(), id: Some(id.to_string()) }).await.unwrap();
        conversation.wait(&WaitTurn { id: Some(id.to_string()), timeout_ms: None }).await.unwrap().seq
    };

    let first = seq_of_turn(1).await;
    for id in 2..=limits::TURN_IDS {
        seq_of_turn(id).await;
    }
    assert_eq!(seq_of_turn(1).await, first);

    let latest = seq_of_turn(limits::TURN_IDS + 1).await;
    assert!(seq_of_turn(1).await > latest, "the oldest id is forgotten");
}

async fn unanswered_requests_are_limited(ns: &Namespace) {
    let mut client = Acp::join(ns, "demo", "session/new").await;
    for id in 1..=640 {
        client.send(json!({"id": id, "method": "_test/ignore", "params": {"sessionId": client.session}})).await;
    }

    let first_refusal = client.next(|message| message["error"].is_object()).await;
    assert_eq!(first_refusal["id"], 65);
}

async fn pending_permissions_are_limited(conversation: &Conversation) {
    let asked = 320;
    let turn = conversation.prompt(&Prompt { text: format!("ask-many {asked}"), id: None }).await.unwrap();

    let mut entries = conversation.follow(turn.seq);
    let mut rejected = 0;
    while rejected < asked - limits::PENDING_PERMISSIONS {
        let entry = within("those beyond the limit to be rejected", entries.try_next()).await.unwrap();
        rejected += json!(entry).to_string().matches("answer: no").count();
    }

    assert_eq!(conversation.status().await.unwrap().pending_permissions.len(), limits::PENDING_PERMISSIONS);
    conversation.cancel(&CancelTurn::default()).await.unwrap();
}
