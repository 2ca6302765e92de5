//! Starting, stopping and replacing the agent, and opening sessions in it.

use ptyard_acp::{Dismissal, START_TIMEOUT, Ticket};
use ptyard_protocol::agent::{AgentPhase, Event};
use ptyard_protocol::link::Policy;
use serde_json::json;

use crate::sim::{Action, Sim, Step, id};

fn stop(sim: &mut Sim) {
    sim.event(|bridge, _| bridge.stop_agent());
}

#[test]
fn the_agent_starts_on_first_use_once_the_workspace_is_set_up() {
    let mut sim = Sim::new();
    sim.workspace.is_set_up = false;
    sim.prompt("a", "one");
    sim.prompt("b", "beside");
    assert!(sim.launches.is_empty());

    sim.workspace.is_set_up = true;
    sim.run();
    assert_eq!(sim.methods(), ["initialize", "session/new", "session/new", "session/prompt", "session/prompt"]);
    assert_eq!(sim.bridge.agent_state().phase, AgentPhase::Running);
    assert_eq!(
        json!(sim.sent[0])["params"]["clientCapabilities"],
        json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true})
    );
}

#[test]
fn a_start_that_fails_fails_all_who_waited_for_it() {
    let cases: [(Action, &str, AgentPhase); 6] = [
        (|sim| sim.exit(7), "the agent exited with code 7", AgentPhase::Failed),
        (
            |sim| sim.answer("initialize", Ok(json!({"protocolVersion": 2}))),
            "the agent speaks ACP version 2, and ptyard speaks 1",
            AgentPhase::Failed,
        ),
        (
            |sim| sim.answer("initialize", Err(json!({"message": "no"}))),
            "the agent refused to initialize: no",
            AgentPhase::Failed,
        ),
        (|sim| sim.pass(START_TIMEOUT), "the agent did not answer initialize within 120 s", AgentPhase::Failed),
        (
            |sim| {
                sim.event(|bridge, _| bridge.agent_exited());
                sim.answer("initialize", Ok(json!({"protocolVersion": 1})));
                sim.exit(0);
            },
            "the agent exited with code 0",
            AgentPhase::Failed,
        ),
        (stop, "the agent was stopped", AgentPhase::Stopped),
    ];
    for (act, message, phase) in cases {
        let mut sim = Sim::new();
        sim.delayed = vec![Step::Initialize];
        sim.prompt("a", "one");
        sim.event(|bridge, _| bridge.need_agent(Ticket(1)));
        sim.event(|bridge, _| bridge.need_session(&id("b"), Ticket(2)));
        act(&mut sim);

        assert_eq!(sim.ending("a", "one"), format!("error: {message}"));
        assert_eq!(sim.turn("a", "one").stderr.as_deref(), Some("last words"));
        for ticket in [Ticket(1), Ticket(2)] {
            assert_eq!(sim.answers[&ticket].as_ref().unwrap_err().message, message);
        }
        assert_eq!(sim.bridge.agent_state().phase, phase, "{message}");
        assert_eq!(sim.launches.len(), 1, "{message}");
    }
}

#[test]
fn a_turn_fails_where_no_agent_or_session_can_be_had() {
    let cases: [(Action, &str); 3] = [
        (|sim| sim.launch_error = Some("not found"), "error: not found"),
        (|sim| sim.workspace.is_stopping = true, "error: the pod is stopping"),
        (|sim| sim.missing_directory = true, "error: no such directory"),
    ];
    for (arrange, ending) in cases {
        let mut sim = Sim::new();
        arrange(&mut sim);
        sim.prompt("a", "one");
        assert_eq!(sim.ending("a", "one"), ending);
    }
}

