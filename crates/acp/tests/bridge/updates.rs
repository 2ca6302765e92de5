//! What becomes of the agent's updates, and of messages that the bridge does not know.

use std::time::Duration;

use ptyard_acp::{ConversationEffect, Oversize};
use ptyard_protocol::agent::{Entry, Event, FinalMessage, Turn};
use serde_json::json;

use crate::sim::{Sim, session};

fn final_message(sim: &Sim, turn: &str) -> String {
    let mut message = FinalMessage::of(&Turn { id: turn.into(), ..Turn::default() });
    for (seq, event) in (1..).zip(sim.history["a"].clone()) {
        message.read(&Entry { seq, at_ms: 0, event });
    }
    message.into_text()
}

#[test]
fn an_update_is_recorded_as_it_came_whatever_it_holds() {
    let updates = [json!({"sessionUpdate": "its_own_kind", "x": [1]}), json!({"toolCallId": 7}), json!("odd")];
    for update in updates {
        let mut sim = Sim::in_turn();
        sim.notify("session/update", json!({"sessionId": session("a"), "update": update, "_meta": {}, "seq": 9}));
        assert_eq!(json!(sim.history["a"].last()), json!({"type": "update", "update": update, "_meta": {}}));
    }
}

#[test]
fn a_snapshot_that_history_leaves_out_still_reaches_clients() {
    let mut sim = Sim::in_turn();
    for output in ["1234", "12345", "123456789012"] {
        sim.update("a", json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "rawOutput": output}));
    }
    assert_eq!(sim.history["a"].iter().filter(|entry| matches!(entry, Event::Update { .. })).count(), 2);
    assert!(
        matches!(&sim.live[..], [(_, ConversationEffect::Snapshot(params))] if params["update"]["rawOutput"] == "12345")
    );
}

#[test]
fn a_stream_of_updates_makes_one_report_a_second() {
    let mut sim = Sim::in_turn();
    sim.reports = 0;
    for _ in 0..30 {
        sim.pass(Duration::from_millis(100));
        sim.say("a", "token");
    }
    assert_eq!(sim.reports, 3);
    assert_eq!(sim.conversation("a").status().last_progress_ms, Some(3000));
}

#[test]
fn silence_counts_from_a_prompt_that_finds_the_conversation_idle_and_not_from_one_that_queues() {
    let mut sim = Sim::new();
    sim.workspace.is_set_up = false;

    for turn in ["one", "two"] {
        sim.pass(Duration::from_secs(5));
        sim.prompt("a", turn);
        assert_eq!(sim.conversation("a").status().last_progress_ms, Some(5000));
    }
}

#[test]
fn a_running_cost_is_counted_and_saved() {
    let mut sim = Sim::in_turn();
    for amount in [0.25, 1.5] {
        sim.update("a", json!({"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": "USD"}}));
    }
    assert_eq!(json!(sim.saved["a"].usage.cost), "1.5");
}

#[test]
fn the_final_message_is_what_follows_the_last_tool_call_up_to_the_next_turn() {
    let mut sim = Sim::in_turn();
    sim.say("a", "Let me look.");
    sim.update("a", json!({"sessionUpdate": "tool_call"}));
    sim.say("a", "Done");
    sim.update("a", json!({"sessionUpdate": "agent_thought_chunk", "content": {"text": "hm"}}));
    sim.end_turn("a");
    sim.say("a", ", and late.");
    sim.prompt("a", "two");
    sim.say("a", "Next.");

    assert_eq!(final_message(&sim, "one"), "Done, and late.");
    assert_eq!(final_message(&sim, "two"), "Next.");
    assert_eq!(final_message(&sim, "never started"), "");
}

#[test]
fn other_notifications_go_to_the_clients_of_the_conversations_that_they_concern() {
    let cases = [
        ("_test/news", json!({"sessionId": session("b")}), vec!["b"]),
        ("_test/news", json!({}), vec!["a", "b"]),
        ("_test/news", json!({"sessionId": "unknown"}), vec![]),
        ("$/cancel_request", json!({"requestId": 1}), vec![]),
    ];
    for (method, params, receivers) in cases {
        let mut sim = Sim::in_turn();
        sim.prompt("b", "beside");
        sim.notify(method, params.clone());
        assert_eq!(Vec::from_iter(sim.live.iter().map(|(name, _)| name)), receivers, "{method} {params}");
    }
}

#[test]
fn other_requests_go_to_a_client_unless_they_would_use_its_machine() {
    let cases = [
        ("a", "_test/question", vec![]),
        ("a", "terminal/input", vec!["method not found: terminal/input"]),
        ("a", "fs/delete", vec!["method not found: fs/delete"]),
        ("unknown", "_test/question", vec!["method not found: _test/question"]),
        ("unknown", "session/request_permission", vec!["cancelled"]),
    ];
    for (name, method, responses) in cases {
        let mut sim = Sim::in_turn();
        sim.request(name, 1, method, json!({}));
        assert_eq!(sim.responses(1), responses);
        assert_eq!(sim.live.len() + responses.len(), 1, "{method}");
    }
}

#[test]
fn an_oversized_message_fails_the_turn_that_it_names_or_else_all() {
    let failed = "error: the agent sent a message longer than 16777216 bytes, which is the limit";
    for (start, endings) in [(r#"{"sessionId":"session-b","#, ["end_turn", failed]), ("xxx", [failed, failed])] {
        let mut sim = Sim::in_turn();
        sim.prompt("b", "one");
        sim.event(|bridge, now| bridge.agent_sent_oversized(Oversize::Length, start.as_bytes(), now));
        sim.end_turn("a");
        sim.end_turn("b");
        assert_eq!([sim.ending("a", "one"), sim.ending("b", "one")], endings);
    }
}
