//! Whose command it is that opencode hands to the sidecar.

use std::path::Path;

use ptyard_acp::{Owner, Record, ShellCommand};
use serde_json::{Value, json};

use crate::sim::{Action, Sim, id};

fn announce(sim: &mut Sim, name: &str, input: Value) {
    sim.update(name, json!({"sessionUpdate": "tool_call", "toolCallId": "c", "rawInput": input}));
}

fn announce_make(sim: &mut Sim, name: &str) {
    announce(sim, name, json!({"command": "make"}));
}

/// The conversation's name, `later` or `nobody`.
fn claim(sim: &mut Sim, directory: &str, is_overdue: bool) -> String {
    let command =
        ShellCommand { line: "make", directory: Path::new(directory), workspace: Path::new("/w"), is_overdue };
    match sim.bridge.claim_command(&command) {
        Owner::Conversation { id, .. } => id.as_str().into(),
        Owner::NotYetKnown => "later".into(),
        Owner::Nobody => "nobody".into(),
    }
}

/// `a` and `b` work in `/w`, and `app` in `/w/app`.
fn three_at_work() -> Sim {
    let mut sim = Sim::in_turn();
    sim.add("app", Record { working_dir: Some("app".into()), ..Record::default() });
    sim.prompt("b", "one");
    sim.prompt("app", "one");
    sim
}

#[test]
fn the_only_conversation_at_work_owns_every_command() {
    let mut sim = Sim::new();
    assert_eq!(claim(&mut sim, "/w", false), "nobody");

    sim.prompt("b", "one");
    assert_eq!(claim(&mut sim, "/tmp", false), "b");

    sim.event(|bridge, now| bridge.cancel(&id("b"), None, now));
    assert_eq!(claim(&mut sim, "/w", false), "nobody");
}

#[test]
fn among_several_the_tool_calls_decide_and_a_doubt_leaves_it_to_nobody() {
    let twins: Action = |sim| {
        announce_make(sim, "a");
        announce_make(sim, "app");
    };
    let one_waits: Action = |sim| {
        announce_make(sim, "a");
        announce_make(sim, "b");
        sim.ask("a", 1, json!({"kind": "execute"}));
    };
    let two_subagents: Action = |sim| {
        announce(sim, "a", json!({"subagent_type": "general"}));
        announce(sim, "b", json!({"subagent_type": "general"}));
    };
    let cases: [(Action, &str, [&str; 2]); 10] = [
        (|_| {}, "/w", ["later", "nobody"]),
        (|sim| announce(sim, "b", json!({"command": "ls"})), "/w", ["later", "nobody"]),
        (|sim| announce_make(sim, "b"), "/w", ["b", "b"]),
        (|sim| announce(sim, "app", json!({"command": "make", "workdir": "src"})), "/w/app/src", ["app", "app"]),
        (|sim| announce_make(sim, "b"), "/linked", ["later", "b"]),
        (twins, "/w/app", ["app", "app"]),
        (twins, "/linked", ["later", "nobody"]),
        (one_waits, "/w", ["b", "b"]),
        (|sim| announce(sim, "b", json!({"subagent_type": "general"})), "/w", ["later", "b"]),
        (two_subagents, "/w", ["later", "nobody"]),
    ];
    for (row, (action, directory, owners)) in cases.into_iter().enumerate() {
        let found = [false, true].map(|is_overdue| {
            let mut sim = three_at_work();
            action(&mut sim);
            claim(&mut sim, directory, is_overdue)
        });
        assert_eq!(found, owners, "row {row}");
    }
}

#[test]
fn a_command_belongs_to_a_turn_only_where_its_conversation_is_certain() {
    let cases: [(&[&str], &str, bool); 3] =
        [(&["a"], "/w", true), (&["a", "b"], "/w", false), (&["a"], "/linked", false)];
    for (announcers, directory, is_certain) in cases {
        let mut sim = three_at_work();
        for name in announcers {
            announce_make(&mut sim, name);
        }

        let command = ShellCommand {
            line: "make",
            directory: Path::new(directory),
            workspace: Path::new("/w"),
            is_overdue: true,
        };
        let turn = is_certain.then(|| "one".into());
        assert_eq!(sim.bridge.claim_command(&command), Owner::Conversation { id: id("a"), turn });
    }
}

#[test]
fn a_tool_call_owns_one_command() {
    let mut sim = three_at_work();
    announce_make(&mut sim, "a");
    assert_eq!(claim(&mut sim, "/w", false), "a");

    announce_make(&mut sim, "a");
    assert_eq!(claim(&mut sim, "/w", false), "later");

    announce_make(&mut sim, "b");
    assert_eq!(claim(&mut sim, "/w", false), "b");
}
