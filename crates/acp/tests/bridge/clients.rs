//! What an attached ACP client may ask, and what it is sent.

use ptyard_acp::{Command, IN_FLIGHT, Message, Origin, Start, Ticket};
use ptyard_protocol::agent::Event;
use serde_json::{Value, json};

use crate::sim::{Sim, id, session};

/// Its handle on a request of the agent's is just a name.
type Client = ptyard_acp::Client<&'static str>;

/// A client that calls the conversation `mine`.
fn joined() -> Client {
    let mut client = Client::default();
    client.joined(json!(0), Some("mine".into()), Ok(json!({})));
    client
}

fn receive(client: &mut Client, message: Value) -> Command<&'static str> {
    client.received(&message.to_string())
}

fn error_code(command: Command<&str>) -> Option<i64> {
    let Command::Send(Message::Response { outcome: Err(error), .. }) = command else { return None };
    error["code"].as_i64()
}

#[test]
fn what_a_connection_cannot_serve_is_refused() {
    let cases = [
        ("{", -32700),
        ("[]", -32600),
        (r#"{"id":1,"method":"session/list"}"#, -32601),
        (r#"{"id":1,"method":"session/fork"}"#, -32601),
        (r#"{"id":1,"method":"session/delete"}"#, -32601),
        (r#"{"id":1,"method":"session/prompt"}"#, -32602),
    ];
    for (frame, code) in cases {
        assert_eq!(error_code(Client::default().received(frame)), Some(code), "{frame}");
    }
}

#[test]
fn its_open_requests_are_limited() {
    let mut client = joined();
    let request = json!({"id": 1, "method": "_test/ignore"});
    client.prompt_queued("one".into());
    for _ in 1..IN_FLIGHT {
        assert!(matches!(receive(&mut client, request.clone()), Command::Forward { .. }));
    }
    assert_eq!(error_code(receive(&mut client, request.clone())), Some(-32603));

    client.forward_answered(json!(1), Ok(json!({})));
    assert!(matches!(receive(&mut client, request), Command::Forward { .. }));
}

#[test]
fn it_is_told_the_agents_own_capabilities_but_for_those_of_the_bridge() {
    let handshake = json!({
        "protocolVersion": 1,
        "agentCapabilities": {"promptCapabilities": {"image": true}, "sessionCapabilities": {"list": {}}},
        "authMethods": [{"id": "login"}],
        "xOdd": true,
    });
    let expected = json!({
        "protocolVersion": 1,
        "agentCapabilities": {
            "promptCapabilities": {"image": true},
            "sessionCapabilities": {"close": {}, "resume": {}},
            "loadSession": true,
            "mcpCapabilities": {},
        },
        "authMethods": [],
        "xOdd": true,
    });
    assert_eq!(json!(Client::default().initialized(json!(1), Ok(handshake)))["result"], expected);
}

#[test]
fn it_joins_under_its_own_name_or_the_agents() {
    let cases = [
        ("session/new", Start::End, session("a")),
        ("session/resume", Start::End, "mine".into()),
        ("session/load", Start::Beginning, "mine".into()),
    ];
    for (method, expected_start, expected_name) in cases {
        let mut sim = Sim::new();
        let mut client = Client::default();
        let command = receive(&mut client, json!({"id": 1, "method": method, "params": {"sessionId": "mine"}}));
        let Command::Join { request, name, start } = command else { panic!("{command:?}") };
        assert_eq!(start, expected_start);

        sim.event(|bridge, _| bridge.need_session(&id("a"), Ticket(1)));
        let response = client.joined(request, name, sim.answers[&Ticket(1)].clone());
        assert_eq!(json!(response)["result"], json!({"sessionId": expected_name, "xOdd": true}));
    }
}

#[test]
fn its_other_messages_reach_the_agent_under_the_agents_name_for_the_session() {
    let mut sim = Sim::new();
    let params = json!({"sessionId": "mine", "xOdd": true});
    sim.event(|bridge, _| bridge.forward_request(&id("a"), "_test/echo".into(), params.clone(), Ticket(1)));
    sim.event(|bridge, _| bridge.forward_notification(&id("a"), "_test/news".into(), params));
    for message in &sim.sent[2..] {
        assert_eq!(json!(message)["params"], json!({"sessionId": session("a"), "xOdd": true}));
    }
    assert!(sim.methods().ends_with(&["_test/echo", "_test/news"]));

    sim.answer("_test/echo", Err(json!({"code": 7, "xOdd": true})));
    let response = joined().forward_answered(json!(1), sim.answers[&Ticket(1)].clone());
    assert_eq!(json!(response)["error"], json!({"code": 7, "xOdd": true}));
    assert_eq!(receive(&mut joined(), json!({"method": "$/cancel_request"})), Command::Nothing);
}

#[test]
fn its_prompt_gets_the_agents_response_with_the_recorded_ending() {
    let mut sim = Sim::new();
    for (ticket, turn) in [(1, "one"), (2, "two"), (3, "three")] {
        sim.try_prompt("a", turn, Origin::Client(Ticket(ticket))).unwrap();
    }
    sim.cancel("a", Some("three"));
    sim.event(|bridge, now| bridge.cancel_running(&id("a"), now));
    sim.answer_prompt("a", Ok(json!({"stopReason": "end_turn", "xOdd": true})));
    sim.exit(9);

    let response = |ticket| json!(joined().prompt_answered(json!(1), "", sim.answers[&Ticket(ticket)].clone()));
    assert_eq!(response(1)["result"], json!({"stopReason": "cancelled", "xOdd": true}));
    assert_eq!(
        response(2)["error"],
        json!({"code": -32603, "message": "the agent exited with code 9", "data": {"stderr": "last words"}})
    );
    assert_eq!(response(3)["result"], json!({"stopReason": "cancelled"}));
}

#[test]
fn history_is_replayed_as_updates_without_its_own_prompts() {
    let mut sim = Sim::in_turn();
    sim.say("a", "hello");
    sim.answer_prompt("a", Err(json!({"message": "failed"})));
    let texts = |client: &Client| {
        let updates = sim.history["a"].iter().flat_map(|entry: &Event| client.replay(entry.clone()));
        Vec::from_iter(updates.map(|update| json!(update)["params"]["update"]["content"]["text"].clone()))
    };

    let mut client = joined();
    assert_eq!(texts(&client), ["one", "hello", "\n[ptyard] failed\n"]);
    client.prompt_queued("one".into());
    assert_eq!(texts(&client), ["hello"]);
    assert_eq!(
        receive(&mut client, json!({"method": "session/cancel"})),
        Command::Cancel { turns: vec!["one".into()] }
    );

    receive(&mut client, json!({"id": 1, "method": "session/close"}));
    assert!(texts(&client).is_empty());
}

#[test]
fn each_client_is_offered_a_permission_once_and_told_when_it_has_been_answered() {
    let mut sim = Sim::in_turn();
    sim.ask("a", 1, json!({"kind": "edit", "xOdd": true}));
    let permission = sim.pending("a").remove(0);
    assert!(Client::default().sync_permissions(sim.conversation("a")).is_empty());

    let mut quick = joined();
    let mut slow = joined();
    let mut undecided = joined();
    for client in [&mut quick, &mut slow, &mut undecided] {
        let offer = json!(client.sync_permissions(sim.conversation("a")));
        assert_eq!(offer[0]["params"]["sessionId"], "mine");
        assert_eq!(offer[0]["params"]["toolCall"], json!({"kind": "edit", "xOdd": true}));
        assert_eq!(offer[0]["params"]["options"].as_array().unwrap().len(), 2);
    }

    let closed = json!({"id": 1, "result": {"outcome": {"outcome": "cancelled"}}});
    assert_eq!(receive(&mut undecided, closed), Command::Nothing);
    assert!(undecided.sync_permissions(sim.conversation("a")).is_empty());

    let chosen = json!({"id": 1, "result": {"outcome": {"outcome": "selected", "optionId": "no"}}});
    assert_eq!(
        receive(&mut quick, chosen.clone()),
        Command::Decide { permission: permission.clone(), option: "no".into() }
    );
    sim.decide("a", &permission, "no").unwrap();

    assert!(quick.sync_permissions(sim.conversation("a")).is_empty());
    let withdrawal = json!([{"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": 1}}]);
    assert_eq!(json!(slow.sync_permissions(sim.conversation("a"))), withdrawal);
    assert_eq!(receive(&mut slow, chosen), Command::Nothing);
}

#[test]
fn the_agents_request_is_taken_only_by_a_client_that_can_answer_it() {
    let take = || Some("handle");
    assert_eq!(Client::default().agent_request("_test/question", &json!({}), take), None);

    let mut client = joined();
    assert_eq!(client.agent_request("_test/question", &json!({}), || None), None);
    for _ in 0..IN_FLIGHT {
        assert!(client.agent_request("_test/question", &json!({}), take).is_some());
    }
    assert_eq!(client.agent_request("_test/question", &json!({}), take), None);

    let command = receive(&mut client, json!({"id": 1, "result": 42}));
    assert_eq!(command, Command::AnswerAgent { request: "handle", outcome: Ok(json!(42)) });
}
