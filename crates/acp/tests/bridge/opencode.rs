//! What is done for opencode alone: checking its configuration, counting its usage, and passing on its own questions.

use ptyard_acp::profile::opencode::{OwnConfig, Verdict};
use ptyard_acp::{CANCEL_GRACE, Ticket};
use ptyard_protocol::agent::Usage;
use ptyard_protocol::link::Policy;
use serde_json::json;

use crate::sim::{Action, Sim, Step, id};

fn opencode() -> Sim {
    let mut sim = Sim::new();
    sim.handshake["agentInfo"] = json!({"name": "OpenCode"});
    sim
}

fn restart() -> Result<Verdict, String> {
    Ok(Verdict::Restart(OwnConfig::default()))
}

fn tokens(total_tokens: u64) -> Usage {
    Usage { total_tokens, ..Usage::default() }
}

#[test]
fn it_is_checked_before_a_session_opens_and_before_every_turn() {
    let mut sim = opencode();
    sim.delayed = vec![Step::Check];
    sim.event(|bridge, _| bridge.need_session(&id("a"), Ticket(1)));
    assert_eq!(sim.methods(), ["initialize"]);
    sim.complete_oldest();
    assert!(sim.answers[&Ticket(1)].is_ok());

    for turn in ["one", "two"] {
        sim.prompt("a", turn);
        assert!(!sim.prompted().contains(&turn));
        sim.complete_oldest();
        sim.end_turn("a");
    }
    assert_eq!(sim.checks, 3);
    assert_eq!(Sim::in_turn().checks, 0);
}

#[test]
fn the_verdicts_decide_whether_the_turn_runs() {
    let cannot_check = "error: cannot check opencode's configuration";
    let cases = [
        (vec![restart()], 2, String::new()),
        (vec![Err("no server".into())], 1, format!("{cannot_check}: no server")),
        (vec![restart(), Err("no server".into())], 2, format!("{cannot_check}: no server")),
        (vec![restart(), restart(), restart(), restart()], 5, format!("{cannot_check}: it keeps changing")),
    ];
    for (verdicts, launches, ending) in cases {
        let mut sim = opencode();
        sim.verdicts = verdicts.into();
        sim.prompt("a", "one");

        assert_eq!(sim.ending("a", "one"), ending);
        assert_eq!(sim.prompted().is_empty(), !ending.is_empty());
        assert_eq!(sim.launches.len(), launches, "{ending}");
    }
}

#[test]
fn a_restart_for_its_own_rules_waits_for_turns_that_are_running_or_about_to() {
    let mut sim = opencode();
    sim.delayed = vec![Step::Check];
    sim.verdicts = [restart()].into();
    sim.prompt("a", "one");
    sim.prompt("b", "beside");
    while sim.complete_oldest() {}
    assert_eq!(sim.prompted(), ["beside"]);
    assert_eq!(sim.launches.len(), 1);

    sim.delayed.clear();
    sim.end_turn("b");
    assert_eq!(sim.prompted(), ["beside", "one"]);
    assert_eq!(sim.launches.len(), 2);
}

#[test]
fn its_end_during_the_check_fails_the_turn_and_the_verdict_does_not_count_for_the_next_process() {
    let mut sim = opencode();
    sim.delayed = vec![Step::Check];
    sim.prompt("a", "one");
    sim.exit(1);
    assert_eq!(sim.ending("a", "one"), "error: the agent exited with code 1");

    sim.prompt("a", "two");
    sim.complete_oldest();
    assert!(sim.prompted().is_empty());
    sim.complete_oldest();
    assert_eq!(sim.prompted(), ["two"]);
}

#[test]
fn a_turn_uses_the_difference_of_its_running_totals() {
    let partial = |total| Usage { partial: true, ..tokens(total) };
    let ignore_cancel = |sim: &mut Sim| {
        sim.cancel("a", None);
        sim.pass(CANCEL_GRACE);
    };
    let last_call_only = Usage { input_tokens: 3, output_tokens: 2, ..partial(5) };
    let cases: [(usize, Action, Usage); 5] = [
        (2, |sim| sim.end_turn("a"), tokens(330)),
        (2, |sim| sim.answer_prompt("a", Err(json!({"message": "revoked"}))), tokens(330)),
        (2, ignore_cancel, partial(330)),
        (2, |sim| sim.exit(1), partial(0)),
        (1, |sim| sim.end_turn("a"), last_call_only),
    ];
    for (counts, end, used) in cases {
        let mut sim = opencode();
        sim.totals = [tokens(110), tokens(440)].into_iter().take(counts).collect();
        sim.prompt("a", "one");
        sim.update("a", json!({"sessionUpdate": "usage_update", "cost": {"amount": 1, "currency": "USD"}}));
        end(&mut sim);

        assert_eq!(sim.saved["a"].ended_turns, 1);
        assert_eq!(sim.saved["a"].usage, used);
    }
}

#[test]
fn a_turn_that_was_answered_keeps_its_ending_if_opencode_dies_during_the_count() {
    let mut sim = opencode();
    sim.prompt("a", "one");
    sim.delayed = vec![Step::Count];
    sim.end_turn("a");
    assert_eq!(sim.ending("a", "one"), "");

    sim.exit(1);
    assert_eq!(sim.ending("a", "one"), "end_turn");
}

#[test]
fn its_own_question_goes_to_a_person_even_where_the_policy_allows() {
    let mut sim = opencode();
    sim.set_policy("read", Policy::Allow);
    sim.prompt("a", "one");
    sim.ask("a", 1, json!({"kind": "read", "title": ".env"}));
    assert_eq!(sim.pending("a").len(), 1);
}
