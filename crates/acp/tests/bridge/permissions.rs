//! Requests for permission, and the agent's use of the workspace's files.

use ptyard_protocol::agent::{ConversationPhase, Event};
use ptyard_protocol::limits;
use ptyard_protocol::link::Policy;
use serde_json::{Value, json};

use crate::sim::{Action, Sim, Step};

/// The last answer in the history.
fn recorded_answer(sim: &Sim) -> String {
    for entry in sim.history["a"].iter().rev() {
        if let Event::PermissionAnswered { allowed, by, .. } = entry {
            return format!("{} by {by}", if *allowed { "allowed" } else { "refused" });
        }
    }
    "nothing".into()
}

fn write_file(sim: &mut Sim, request: u64) {
    sim.request("a", request, "fs/write_text_file", json!({"path": "/workspace/f", "content": "text"}));
}

#[test]
fn the_policy_answers_by_kind_and_never_allows_what_it_cannot_understand() {
    let cases = [
        (json!({"kind": "read"}), vec!["once"], "allowed by policy"),
        (json!({"kind": "execute"}), vec!["no"], "refused by policy"),
        (json!({"kind": "switch_mode"}), vec![], "nothing"),
        (json!({"toolCallId": "announced"}), vec!["no"], "refused by policy"),
        (json!({"toolCallId": "announced", "kind": null}), vec!["no"], "refused by policy"),
        (json!({"toolCallId": "unknown"}), vec!["once"], "allowed by policy"),
        (json!({"kind": "its_own_kind", "status": 7}), vec!["once"], "allowed by policy"),
        (json!({"kind": ["execute"]}), vec!["no"], "refused by ptyard"),
        (json!({"kind": {"read": null}}), vec!["no"], "refused by ptyard"),
        (json!("execute"), vec!["no"], "refused by ptyard"),
        (json!(null), vec!["no"], "refused by ptyard"),
    ];
    for (tool_call, responses, recorded) in cases {
        let mut sim = Sim::in_turn();
        sim.set_policy("default", Policy::Allow);
        sim.set_policy("execute", Policy::Deny);
        sim.set_policy("switch_mode", Policy::Ask);
        sim.update("a", json!({"sessionUpdate": "tool_call", "toolCallId": "announced", "kind": "execute"}));

        sim.ask("a", 1, tool_call.clone());
        assert_eq!(sim.responses(1), responses, "{tool_call}");
        assert_eq!(recorded_answer(&sim), recorded, "{tool_call}");
    }
}

#[test]
fn the_policy_takes_the_narrowest_option_and_otherwise_cancels() {
    let option = |id: &str, kind: &str| json!({"optionId": id, "kind": kind});
    let cases = [
        (Policy::Allow, json!([option("wide", "allow_always"), option("narrow", "allow_once")]), "narrow"),
        (Policy::Allow, json!([7, option("wide", "allow_always")]), "wide"),
        (Policy::Allow, json!([option("odd", "allow_everything")]), "cancelled"),
        (Policy::Allow, json!([{"kind": "allow_once"}]), "cancelled"),
        (Policy::Allow, Value::Null, "cancelled"),
        (Policy::Deny, json!([option("wide", "reject_always"), option("narrow", "reject_once")]), "narrow"),
        (Policy::Deny, json!([option("yes", "allow_once")]), "cancelled"),
    ];
    for (policy, options, response) in cases {
        let mut sim = Sim::in_turn();
        sim.set_policy("edit", policy);
        sim.request("a", 1, "session/request_permission", json!({"toolCall": {"kind": "edit"}, "options": options}));
        assert_eq!(sim.responses(1), [response], "{options}");
    }
}

