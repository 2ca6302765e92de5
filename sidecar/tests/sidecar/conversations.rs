//! Conversations with the scripted agent, whose prompts are the directives of `tests/agent/agent.py`.

use ptyard_protocol::agent::{ConversationState, Event, HistoryPage, Permission, Turn, stop_reason};
use ptyard_protocol::link::{Drain, Order, Policy, Settings};
use ptyard_protocol::routes::Operation;
use serde_json::json;

use crate::support::{Client, Link, Pod, orders};

pub async fn prompt(client: &Client, id: &str, text: &str) -> Turn {
    client.post(Operation::ConversationPrompt, "talk", json!({"id": id, "text": text})).await.json()
}

pub async fn wait(client: &Client, id: &str) -> Turn {
    client.post(Operation::ConversationWait, "talk", json!({"id": id})).await.json()
}

/// A whole turn.
pub async fn turn(client: &Client, id: &str, text: &str) -> Turn {
    prompt(client, id, text).await;
    wait(client, id).await
}

/// The permission that the agent asks for, as the operator is told of it.
async fn reported_permission(link: &mut Link) -> Permission {
    link.until("a permission request", |reports| {
        reports.conversations.get("talk")?.state.pending_permissions.first().cloned()
    })
    .await
}

#[tokio::test]
async fn a_turn_waits_for_a_permission_and_goes_on_with_the_answer() {
    let pod = Pod::start();
    let client = pod.client();
    let mut link = pod.configured_link().await;
    link.send(orders::conversation("talk")).await;
    prompt(&client, "one", "ask execute").await;

    // The operator learns the kind, and only a caller learns what the agent wants to do.
    let reported = reported_permission(&mut link).await;
    assert_eq!(reported.kind, "execute");
    assert!(reported.tool_call.is_null());
    let state: ConversationState = client.get(Operation::ConversationStatus, "talk").await.json();
    assert_eq!(state.pending_permissions[0].tool_call["title"], "scripted execute");

    let decision = json!({"id": reported.id, "optionId": "once"});
    assert_eq!(client.post(Operation::ConversationPermission, "talk", decision).await.status, 200);
    let turn = wait(&client, "one").await;
    assert_eq!(turn.stop_reason.as_deref(), Some(stop_reason::END_TURN));
    assert_eq!(turn.message.as_deref(), Some("answer: once"));

    let history: HistoryPage = client.get(Operation::ConversationHistory, "talk").await.json();
    assert!(history.entries.iter().any(|entry| matches!(entry.event, Event::PermissionAnswered { allowed: true, .. })));
}

#[tokio::test]
async fn the_policy_in_the_settings_answers_for_the_user() {
    let pod = Pod::start();
    let client = pod.client();
    let mut settings = pod.settings();
    settings.agent.permissions.insert("default".into(), Policy::Allow);
    settings.agent.permissions.insert("execute".into(), Policy::Deny);
    let mut link = pod.open_link().await;
    link.send(Order::Configure(settings)).await;
    link.send(orders::conversation("talk")).await;

    prompt(&client, "denied", "ask execute").await;
    assert_eq!(wait(&client, "denied").await.message.as_deref(), Some("answer: no"));

    let note = pod.path("notes/today");
    prompt(&client, "allowed", &format!("write {0} hello\nread {0}", note.display())).await;
    assert!(wait(&client, "allowed").await.message.unwrap().ends_with("hello"));
    assert_eq!(pod.read("notes/today"), "hello");
}

#[tokio::test]
async fn a_turn_that_a_restart_cut_short_is_lost_and_not_sent_again() {
    let mut pod = Pod::start();
    let text = "append prompts sent\nask execute";
    let mut link = pod.configured_link().await;
    link.send(orders::conversation("talk")).await;
    prompt(&pod.client(), "once", text).await;
    reported_permission(&mut link).await;

    pod.restart();
    let client = pod.client();
    let _link = pod.configured_link().await;
    assert_eq!(prompt(&client, "once", text).await.stop_reason.as_deref(), Some(stop_reason::LOST));

    prompt(&client, "next", "say back").await;
    assert_eq!(wait(&client, "next").await.message.as_deref(), Some("back"));
    assert_eq!(pod.read("prompts"), "sent\n");
}

#[tokio::test]
async fn a_prompt_that_was_still_queued_can_be_sent_again_and_then_runs_once() {
    for end_the_sidecar in [Pod::restart, Pod::crash] {
        let mut pod = Pod::start();
        let mut link = pod.configured_link().await;
        link.send(orders::conversation("talk")).await;
        prompt(&pod.client(), "running", "ask execute").await;
        prompt(&pod.client(), "queued", "append prompts sent").await;
        reported_permission(&mut link).await;

        end_the_sidecar(&mut pod);
        let client = pod.client();
        let _link = pod.configured_link().await;
        let lost = wait(&client, "queued").await;
        assert_eq!(lost.stop_reason.as_deref(), Some(stop_reason::LOST));
        assert!(lost.error.unwrap().contains("it can be sent again"));

        for _ in 0..2 {
            let turn = turn(&client, "queued", "append prompts sent").await;
            assert_eq!(turn.stop_reason.as_deref(), Some(stop_reason::END_TURN));
        }
        assert_eq!(pod.read("prompts"), "sent\n");
    }
}

#[tokio::test]
async fn a_turn_hears_of_a_drain_and_is_lost_in_the_history_once_the_sidecar_has_wound_down() {
    let pod = Pod::start();
    let client = pod.client();
    let mut link = pod.configured_link().await;
    link.send(orders::conversation("talk")).await;
    prompt(&client, "one", "ask execute").await;
    reported_permission(&mut link).await;

    let draining = Settings { drain: Some(Drain { deadline_ms: 0 }), ..pod.settings() };
    link.send(Order::Configure(draining.clone())).await;
    link.send(Order::Configure(draining)).await;
    link.send(Order::WindDown).await;
    link.until("the wind-down", |reports| reports.usage.wound_down.then_some(())).await;

    let history: HistoryPage = client.get(Operation::ConversationHistory, "talk").await.json();
    let is_drain = |event: &Event| matches!(event, Event::Notice { text } if text.contains("drain is waiting"));
    let is_loss = |event: &Event| matches!(event, Event::TurnEnded { stop_reason, .. } if stop_reason == "lost");
    assert_eq!(history.entries.iter().filter(|entry| is_drain(&entry.event)).count(), 1);
    assert_eq!(history.entries.iter().filter(|entry| is_loss(&entry.event)).count(), 1);
}
