//! What a session is opened with, the mode that it keeps, and the agents that have a profile.

use ptyard_acp::{Record, Ticket};
use ptyard_protocol::agent::Event;
use ptyard_protocol::link::Policy;
use serde_json::{Value, json};

use crate::sim::{Sim, Step, id, session};

const CLAUDE: &str = "@agentclientprotocol/claude-agent-acp";

fn named(name: &str, own_name: &str) -> Sim {
    let mut sim = Sim::new();
    sim.handshake["agentInfo"] = json!({"name": own_name});
    sim.configure(|settings| settings.name = Some(name.into()));
    sim
}

/// The conversation `old` has had a session in this mode, and the test answers the request to load it.
fn loading(mode: Option<&str>) -> Sim {
    let mut sim = Sim::new();
    sim.handshake["agentCapabilities"] = json!({"loadSession": true});
    sim.delayed = vec![Step::OpenSession];
    let acp_session_id = Some(session("old"));
    sim.add("old", Record { acp_session_id, prompted: true, mode: mode.map(String::from), ..Record::default() });
    sim.prompt("old", "one");
    sim
}

fn modes(current: &str) -> Value {
    json!({"sessionId": session("a"), "modes": {"currentModeId": current}})
}

fn mode_option(current: &str) -> Value {
    json!([{"id": "agent", "category": "mode", "currentValue": current}])
}

fn params_of(sim: &Sim, method: &str) -> Value {
    sim.sent.iter().map(|message| json!(message)).rfind(|message| message["method"] == method).unwrap()["params"].take()
}

fn ask_for_mode(sim: &mut Sim, mode: &str) {
    let params = json!({"sessionId": "mine", "modeId": mode});
    sim.event(|bridge, _| bridge.forward_request(&id("a"), "session/set_mode".into(), params, Ticket(1)));
}

#[test]
fn mcp_servers_go_with_a_new_session_and_a_loaded_one_if_the_agent_can_reach_them() {
    let servers = json!([
        {"name": "notes", "command": "notes", "args": ["-v"], "env": [["A", "1"]]},
        {"name": "docs", "url": "http://docs/mcp", "headers": [["X-Team", "a"]]},
    ]);
    let expected = json!([
        {"name": "notes", "command": "notes", "args": ["-v"], "env": [{"name": "A", "value": "1"}]},
        {"type": "http", "name": "docs", "url": "http://docs/mcp", "headers": [{"name": "X-Team", "value": "a"}]},
    ]);
    let mut sim = Sim::new();
    sim.configure(|settings| settings.mcp_servers = serde_json::from_value(servers).unwrap());

    sim.prompt("a", "refused");
    let refusal = r#"error: the agent cannot use the MCP server "docs", since it does not support the type http"#;
    assert_eq!(sim.ending("a", "refused"), refusal);

    sim.handshake["agentCapabilities"] = json!({"loadSession": true, "mcpCapabilities": {"http": true}});
    sim.prompt("a", "one");
    sim.exit(1);
    sim.prompt("a", "two");
    for method in ["session/new", "session/load"] {
        assert_eq!(params_of(&sim, method)["mcpServers"], expected);
    }
}

#[test]
fn a_load_that_wants_a_login_fails_the_turn_and_keeps_the_session_for_later() {
    let mut sim = loading(None);

    sim.answer("session/load", Err(json!({"code": -32000, "message": "Authentication required"})));

    assert_eq!(sim.ending("old", "one"), "error: Authentication required");
    assert_eq!(sim.methods(), ["initialize", "session/load"]);
    assert_eq!(sim.conversation("old").record().acp_session_id, Some(session("old")));
}

#[test]
fn a_mode_is_restored_before_the_prompt_in_the_form_that_the_agent_has() {
    let cases = [
        (modes("build"), Some(("session/set_mode", "modeId"))),
        (json!({"configOptions": mode_option("build")}), Some(("session/set_config_option", "value"))),
        (modes("plan"), None),
        (json!({}), None),
    ];
    for (loaded, request) in cases {
        let mut sim = loading(Some("plan"));
        sim.answer("session/load", Ok(loaded));

        if let Some((method, member)) = request {
            assert_eq!(sim.prompted(), [""; 0]);
            assert_eq!(params_of(&sim, method)[member], "plan");
            sim.update("old", json!({"sessionUpdate": "current_mode_update", "currentModeId": "build"}));
            sim.answer(method, Ok(json!({})));
        }
        assert_eq!(sim.prompted().len(), 1);
        assert_eq!(sim.conversation("old").record().mode.as_deref(), Some("plan"));
    }
}

#[test]
fn a_mode_that_cannot_be_restored_is_given_up_with_a_notice() {
    let mut sim = loading(Some("plan"));
    sim.answer("session/load", Ok(modes("build")));

    sim.answer("session/set_mode", Err(json!({"message": "no such mode"})));

    let text = r#"The agent could not take the mode "plan" (no such mode), and goes on in its default one."#;
    assert!(sim.history["old"].contains(&Event::Notice { text: text.into() }));
    assert_eq!(sim.conversation("old").record().mode, None);
    assert_eq!(sim.prompted().len(), 1);
}

