//! The checkpoints around a turn.

use ptyard_acp::{Bridge, CANCEL_GRACE, Moment};
use ptyard_protocol::agent::Event;
use serde_json::json;

use crate::sim::{Action, Sim, Step, TURN_TIMEOUT};

fn both(turn: &str) -> [(Moment, String); 2] {
    [(Moment::Before, turn.into()), (Moment::After, turn.into())]
}

#[test]
fn the_prompt_the_turns_end_and_the_next_turn_each_wait_for_their_checkpoint() {
    let mut sim = Sim::new();
    sim.delayed = vec![Step::Checkpoint];
    sim.prompt("a", "one");
    sim.prompt("a", "two");
    assert_eq!(sim.prompted(), [""; 0]);

    sim.complete_oldest();
    assert_eq!(sim.prompted(), ["one"]);

    sim.end_turn("a");
    assert_eq!(sim.ending("a", "one"), "");
    assert_eq!(sim.checkpoints, both("one"));

    sim.complete_oldest();
    assert_eq!(sim.ending("a", "one"), "end_turn");
    assert_eq!(sim.checkpoints[2], (Moment::Before, "two".into()));
}

#[test]
fn a_turn_has_its_last_checkpoint_however_it_ends() {
    let cases: [(Action, &str); 5] = [
        (|sim| sim.answer_prompt("a", Err(json!({"code": -32603, "message": "no"}))), "error"),
        (|sim| sim.exit(1), "error"),
        (|sim| sim.pass(TURN_TIMEOUT + CANCEL_GRACE), "timeout"),
        (|sim| sim.event(Bridge::shutting_down), "lost"),
        (
            |sim| {
                sim.cancel("a", None);
                sim.end_turn("a");
            },
            "cancelled",
        ),
    ];
    for (action, reason) in cases {
        let mut sim = Sim::in_turn();
        action(&mut sim);

        assert_eq!(sim.turn("a", "one").stop_reason.as_deref(), Some(reason));
        assert_eq!(sim.checkpoints, both("one"), "for {reason}");
    }
}

#[test]
fn a_turn_that_never_had_the_agent_has_none() {
    let mut sim = Sim::new();
    sim.launch_error = Some("not found");
    sim.prompt("a", "one");

    assert_eq!(sim.ending("a", "one"), "error: not found");
    assert_eq!(sim.checkpoints, []);
}

#[test]
fn a_turn_that_is_cancelled_during_its_first_checkpoint_is_never_sent() {
    let mut sim = Sim::new();
    sim.delayed = vec![Step::Checkpoint];
    sim.prompt("a", "one");
    sim.cancel("a", None);
    while sim.complete_oldest() {}

    assert_eq!(sim.ending("a", "one"), "cancelled");
    assert_eq!(sim.prompted(), [""; 0]);
    assert_eq!(sim.checkpoints, both("one"));
}

#[test]
fn a_notice_lies_inside_its_turn_which_still_runs() {
    let mut sim = Sim::new();
    sim.checkpoint_notice = Some("no git");
    sim.prompt("a", "one");
    sim.end_turn("a");

    assert_eq!(sim.notices("a"), ["no git", "no git"]);
    assert!(matches!(sim.history["a"].last(), Some(Event::TurnEnded { .. })));
    assert_eq!(sim.ending("a", "one"), "end_turn");
}
