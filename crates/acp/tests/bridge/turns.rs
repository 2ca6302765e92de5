//! The queue, turn ids, and the ways in which a turn ends.

use std::sync::Arc;
use std::time::Duration;

use ptyard_acp::{Bridge, CANCEL_GRACE, Origin, Prompt, Refusal};
use ptyard_protocol::agent::{ConversationPhase, Event, TurnStatus};
use ptyard_protocol::limits;
use ptyard_protocol::link::{Drain, Settings};
use serde_json::json;

use crate::sim::{Sim, Step, TURN_TIMEOUT, id};

const MOMENT: Duration = Duration::from_millis(1);

#[test]
fn turns_run_one_at_a_time_in_order_while_other_conversations_go_on() {
    let mut sim = Sim::in_turn();
    assert_eq!(sim.prompt("a", "two").status, TurnStatus::Queued);
    sim.prompt("a", "three");
    sim.prompt("b", "beside");
    assert_eq!(sim.prompted(), ["one", "beside"]);
    assert_eq!(sim.conversation("a").status().queued, 2);

    for _ in 0..3 {
        assert_eq!(sim.conversation("a").status().phase, ConversationPhase::Working);
        sim.end_turn("a");
    }
    assert_eq!(sim.prompted(), ["one", "beside", "two", "three"]);

    let status = sim.conversation("a").status();
    assert_eq!(status.phase, ConversationPhase::Idle);
    assert_eq!(status.turns, 3);
    assert_eq!(json!(status.usage), json!({"inputTokens": 9, "outputTokens": 6, "totalTokens": 15}));
    assert_eq!(&sim.saved["a"], sim.conversation("a").record());
}

#[test]
fn a_known_id_answers_its_turn_until_the_limit_pushes_it_out_but_that_of_the_spec_stays() {
    let mut sim = Sim::new();
    sim.try_prompt("a", "spec", Origin::Spec).unwrap();
    sim.end_turn("a");
    for number in 0..=limits::TURN_IDS {
        sim.prompt("a", &number.to_string());
        sim.end_turn("a");
    }

    assert_eq!(sim.prompt("a", "1").status, TurnStatus::Completed);
    assert_eq!(sim.prompt("a", "spec").status, TurnStatus::Completed);
    assert_eq!(sim.conversation("a").report().first_turn.unwrap().stop_reason.unwrap(), "end_turn");
    assert_eq!(sim.prompt("a", "0").status, TurnStatus::Queued);
}

#[test]
fn a_full_queue_and_a_malformed_prompt_are_refused() {
    let mut sim = Sim::in_turn();
    let malformed = Prompt { id: "x".into(), by: "ada".into(), params: json!({"prompt": "hi"}), origin: Origin::Route };
    assert_eq!(sim.conversation("a").admit(&malformed), Err(Refusal::PromptNotAList));

    for number in 0..limits::QUEUED_PROMPTS {
        sim.prompt("a", &number.to_string());
    }
    assert_eq!(sim.try_prompt("a", "more", Origin::Route), Err(Refusal::QueueFull));
    assert_eq!(sim.prompt("a", "0").status, TurnStatus::Queued);
}

#[test]
fn the_agents_response_says_how_a_turn_ended() {
    let no_reason = "error: the agent ended the turn without a stop reason";
    let cases = [
        (Ok(json!({"stopReason": "max_tokens"})), "max_tokens".to_owned()),
        (Ok(json!({"stopReason": "its_own_reason", "usage": "odd"})), "its_own_reason".into()),
        (Ok(json!({"stopReason": "x".repeat(65)})), no_reason.into()),
        (Ok(json!(null)), no_reason.into()),
        (Err(json!({"message": "failed", "data": "no key"})), "error: failed: no key".into()),
        (Err(json!({"message": format!("x{}", "é".repeat(2000))})), format!("error: x{}", "é".repeat(1023))),
    ];
    for (outcome, ending) in cases {
        let mut sim = Sim::in_turn();
        sim.answer_prompt("a", outcome);
        assert_eq!(sim.ending("a", "one"), ending);
        assert!(sim.conversation("a").status().usage.partial, "none of these has a count");
    }
}