#[test]
fn a_clients_failure_spares_a_turn_that_waits_for_the_setup() {
    let mut sim = Sim::new();
    sim.workspace.is_set_up = false;
    sim.missing_directory = true;
    sim.prompt("a", "one");
    sim.event(|bridge, _| bridge.need_session(&id("a"), Ticket(1)));
    assert!(sim.answers[&Ticket(1)].is_err());

    sim.workspace.is_set_up = true;
    sim.missing_directory = false;
    sim.run();
    assert_eq!(sim.prompted(), ["one"]);
}

#[test]
fn the_end_of_the_agent_fails_every_running_turn_and_the_next_starts_another() {
    let cases: [(Action, &str, AgentPhase); 3] = [
        (|sim| sim.exit(9), "the agent exited with code 9", AgentPhase::Exited),
        (stop, "the agent was stopped", AgentPhase::Stopped),
        (
            |sim| sim.event(|bridge, _| bridge.agent_unreachable(Dismissal::StoppedReading)),
            "the agent stopped reading its input",
            AgentPhase::Stopped,
        ),
    ];
    for (act, message, phase) in cases {
        let mut sim = Sim::in_turn();
        sim.prompt("a", "two");
        sim.prompt("b", "beside");
        sim.ask("b", 1, json!({"kind": "edit"}));
        sim.event(|bridge, _| bridge.forward_request(&id("b"), "_test/ignore".into(), json!({}), Ticket(1)));
        act(&mut sim);

        assert_eq!(sim.ending("a", "one"), format!("error: {message}"));
        assert_eq!(sim.ending("b", "beside"), format!("error: {message}"));
        assert_eq!(sim.answers[&Ticket(1)].as_ref().unwrap_err().message, message);
        assert!(sim.responses(1).is_empty(), "the next process gets no response to the last one's request");
        assert_eq!(sim.stops[0].phase, phase);
        assert_eq!(sim.prompted(), ["one", "beside", "two"]);
        assert_eq!(sim.bridge.agent_state().restarts, 1);
    }
}

#[test]
fn a_stop_with_no_agent_is_answered_at_once() {
    let mut sim = Sim::new();
    stop(&mut sim);
    assert_eq!(sim.stops[0].phase, AgentPhase::Stopped);
}

#[test]
fn a_turn_that_comes_while_the_agent_is_ending_gets_the_next_one() {
    let mut sim = Sim::in_turn();
    sim.event(|bridge, _| bridge.agent_exited());
    sim.prompt("b", "beside");
    assert!(!sim.bridge.has_agent());

    sim.exit(1);
    assert_eq!(sim.prompted(), ["one", "beside"]);
}

#[test]
fn a_new_process_resumes_the_session_where_it_can_and_says_so_where_not() {
    let resumes = json!({"loadSession": true, "sessionCapabilities": {"resume": {}}});
    let cases = [
        (resumes, "session/resume", 0),
        (json!({"loadSession": true, "sessionCapabilities": {"resume": null}}), "session/load", 0),
        (json!("odd"), "session/new", 1),
    ];
    for (capabilities, method, notices) in cases {
        let mut sim = Sim::in_turn();
        sim.handshake["agentCapabilities"] = capabilities;
        sim.exit(1);
        sim.prompt("a", "two");

        assert!(sim.methods().ends_with(&["initialize", method, "session/prompt"]), "{:?}", sim.methods());
        assert_eq!(sim.notices("a").len(), notices, "{method}");
    }
}

#[test]
fn a_replay_is_not_recorded_and_a_refused_load_starts_afresh() {
    let mut sim = Sim::in_turn();
    sim.handshake["agentCapabilities"] = json!({"loadSession": true});
    sim.delayed = vec![Step::OpenSession];
    sim.exit(1);
    sim.prompt("a", "two");

    sim.say("a", "replayed");
    sim.answer("session/load", Err(json!({"message": "unknown session"})));
    sim.answer("session/new", Ok(json!({"sessionId": "fresh"})));

    assert!(!sim.history["a"].iter().any(|entry| matches!(entry, Event::Update { .. })));
    assert!(
        sim.notices("a")[0].starts_with("The agent could not resume this conversation (unknown session). It starts")
    );
    assert_eq!(sim.saved["a"].acp_session_id.as_deref(), Some("fresh"));
    assert_eq!(sim.prompted(), ["one", "two"]);
}