#[test]
fn the_mode_that_the_agent_accepted_or_announced_last_is_stored_and_shown_to_who_joins() {
    let mut sim = named("gemini", "gemini-cli");
    sim.delayed = vec![Step::OpenSession];
    ask_for_mode(&mut sim, "plan");
    sim.answer("session/new", Ok(modes("default")));
    sim.answer("session/set_mode", Ok(json!({})));
    assert_eq!(sim.saved["a"].mode.as_deref(), Some("plan"));

    sim.answers.clear();
    ask_for_mode(&mut sim, "yolo");
    sim.answer("session/set_mode", Err(json!({"message": "untrusted folder"})));
    sim.event(|bridge, _| bridge.need_session(&id("a"), Ticket(2)));
    assert_eq!(sim.answers[&Ticket(2)], Ok(modes("plan")));

    let announcements = [
        json!({"sessionUpdate": "current_mode_update", "currentModeId": "0"}),
        json!({"sessionUpdate": "config_option_update", "configOptions": mode_option("1")}),
    ];
    for (index, update) in announcements.into_iter().enumerate() {
        sim.update("a", update);
        assert_eq!(sim.saved["a"].mode, Some(index.to_string()));
    }
}

#[test]
fn what_geminis_model_says_cannot_end_plan_mode() {
    let mut sim = named("gemini", "gemini-cli");
    sim.prompt("a", "one");
    let exit =
        |status| json!({"sessionUpdate": "tool_call_update", "toolCallId": "exit_plan_mode__1", "status": status});

    sim.say("a", "[MODE_UPDATE] plan");
    sim.say("a", "[MODE_UPDATE] default");
    sim.update("a", exit("failed"));
    assert_eq!(sim.saved["a"].mode.as_deref(), Some("plan"));

    sim.update("a", exit("completed"));
    assert_eq!(sim.saved["a"].mode.as_deref(), Some("default"));
}

#[test]
fn a_new_session_takes_over_only_plan_mode_and_codex_no_mode_at_all() {
    for (saved, kept) in [("auto", None), ("plan", Some("plan"))] {
        let mut sim = loading(Some(saved));
        sim.answer("session/load", Err(json!({"message": "it is another agent's"})));
        sim.answer("session/new", Ok(modes("default")));

        assert_eq!(sim.methods().contains(&"session/set_mode"), kept.is_some());
        assert_eq!(sim.saved["old"].mode.as_deref(), kept);
    }

    let mut sim = named("codex", "codex-acp");
    sim.handshake["agentCapabilities"] = json!({"loadSession": true});
    sim.delayed = vec![Step::OpenSession];
    let acp_session_id = Some(session("old"));
    sim.add("old", Record { acp_session_id, mode: Some("full-access".into()), ..Record::default() });
    sim.prompt("old", "one");
    sim.answer("session/load", Ok(modes("read-only")));
    assert_eq!(sim.methods(), ["initialize", "session/load", "session/prompt"]);
}

#[test]
fn another_program_under_a_profiles_file_name_gets_no_prompt() {
    let mut sim = named("codex", "other-codex");

    sim.prompt("a", "one");

    assert!(sim.ending("a", "one").contains(r#"is "other-codex", and spec.agent.name needs "codex-acp""#));
    assert_eq!(sim.methods(), ["initialize"]);
}

#[test]
fn codex_keeps_its_mode_and_its_tokens_are_added_up_call_by_call() {
    let mut sim = named("codex", "codex-acp");
    sim.prompt("a", "one");

    ask_for_mode(&mut sim, "full-access");
    assert!(sim.answers[&Ticket(1)].as_ref().unwrap_err().message.contains("act without asking"));
    assert!(!sim.methods().contains(&"session/set_mode"));

    for used in [110, 130] {
        sim.update("a", json!({"sessionUpdate": "usage_update", "used": used, "size": 1000}));
    }
    sim.answer_prompt("a", Ok(json!({"stopReason": "end_turn"})));
    assert_eq!(sim.saved["a"].usage.total_tokens, 240);
}

#[test]
fn claude_starts_in_its_manual_mode_and_in_plan_mode_only_a_person_allows_an_edit() {
    let mut sim = named("claude", CLAUDE);
    sim.set_policy("default", Policy::Allow);
    sim.delayed = vec![Step::OpenSession];
    sim.prompt("a", "one");
    sim.answer("session/new", Ok(modes("auto")));
    assert_eq!(params_of(&sim, "session/set_mode")["modeId"], "default");
    sim.answer("session/set_mode", Ok(json!({})));

    sim.ask("a", 1, json!({"kind": "edit"}));
    assert_eq!(sim.pending("a").len(), 0);
    sim.update("a", json!({"sessionUpdate": "current_mode_update", "currentModeId": "plan"}));
    sim.ask("a", 2, json!({"kind": "edit"}));
    assert_eq!(sim.pending("a").len(), 1);
}