#[test]
fn a_prompt_is_sent_only_once_its_id_is_on_the_volume() {
    let mut sim = Sim::new();
    sim.delayed = vec![Step::Flush];
    sim.prompt("a", "one");
    sim.prompt("a", "two");
    assert!(sim.prompted().is_empty());
    assert!(sim.saved["a"].prompted);

    sim.fail_flush("no space");
    assert_eq!(sim.ending("a", "one"), "error: cannot record the turn on the volume: no space");
    sim.complete_oldest();
    assert_eq!(sim.prompted(), ["two"]);
}

#[test]
fn a_turn_that_is_cancelled_before_it_is_sent_never_is() {
    for step in [Step::Initialize, Step::OpenSession, Step::Flush] {
        let mut sim = Sim::new();
        sim.delayed = vec![step];
        sim.prompt("a", "one");
        assert_eq!(sim.cancel("a", None).unwrap(), "one");
        assert_eq!(sim.ending("a", "one"), "cancelled");

        // The late end of the first turn's flush must not pass for that of the second.
        sim.prompt("a", "two");
        sim.complete_oldest();
        assert!(sim.prompted().is_empty(), "{step:?}");
        assert!(!sim.conversation("a").status().usage.partial);
    }
}

#[test]
fn a_cancel_takes_the_turns_that_it_names_whatever_the_agent_answers() {
    let cases = [
        (None, ["cancelled", "cancelled", "cancelled"]),
        (Some("one"), ["cancelled", "", ""]),
        (Some("two"), ["end_turn", "cancelled", ""]),
        (Some("unknown"), ["end_turn", "", ""]),
    ];
    for (named, endings) in cases {
        let mut sim = Sim::in_turn();
        sim.prompt("a", "two");
        sim.prompt("a", "three");

        let running = sim.cancel("a", named);
        assert_eq!(running.is_some(), endings[0] == "cancelled");
        assert_eq!(sim.methods().contains(&"session/cancel"), running.is_some());
        sim.end_turn("a");

        assert_eq!(["one", "two", "three"].map(|turn| sim.ending("a", turn)), endings, "{named:?}");
        assert_eq!(sim.conversation("a").status().usage.partial, running.is_some());
    }
}

#[test]
fn a_turn_times_out_but_not_while_it_waits_for_a_person() {
    let mut sim = Sim::in_turn();
    sim.pass(TURN_TIMEOUT / 2);
    sim.ask("a", 1, json!({"kind": "edit"}));
    sim.pass(10 * TURN_TIMEOUT);
    sim.decide("a", &sim.pending("a")[0], "once").unwrap();

    sim.pass(TURN_TIMEOUT / 2 - MOMENT);
    assert!(!sim.methods().contains(&"session/cancel"));
    sim.pass(MOMENT);
    sim.cancel("a", None);
    sim.end_turn("a");

    assert_eq!(sim.methods().iter().filter(|method| **method == "session/cancel").count(), 1);
    assert_eq!(sim.ending("a", "one"), "timeout: the turn took longer than turnTimeout (600s)");
}

#[test]
fn a_spent_budget_ends_every_turn_that_the_agent_has_whatever_it_answers() {
    let mut sim = Sim::in_turn();
    sim.prompt("a", "queued");
    sim.prompt("b", "beside");

    sim.event(|bridge, now| bridge.budget_spent("it is spent", now));
    sim.end_turn("a");
    sim.answer_prompt("b", Err(json!({"code": -32603, "message": "402"})));
    assert_eq!([sim.ending("a", "one"), sim.ending("b", "beside")], ["budget: it is spent"; 2]);

    // The budget may have been raised by now, so the next turn is tried.
    sim.end_turn("a");
    assert_eq!(sim.ending("a", "queued"), "end_turn");
}

