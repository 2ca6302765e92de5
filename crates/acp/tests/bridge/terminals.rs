//! ACP's `terminal/*`.

use ptyard_acp::{ConversationEffect, Message, Record, TerminalCommand};
use ptyard_protocol::agent::Event;
use ptyard_protocol::command::Process;
use ptyard_protocol::limits;
use ptyard_protocol::link::Policy;
use serde_json::{Value, json};

use crate::sim::{Action, Sim, id};

fn allowing() -> Sim {
    let mut sim = Sim::new();
    sim.set_policy("execute", Policy::Allow);
    sim.prompt("a", "one");
    sim
}

/// The commands that the sidecar was told to start, with their ids.
fn started(sim: &Sim) -> Vec<(String, TerminalCommand)> {
    let mut commands = Vec::new();
    for effect in &sim.commands {
        if let ConversationEffect::StartCommand { id, command, .. } = effect {
            commands.push((id.clone(), command.clone()));
        }
    }
    commands
}

fn ask_to_create(sim: &mut Sim, request: u64) {
    sim.request("a", request, "terminal/create", json!({"command": "make"}));
}

/// Returns the id of a terminal whose command runs.
fn create(sim: &mut Sim, params: Value) -> String {
    sim.request("a", 0, "terminal/create", params);
    let (terminal, _) = started(sim).pop().unwrap();
    sim.event(|bridge, _| bridge.command_started(&id("a"), &terminal, Ok(())));
    terminal
}

fn call(sim: &mut Sim, request: u64, method: &str, terminal: &str) {
    sim.request("a", request, &format!("terminal/{method}"), json!({"terminalId": terminal}));
}

fn print(sim: &mut Sim, terminal: &str, text: &str) {
    sim.event(|bridge, _| bridge.command_printed(&id("a"), terminal, text.as_bytes()));
}

fn end(sim: &mut Sim, terminal: &str, code: i32, signal: Option<&str>) {
    sim.event(|bridge, _| bridge.command_ended(&id("a"), terminal, code, signal.map(String::from)));
}

/// Null while there is none.
fn result(sim: &Sim, request: u64) -> Value {
    let found = sim.sent.iter().find_map(|message| match message {
        Message::Response { id, outcome: Ok(result) } if *id == request => Some(result.clone()),
        _ => None,
    });
    found.unwrap_or_default()
}

#[test]
fn a_terminal_gives_the_end_of_its_output_and_its_exit_until_it_is_released() {
    let mut sim = allowing();
    let terminal = create(&mut sim, json!({"command": "make", "outputByteLimit": 4}));
    assert_eq!(result(&sim, 0), json!({"terminalId": terminal}));

    print(&mut sim, &terminal, "abc");
    call(&mut sim, 1, "output", &terminal);
    call(&mut sim, 2, "wait_for_exit", &terminal);
    assert_eq!(result(&sim, 1), json!({"output": "abc", "truncated": false}));
    assert_eq!(result(&sim, 2), Value::Null);

    print(&mut sim, &terminal, "def");
    end(&mut sim, &terminal, 3, None);
    call(&mut sim, 3, "output", &terminal);
    assert_eq!(result(&sim, 2), json!({"exitCode": 3}));
    assert_eq!(result(&sim, 3), json!({"output": "cdef", "truncated": true, "exitStatus": {"exitCode": 3}}));

    call(&mut sim, 4, "release", &terminal);
    call(&mut sim, 5, "output", &terminal);
    assert_eq!(result(&sim, 4), json!({}));
    assert_eq!(sim.responses(5), ["this session has no such terminal"]);
    assert_eq!(sim.commands.len(), 1, "a command that has ended is left alone");
}

#[test]
fn kill_and_release_end_the_command_and_answer_once_it_has_gone() {
    for method in ["kill", "release"] {
        let mut sim = allowing();
        let terminal = create(&mut sim, json!({"command": "make"}));
        call(&mut sim, 1, "wait_for_exit", &terminal);
        call(&mut sim, 2, method, &terminal);
        assert_eq!(sim.commands[1], ConversationEffect::EndCommand { id: terminal.clone() });
        assert_eq!(result(&sim, 2), Value::Null);

        end(&mut sim, &terminal, 143, Some("SIGTERM"));
        assert_eq!(result(&sim, 1), json!({"signal": "SIGTERM"}));
        assert_eq!(result(&sim, 2), json!({}));
    }
}