#[test]
fn a_session_that_does_not_open_fails_the_turn() {
    let no_id = "the agent answered session/new without a session id";
    let cases: [(Action, &str); 5] = [
        (|sim| sim.answer("session/new", Err(json!({"message": "log in first"}))), "log in first"),
        (|sim| sim.answer("session/new", Ok(json!({}))), no_id),
        (|sim| sim.answer("session/new", Ok(json!({"sessionId": "x".repeat(257)}))), no_id),
        (|sim| sim.pass(START_TIMEOUT), "the agent did not answer session/new in time"),
        (
            |sim| {
                sim.event(|bridge, _| bridge.agent_exited());
                sim.answer("session/new", Ok(json!({"sessionId": "late"})));
                sim.exit(3);
            },
            "the agent exited with code 3",
        ),
    ];
    for (act, message) in cases {
        let mut sim = Sim::new();
        sim.delayed = vec![Step::OpenSession];
        sim.prompt("a", "one");
        act(&mut sim);
        assert_eq!(sim.ending("a", "one"), format!("error: {message}"));
    }
}

#[test]
fn a_session_that_opens_too_late_serves_the_next_turn() {
    let mut sim = Sim::new();
    sim.delayed = vec![Step::OpenSession];
    sim.prompt("a", "one");
    sim.pass(START_TIMEOUT);
    sim.answer("session/new", Ok(json!({"sessionId": "late"})));

    sim.prompt("a", "two");
    assert_eq!(sim.methods(), ["initialize", "session/new", "session/prompt"]);
}

#[test]
fn new_settings_restart_the_agent_when_idle_and_a_new_policy_holds_turns_back_until_then() {
    let cases: [(Action, bool, usize); 3] = [
        (|sim| sim.configure(|settings| settings.turn_timeout_ms += 1), true, 1),
        (|sim| sim.configure(|settings| settings.project_config = true), true, 2),
        (|sim| sim.set_policy("execute", Policy::Deny), false, 2),
    ];
    for (change, starts_beside, launches) in cases {
        let mut sim = Sim::in_turn();
        change(&mut sim);
        sim.prompt("b", "beside");
        assert_eq!(sim.prompted().contains(&"beside"), starts_beside);

        sim.end_turn("a");
        sim.end_turn("b");
        sim.prompt("a", "two");
        assert_eq!(sim.ending("a", "one"), "end_turn");
        assert_eq!(sim.launches.len(), launches);
    }
}

#[test]
fn settings_that_change_during_a_start_apply_to_the_turn_that_caused_it() {
    for step in [Step::Initialize, Step::OpenSession] {
        let mut sim = Sim::new();
        sim.delayed = vec![step];
        sim.prompt("a", "one");
        sim.delayed.clear();
        sim.set_policy("execute", Policy::Deny);

        assert_eq!(sim.launches[1].policy("execute"), Policy::Deny);
        assert_eq!(sim.prompted(), ["one"]);
    }
}

#[test]
fn a_caller_that_has_left_gets_no_answer_and_its_request_is_not_sent() {
    let mut sim = Sim::new();
    sim.delayed = vec![Step::OpenSession];
    sim.event(|bridge, _| bridge.forward_request(&id("a"), "_test/echo".into(), json!({}), Ticket(1)));
    sim.event(|bridge, _| bridge.caller_left(Ticket(1)));
    sim.answer("session/new", Ok(json!({"sessionId": "kept"})));

    assert_eq!(sim.methods(), ["initialize", "session/new"]);
    assert!(sim.answers.is_empty());
    assert_eq!(sim.saved["a"].acp_session_id.as_deref(), Some("kept"));
}