#[test]
fn a_person_chooses_among_the_options_on_offer_and_the_first_answer_wins() {
    let mut sim = Sim::in_turn();
    sim.ask("a", 1, json!({"kind": "edit", "title": "secret"}));
    let permission = sim.pending("a").remove(0);
    assert_eq!(sim.conversation("a").status().phase, ConversationPhase::AwaitingPermission);
    assert!(!json!(sim.conversation("a").report()).to_string().contains("secret"));

    let refusal = sim.decide("a", &permission, "always").unwrap_err();
    assert_eq!(refusal.to_string(), r#"optionId "always" is not one of ["once", "no"]"#);
    sim.decide("a", &permission, "no").unwrap();
    assert!(sim.decide("a", &permission, "once").unwrap_err().to_string().starts_with("no permission request"));

    assert_eq!(sim.responses(1), ["no"]);
    assert_eq!(recorded_answer(&sim), "refused by ada");
}

#[test]
fn no_request_outlives_its_turn() {
    let endings: [Action; 2] = [|sim| drop(sim.cancel("a", None)), |sim| sim.end_turn("a")];
    for end in endings {
        let mut sim = Sim::in_turn();
        sim.set_policy("read", Policy::Allow);
        sim.ask("a", 1, json!({"kind": "edit"}));
        end(&mut sim);
        sim.ask("a", 2, json!({"kind": "read"}));

        assert_eq!(sim.responses(1), ["cancelled"]);
        assert_eq!(sim.responses(2), ["cancelled"]);
        assert_eq!(recorded_answer(&sim), "refused by ptyard");
        assert!(sim.pending("a").is_empty());
    }
}

#[test]
fn requests_beyond_the_limit_are_rejected() {
    let mut sim = Sim::in_turn();
    let limit = limits::PENDING_PERMISSIONS as u64;
    for request in 0..=limit {
        sim.ask("a", request, json!({"kind": "edit"}));
    }
    assert_eq!(sim.pending("a").len(), limits::PENDING_PERMISSIONS);
    assert_eq!(sim.responses(limit), ["no"]);
    assert_eq!(recorded_answer(&sim), "refused by ptyard");
}

#[test]
fn nothing_is_allowed_that_the_history_does_not_have() {
    let failures: [fn(&Event) -> bool; 2] = [
        |entry| matches!(entry, Event::PermissionRequested { .. }),
        |entry| matches!(entry, Event::PermissionAnswered { .. }),
    ];
    for unwritable in failures {
        let mut sim = Sim::in_turn();
        sim.set_policy("execute", Policy::Allow);
        sim.unwritable = unwritable;
        sim.ask("a", 1, json!({"kind": "execute"}));
        assert_eq!(sim.responses(1), ["cancelled"]);
        assert!(!recorded_answer(&sim).starts_with("allowed"));

        let mut sim = Sim::in_turn();
        sim.unwritable = unwritable;
        write_file(&mut sim, 1);
        for permission in sim.pending("a") {
            sim.decide("a", &permission, "allow_once").unwrap();
        }
        assert!(sim.files.is_empty());
        assert_eq!(sim.responses(1), ["permission to edit was denied"]);
    }
}

#[test]
fn an_answer_reaches_the_agent_only_once_the_history_has_it() {
    let mut sim = Sim::in_turn();
    sim.set_policy("execute", Policy::Allow);
    sim.delayed = vec![Step::Confirm];

    sim.ask("a", 1, json!({"kind": "execute"}));
    sim.complete_oldest();
    assert!(recorded_answer(&sim).starts_with("allowed"));
    assert!(sim.responses(1).is_empty());

    sim.complete_oldest();
    assert_eq!(sim.responses(1), ["once"]);
}

#[test]
fn a_file_request_follows_the_policy_for_its_kind() {
    let cases = [
        ("a", "fs/read_text_file", Policy::Allow, 1, vec![]),
        ("a", "fs/read_text_file", Policy::Deny, 0, vec!["permission to read was denied"]),
        ("a", "fs/read_text_file", Policy::Ask, 0, vec![]),
        ("a", "fs/write_text_file", Policy::Allow, 0, vec!["permission to edit was denied"]),
        ("unknown", "fs/read_text_file", Policy::Allow, 1, vec![]),
        ("unknown", "fs/read_text_file", Policy::Ask, 0, vec!["permission to read was denied"]),
    ];
    for (name, method, policy, served, responses) in cases {
        let mut sim = Sim::in_turn();
        sim.set_policy("default", Policy::Deny);
        sim.set_policy("read", policy);
        sim.request(name, 1, method, json!({"path": "/workspace/f"}));
        assert_eq!(sim.files.len(), served, "{name} {method} {policy:?}");
        assert_eq!(sim.responses(1), responses, "{name} {method} {policy:?}");
    }
}

#[test]
fn an_approval_covers_its_kind_of_file_request_until_the_turn_ends() {
    let mut sim = Sim::in_turn();
    write_file(&mut sim, 1);
    let asked = sim.conversation("a").status().pending_permissions.remove(0);
    assert_eq!(asked.tool_call["content"], json!([{"type": "diff", "path": "/workspace/f", "newText": "text"}]));
    sim.decide("a", &asked.id, "reject_once").unwrap();
    assert_eq!(sim.responses(1), ["permission to edit was denied"]);

    write_file(&mut sim, 2);
    sim.decide("a", &sim.pending("a")[0], "allow_once").unwrap();
    write_file(&mut sim, 3);
    sim.request("a", 4, "fs/read_text_file", json!({"path": "/workspace/f"}));
    assert_eq!(sim.files.len(), 2);

    sim.end_turn("a");
    sim.prompt("a", "two");
    write_file(&mut sim, 5);
    assert_eq!(sim.files.len(), 2);
    assert_eq!(sim.pending("a").len(), 1);
}