#[test]
fn an_agent_that_ignores_a_cancel_is_ended_before_the_turn_is() {
    let mut sim = Sim::in_turn();
    sim.delayed = vec![Step::Exit];
    sim.cancel("a", None);
    sim.pass(CANCEL_GRACE - MOMENT);
    assert!(!sim.is_ending);

    sim.pass(MOMENT);
    assert!(sim.is_ending);
    assert_eq!(sim.notices("a"), ["The agent ignored the cancel, so its process is ended now."]);
    sim.end_turn("a");
    assert_eq!(sim.ending("a", "one"), "");

    sim.exit(0);
    assert_eq!(sim.ending("a", "one"), "cancelled");
}

#[test]
fn an_agent_that_ignores_a_cancel_first_finishes_its_other_conversations() {
    let mut sim = Sim::in_turn();
    sim.prompt("b", "beside");
    sim.cancel("a", None);
    sim.prompt("a", "two");
    sim.pass(CANCEL_GRACE);

    assert_eq!(sim.ending("a", "one"), "cancelled");
    assert!(sim.notices("a")[0].ends_with("when its other conversations are idle."));
    assert_eq!(sim.prompted(), ["one", "beside"]);

    sim.end_turn("b");
    assert_eq!(sim.ending("b", "beside"), "end_turn");
    assert_eq!(sim.launches.len(), 2);
    assert_eq!(sim.prompted(), ["one", "beside", "two"]);
}

#[test]
fn a_turn_whose_session_is_opening_outlasts_another_conversations_ignored_cancel() {
    let mut sim = Sim::in_turn();
    sim.cancel("a", None);
    sim.delayed = vec![Step::OpenSession];
    sim.prompt("b", "beside");
    assert_eq!(sim.prompted(), ["one"]);

    sim.delayed.clear();
    sim.pass(CANCEL_GRACE);

    assert_eq!(sim.launches.len(), 2);
    assert_eq!(sim.prompted(), ["one", "beside"]);
    sim.end_turn("b");
    assert_eq!(sim.ending("b", "beside"), "end_turn");
}

#[test]
fn a_turn_that_cannot_be_recorded_does_not_go_on() {
    let mut sim = Sim::new();
    sim.unwritable = |entry| matches!(entry, Event::TurnStarted { .. });
    sim.prompt("a", "one");
    assert_eq!(sim.ending("a", "one"), "error: the volume is full");
    assert!(sim.launches.is_empty());

    sim.unwritable = |entry| matches!(entry, Event::Update { .. } | Event::TurnEnded { .. });
    sim.prompt("a", "two");
    sim.prompt("a", "three");
    sim.say("a", "unrecorded");
    sim.end_turn("a");
    assert_eq!(sim.ending("a", "two"), "error: the volume is full");
    assert_eq!(sim.prompted(), ["two", "three"], "the end of one turn is not part of the next");
}

#[test]
fn of_the_turns_that_a_sidecar_leaves_open_only_one_that_was_never_sent_can_run_again() {
    let mut stopping = Sim::in_turn();
    stopping.prompt("a", "two");
    let at_the_crash = stopping.saved["a"].clone();
    stopping.event(Bridge::shutting_down);
    stopping.end_turn("a");
    assert_eq!(stopping.prompted(), ["one"]);

    for record in [stopping.saved["a"].clone(), at_the_crash] {
        let mut sim = Sim::new();
        sim.add("a", record);
        assert!(sim.ending("a", "two").starts_with("lost"));
        assert!(sim.prompted().is_empty(), "only a caller sends it again");

        assert_eq!(sim.prompt("a", "one").stop_reason.unwrap(), "lost");
        assert_eq!(sim.try_prompt("a", "two", Origin::Spec).unwrap().stop_reason.unwrap(), "lost");
        assert_eq!(sim.prompt("a", "two").status, TurnStatus::Queued);
        sim.prompt("a", "two");
        assert_eq!(sim.prompted(), ["two"]);
        assert!(sim.saved["a"].usage.partial);

        let mut next = Sim::new();
        next.add("a", sim.saved["a"].clone());
        assert_eq!(next.prompt("a", "two").stop_reason.unwrap(), "lost");
        assert!(next.prompted().is_empty());
    }
}