#[test]
fn a_lone_command_line_goes_to_a_shell_and_arguments_never_do() {
    let direct = |words: &[&str]| Process::new(words.iter().copied());
    let by_shell = Process { shell: Some("ls|wc".into()), ..Process::default() };
    let cases = [
        (json!({"command": "./build.sh"}), direct(&["./build.sh"]), "./build.sh"),
        (json!({"command": "echo", "args": ["it's $x"]}), direct(&["echo", "it's $x"]), r"echo 'it'\''s $x'"),
        (json!({"command": "ls|wc", "args": null}), by_shell, "ls|wc"),
    ];
    for (params, process, line) in cases {
        let mut sim = allowing();
        create(&mut sim, params);

        let process = Process { env: Some([].into()), ..process };
        assert_eq!(started(&sim)[0].1, TerminalCommand { process, line: line.into() });
    }
}

#[test]
fn a_command_starts_in_its_conversations_directory_unless_it_names_another() {
    for (cwd, expected) in [(Value::Null, "app"), (json!("/tmp"), "/tmp")] {
        let mut sim = allowing();
        sim.add("c", Record { working_dir: Some("app".into()), ..Record::default() });
        sim.prompt("c", "one");
        sim.request("c", 1, "terminal/create", json!({"command": "pwd", "cwd": cwd}));

        assert_eq!(started(&sim)[0].1.process.cwd.as_deref(), Some(expected));
    }
}

#[test]
fn a_request_that_cannot_be_served_runs_nothing_and_says_why() {
    let make = json!({"command": "make"});
    let cases: [(Action, &str, Value, &str); 6] = [
        (|_| {}, "a", json!({}), "missing field `command`"),
        (|_| {}, "a", json!({"command": "ls", "cwd": "here"}), "cwd must be an absolute path"),
        (|_| {}, "unknown", make.clone(), "there is no such session"),
        (|sim| sim.set_policy("execute", Policy::Deny), "a", make.clone(), "permission to execute was denied"),
        (|sim| sim.end_turn("a"), "a", make.clone(), "a command can start only during a turn"),
        (|sim| drop(sim.cancel("a", None)), "a", make, "a command can start only during a turn"),
    ];
    for (action, name, params, cause) in cases {
        let mut sim = allowing();
        action(&mut sim);
        sim.request(name, 1, "terminal/create", params);

        assert_eq!(sim.responses(1), [cause]);
        assert_eq!(started(&sim), []);
    }
}

#[test]
fn under_ask_a_person_decides_on_a_command_that_the_agent_did_not_ask_about() {
    for (option, runs) in [("allow_once", 1), ("reject_once", 0)] {
        let mut sim = Sim::in_turn();
        sim.request("a", 1, "terminal/create", json!({"command": "make", "env": [{"name": "CC", "value": "a b"}]}));
        let asked = sim.conversation("a").status().pending_permissions.remove(0);
        assert_eq!(asked.kind, "execute");
        assert_eq!(asked.tool_call["title"], "CC='a b' make");
        assert_eq!(started(&sim), []);

        sim.decide("a", &asked.id, option).unwrap();
        assert_eq!(started(&sim).len(), runs);

        ask_to_create(&mut sim, 2);
        assert_eq!(sim.pending("a").len(), 1, "the answer was for one command");
    }
}

#[test]
fn under_ask_each_approval_that_the_agent_got_covers_one_command_of_that_turn() {
    let cases: [(&str, &str, Action, usize); 4] = [
        ("execute", "once", |_| {}, 1),
        ("execute", "no", |_| {}, 0),
        ("edit", "once", |_| {}, 0),
        (
            "execute",
            "once",
            |sim| {
                sim.end_turn("a");
                sim.prompt("a", "two");
            },
            0,
        ),
    ];
    for (kind, option, action, runs) in cases {
        let mut sim = Sim::in_turn();
        sim.ask("a", 1, json!({"kind": kind}));
        sim.decide("a", &sim.pending("a")[0], option).unwrap();
        action(&mut sim);

        ask_to_create(&mut sim, 2);
        ask_to_create(&mut sim, 3);
        assert_eq!(started(&sim).len(), runs);
        assert_eq!(sim.pending("a").len(), 2 - runs);
    }
}