#[test]
fn a_first_prompt_that_was_waiting_for_the_agent_can_be_sent_again_under_its_id() {
    let mut stopping = Sim::new();
    stopping.delayed = vec![Step::Initialize];
    stopping.try_prompt("a", "first", Origin::Spec).unwrap();
    stopping.event(Bridge::shutting_down);

    let mut sim = Sim::new();
    sim.add("a", stopping.saved["a"].clone());
    sim.prompt("a", "first");
    sim.end_turn("a");

    assert_eq!(sim.prompted(), ["first"]);
    assert_eq!(sim.conversation("a").report().first_turn.unwrap().stop_reason.unwrap(), "end_turn");
    assert_eq!(sim.conversation("a").records().turns.len(), 1);
}

#[test]
fn a_turn_is_shown_as_ended_only_once_the_history_has_its_end() {
    let mut sim = Sim::in_turn();
    sim.prompt("a", "two");
    sim.delayed = vec![Step::Confirm];

    sim.end_turn("a");
    sim.complete_oldest();
    assert!(matches!(sim.history["a"].last(), Some(Event::TurnEnded { .. })));
    assert_eq!(sim.turn("a", "one").status, TurnStatus::Running);
    assert_eq!(sim.conversation("a").report().state.turns, 0);
    assert_eq!(sim.prompted(), ["one"]);

    sim.complete_oldest();
    assert_eq!(sim.ending("a", "one"), "end_turn");
    assert_eq!(sim.prompted(), ["one", "two"]);
}

#[test]
fn an_entry_that_fails_after_the_agents_answer_still_fails_its_turn() {
    let mut sim = Sim::in_turn();
    sim.delayed = vec![Step::Confirm];
    sim.end_turn("a");

    sim.event(|bridge, now| bridge.history_failed(&id("a"), "the volume is full".into(), now));
    while sim.complete_oldest() {}

    assert_eq!(sim.ending("a", "one"), "error: the volume is full");
}

#[test]
fn a_conversation_with_a_turn_is_told_once_of_each_drain() {
    let mut sim = Sim::in_turn();
    let set_drain = |sim: &mut Sim, drain| {
        sim.workspace.settings = Arc::new(Settings { drain, ..Settings::clone(&sim.workspace.settings) });
        sim.run();
    };

    set_drain(&mut sim, Some(Drain { deadline_ms: 3_600_500 }));
    sim.end_turn("a");
    sim.prompt("a", "two");
    let [notice] = sim.notices("a")[..] else { panic!("{:?}", sim.notices("a")) };
    assert!(notice.contains("drain is waiting for running work until 1970-01-01T01:00:00Z"), "{notice}");
    assert!(!sim.history.contains_key("b"));

    sim.prompt("b", "later");
    assert_eq!(sim.notices("b").len(), 1);

    set_drain(&mut sim, None);
    set_drain(&mut sim, Some(Drain::default()));
    assert_eq!(sim.notices("a").len(), 2);
}

#[test]
fn a_deleted_conversation_is_erased_once_its_turn_has_ended() {
    let mut sim = Sim::new();
    sim.handshake["agentCapabilities"] = json!({"sessionCapabilities": {"close": {}}});
    sim.prompt("a", "one");
    sim.prompt("a", "two");

    sim.event(|bridge, now| bridge.deleted(&id("a"), now));
    assert_eq!(sim.try_prompt("a", "three", Origin::Route), Err(Refusal::Deleted));
    assert!(sim.erased.is_empty());

    sim.end_turn("a");
    assert!(sim.erased[0].is_erased());
    assert_eq!(sim.erased[0].status().turns, 2);
    assert!(sim.methods().ends_with(&["session/prompt", "session/cancel", "session/close"]));
}

#[test]
fn a_first_prompt_that_is_refused_becomes_a_failed_turn() {
    let mut sim = Sim::new();
    sim.event(|bridge, _| bridge.first_prompt_refused(&id("a"), "spec".into(), "no room".into()));
    assert_eq!(sim.ending("a", "spec"), "error: no room");
    assert_eq!(sim.saved["a"].first_turn, sim.conversation("a").report().first_turn);
}