#[test]
fn an_approval_that_named_a_command_covers_no_other() {
    let cases = [
        (json!("ls -l"), json!({"command": "ls -l"}), 1),
        (json!("ls -l"), json!({"command": "ls", "args": ["-l"]}), 1),
        (json!("ls -l"), json!({"command": "/bin/bash", "args": ["-c", "ls -l"]}), 1),
        (json!(["ls", "-l"]), json!({"command": "ls", "args": ["-l"]}), 1),
        (json!("ls -l"), json!({"command": "ls -l; make"}), 0),
        (json!("ls -l"), json!({"command": "./sh", "args": ["-c", "ls -l"]}), 0),
        (json!(["ls", "-l"]), json!({"command": "make"}), 0),
        (json!(7), json!({"command": "make"}), 0),
    ];
    for (approved, params, runs) in cases {
        let mut sim = Sim::in_turn();
        sim.ask("a", 1, json!({"kind": "execute", "rawInput": {"command": approved}}));
        sim.decide("a", &sim.pending("a")[0], "once").unwrap();

        sim.request("a", 2, "terminal/create", params.clone());
        assert_eq!(started(&sim).len(), runs, "{params}");
        assert_eq!(sim.pending("a").len(), 1 - runs);
    }
}

#[test]
fn the_requests_that_wait_for_a_terminal_are_limited_but_it_can_still_be_released() {
    let mut sim = allowing();
    let terminal = create(&mut sim, json!({"command": "make"}));
    for request in 1..=17 {
        call(&mut sim, request, "wait_for_exit", &terminal);
    }
    call(&mut sim, 18, "release", &terminal);
    end(&mut sim, &terminal, 0, None);

    assert_eq!(result(&sim, 16), json!({"exitCode": 0}));
    assert_eq!(sim.responses(17), ["16 requests are waiting for this terminal, which is the limit"]);
    assert_eq!(result(&sim, 18), json!({}));
}

#[test]
fn a_cancel_ends_the_turns_commands_and_turns_down_those_that_wait() {
    let mut sim = Sim::in_turn();
    ask_to_create(&mut sim, 1);

    sim.cancel("a", None);

    assert_eq!(sim.commands, [ConversationEffect::EndCommandsOf { turn: "one".into() }]);
    assert_eq!(sim.responses(1), ["permission to execute was denied"]);
}

#[test]
fn terminals_that_are_not_released_are_limited_and_go_with_the_agent() {
    let mut sim = allowing();
    for _ in 0..limits::AGENT_COMMANDS {
        let terminal = create(&mut sim, json!({"command": "make", "outputByteLimit": u64::MAX}));
        print(&mut sim, &terminal, "a");
    }
    ask_to_create(&mut sim, 1);
    assert_eq!(sim.responses(1), ["64 terminals have not been released, which is the limit"]);
    assert!(sim.bridge.terminal_memory() > 0);

    sim.exit(1);
    assert_eq!(sim.bridge.terminal_memory(), 0);
}

#[test]
fn a_conversation_cannot_use_anothers_terminal() {
    let mut sim = allowing();
    sim.prompt("b", "one");
    let terminal = create(&mut sim, json!({"command": "make"}));

    sim.request("b", 1, "terminal/kill", json!({"terminalId": terminal}));

    assert_eq!(sim.responses(1), ["this session has no such terminal"]);
}

#[test]
fn a_tool_call_shows_the_output_in_place_of_a_terminal_that_no_client_has() {
    let mut sim = allowing();
    let terminal = create(&mut sim, json!({"command": "make"}));
    print(&mut sim, &terminal, "one\n");
    let content = json!([{"type": "terminal", "terminalId": terminal}]);
    sim.update("a", json!({"sessionUpdate": "tool_call", "toolCallId": "c", "content": content}));

    print(&mut sim, &terminal, "```\n");
    end(&mut sim, &terminal, 0, None);
    call(&mut sim, 1, "release", &terminal);
    sim.update("a", json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "completed"}));

    let mut shown = Vec::new();
    for entry in &sim.history["a"] {
        if let Event::Update { update, .. } = entry {
            shown.push(update["content"][0]["content"]["text"].clone());
        }
    }
    assert_eq!(shown, ["```\none\n```", "````\none\n```\n````"]);
}
