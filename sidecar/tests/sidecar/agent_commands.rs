//! The agent's commands: through ACP's terminals, and through the sidecar's binary as opencode's shell.

use std::fs;
use std::os::unix::fs::symlink;

use http::Request;
use ptyard_protocol::agent::{AgentCommand, CommandEntry, CommandEvent, CommandLogPage, StopCause};
use ptyard_protocol::link::{Order, Policy};
use ptyard_protocol::routes::{Operation, Target};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::conversations::{prompt, turn, wait};
use crate::support::{Client, Events, Link, Pod, Response, orders};

/// Prints the pid of a daemon that it has started, and goes on for ever.
const WITH_DAEMON: &str = "(setsid sleep 1000 & echo $!); sleep 1000";

/// A pod with the conversation `talk`, and a client that follows its commands.
struct Watched {
    client: Client,
    link: Link,
    events: Events,
    pod: Pod,
}

impl Watched {
    async fn start(execute: Policy) -> Self {
        let pod = Pod::start();
        let mut settings = pod.settings();
        settings.agent.permissions.insert("execute".into(), execute);
        // By this word the sidecar takes it for opencode, and gives it the shell.
        settings.agent.command.splice(..0, ["env".into(), "AS=opencode".into()]);
        let mut link = pod.open_link().await;
        link.send(Order::Configure(settings)).await;
        link.send(orders::conversation("talk")).await;
        link.until("the conversation", |reports| reports.conversations.get("talk").map(drop)).await;

        let client = pod.client();
        let events = Events::open(&client, &log_path("follow=true")).await;
        Self { client, link, events, pod }
    }

    /// The next piece of any command's output.
    async fn output(&mut self) -> String {
        loop {
            if let CommandEvent::Output { text, .. } = self.events.next::<CommandEntry>().await.event {
                return text;
            }
        }
    }

    /// Why ptyard ended the next command to end, if it did.
    async fn end(&mut self) -> Option<StopCause> {
        loop {
            if let CommandEvent::Ended { stopped, .. } = self.events.next::<CommandEntry>().await.event {
                return stopped;
            }
        }
    }

    async fn page(&self, after: u64) -> CommandLogPage {
        self.client.send(Request::get(log_path(&format!("after={after}"))), "").await.json()
    }

    async fn post(&self, operation: Operation) -> Response {
        self.client.post(operation, "talk", json!({})).await
    }

    /// With an agent whose `SHELL` is the sidecar's binary. The sidecar's own link leads to this test's.
    async fn with_shell() -> Self {
        let watched = Self::start(Policy::Allow).await;
        turn(&watched.client, "link", "sh echo $SHELL >link").await;

        let link = watched.pod.read("link").trim().to_owned();
        fs::remove_file(&link).unwrap();
        symlink(env!("CARGO_BIN_EXE_ptyard-sidecar"), link).unwrap();
        watched
    }
}

fn log_path(query: &str) -> String {
    format!("{}?{query}", Target::from(Operation::ConversationCommands).sidecar_path("talk"))
}

/// Not by its command line, which is also empty for a moment during an `exec`.
fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/status", pid.trim())).is_ok_and(|status| !status.contains("(zombie)"))
}

#[tokio::test]
async fn the_agent_gets_a_commands_bytes_in_order_and_a_watcher_gets_plain_text() {
    let watched = Watched::start(Policy::Allow).await;
    let script = r"echo $A; echo two >&2; printf '\033[2J\033]0;title\007three\n'; pwd; exit 3";
    let params = json!({"command": "sh", "args": ["-c", script], "env": [{"name": "A", "value": "one"}], "cwd": "/"});

    let said = turn(&watched.client, "one", &format!("terminal {params}")).await.message.unwrap();

    let output = "one\ntwo\n\x1b[2J\x1b]0;title\x07three\n/\n";
    let expected = json!({"output": output, "truncated": false, "exitStatus": {"exitCode": 3}});
    assert_eq!(serde_json::from_str::<Value>(&said).unwrap(), expected);

    let entries = watched.page(0).await.entries;
    let [first, between @ .., last] = &entries[..] else { panic!("{entries:?}") };
    assert!(matches!(&first.event, CommandEvent::Started(started) if started.cwd == "/"));
    assert!(matches!(last.event, CommandEvent::Ended { exit_code: 3, stopped: None, .. }));
    let texts = between.iter().map(|entry| json!(entry)["text"].as_str().unwrap().to_owned());
    assert_eq!(String::from_iter(texts), "one\ntwo\nthree\n/\n");
    assert_eq!(watched.page(first.seq).await.entries, entries[1..]);
}

#[tokio::test]
async fn an_interrupt_ends_the_latest_command_with_its_daemon_and_the_turn_goes_on() {
    let mut watched = Watched::start(Policy::Allow).await;
    assert_eq!(watched.post(Operation::ConversationInterrupt).await.error().code, 409);
    turn(&watched.client, "server", "terminal-leave echo $$; exec sleep 1000").await;
    let server = watched.output().await;
    prompt(&watched.client, "one", &format!("terminal {WITH_DAEMON}\nsay and on")).await;
    let daemon = watched.output().await;
    assert!(is_alive(&daemon));

    let ended: AgentCommand = watched.post(Operation::ConversationInterrupt).await.json();

    assert_eq!(ended.command, WITH_DAEMON);
    assert!(!is_alive(&daemon) && is_alive(&server));
    assert_eq!(watched.end().await, Some(StopCause::Interrupted));
    let turn = wait(&watched.client, "one").await;
    assert_eq!(turn.stop_reason.as_deref(), Some("end_turn"));
    let message = turn.message.unwrap();
    assert!(message.contains("a person interrupted this command") && message.ends_with("and on"), "{message}");
    let history = watched.client.get(Operation::ConversationHistory, "talk").await;
    assert!(history.text().contains("interrupted the command: (setsid"));

    let again = watched.client.post(Operation::ConversationInterrupt, "talk", json!({"id": ended.id})).await;
    assert_eq!(again.error().code, 409);
    let first = json!({"id": watched.page(0).await.running[0].id});
    watched.client.post(Operation::ConversationInterrupt, "talk", first).await.text();
    assert!(!is_alive(&server));
}

#[tokio::test]
async fn a_cancel_ends_its_turns_command_and_the_agents_end_all_that_is_left() {
    let mut watched = Watched::start(Policy::Allow).await;
    turn(&watched.client, "earlier", "terminal setsid sleep 1000 & echo $!").await;
    let left_running = watched.output().await;
    assert_eq!(watched.end().await, None);
    prompt(&watched.client, "one", &format!("terminal {WITH_DAEMON}")).await;
    let daemon = watched.output().await;

    watched.post(Operation::ConversationCancel).await.text();
    assert!(!is_alive(&daemon) && is_alive(&left_running));
    assert_eq!(watched.end().await, Some(StopCause::Cancelled));

    watched.client.post(Operation::AgentStop, orders::WORKSPACE, json!({})).await.text();
    assert!(!is_alive(&left_running));
}

#[tokio::test]
async fn a_command_ends_with_the_pod_and_with_its_conversation() {
    for order in [Order::WindDown, Order::Forget { uid: "talk".into() }] {
        let mut watched = Watched::start(Policy::Allow).await;
        turn(&watched.client, "one", &format!("terminal-leave {WITH_DAEMON}")).await;
        let daemon = watched.output().await;

        watched.link.send(order).await;

        assert!(watched.end().await.is_some());
        assert!(!is_alive(&daemon));
    }
}

#[tokio::test]
async fn the_agent_can_kill_a_command_and_limit_its_output() {
    let watched = Watched::start(Policy::Allow).await;
    let gate = watched.pod.path("printed");
    let params = json!({"command": "seq 100000; touch printed; exec sleep 1000", "outputByteLimit": 13});

    let said = turn(&watched.client, "one", &format!("terminal-kill {} {params}", gate.display())).await.message;

    let expected = json!({"output": "99999\n100000\n", "truncated": true, "exitStatus": {"signal": "SIGTERM"}});
    assert_eq!(serde_json::from_str::<Value>(&said.unwrap()).unwrap(), expected);
}

#[tokio::test]
async fn a_command_that_is_denied_or_cannot_start_is_an_error_that_says_why() {
    let cases = [
        (Policy::Deny, "touch ran", "permission to execute was denied"),
        (Policy::Allow, "absent", "there is no program \"absent\" on the PATH"),
        (Policy::Allow, r#"{"command": "touch ran", "cwd": "/absent"}"#, "cannot work in \"/absent\""),
    ];
    for (policy, command, cause) in cases {
        let watched = Watched::start(policy).await;

        let said = turn(&watched.client, "one", &format!("terminal {command}")).await.message.unwrap();

        assert!(said.contains(cause), "{said}");
        assert!(!watched.pod.path("ran").exists());
        assert_eq!(watched.page(0).await.running, []);
    }
}

#[tokio::test]
async fn the_shell_passes_on_its_variables_every_byte_and_the_exit_code() {
    let mut watched = Watched::with_shell().await;
    let line = r"echo $AS $SHELL $PTYARD_OWN_SHELL; pwd >&2; printf '\377'; seq 100000; exit 7";

    let said = turn(&watched.client, "one", &format!("shell {line}")).await.message.unwrap();

    let numbers = String::from_iter((1..=100_000).map(|number| format!("{number}\n")));
    let directory = watched.pod.path("").canonicalize().unwrap();
    assert!(said == format!("7 opencode /bin/sh\n{}\n\\xff{numbers}", directory.display()), "{said:.200}");
    assert!(watched.output().await.starts_with("opencode /bin/sh\n"));
}

#[tokio::test]
async fn a_shell_that_is_killed_cancels_its_command() {
    let mut watched = Watched::with_shell().await;
    let script = format!("setsid $SHELL -c '{WITH_DAEMON}' & echo $! >draft; mv draft wrapper; wait");
    prompt(&watched.client, "one", &format!("sh {script}")).await;
    let daemon = watched.output().await;
    let wait_for_pid = json!({"shell": "until cat wrapper 2>/dev/null; do sleep 0.01; done"});
    let answer: Value = watched.client.post(Operation::Command, orders::WORKSPACE, wait_for_pid).await.json();

    let wrapper = Pid::from_raw(answer["stdout"].as_str().unwrap().trim().parse().unwrap()).unwrap();
    kill_process(wrapper, Signal::KILL).unwrap();

    assert_eq!(watched.end().await, Some(StopCause::Cancelled));
    assert!(!is_alive(&daemon));
}

#[tokio::test]
async fn a_cancel_ends_a_command_of_the_shell_that_the_agent_would_leave_running() {
    let mut watched = Watched::with_shell().await;
    prompt(&watched.client, "one", &format!("shell {WITH_DAEMON}")).await;
    let daemon = watched.output().await;

    watched.post(Operation::ConversationCancel).await.text();

    assert!(!is_alive(&daemon));
    assert_eq!(watched.end().await, Some(StopCause::Cancelled));
    let history = watched.client.get(Operation::ConversationHistory, "talk").await;
    assert!(!history.text().contains("ignored the cancel"), "it ended only with the agent");
}

#[tokio::test]
async fn a_command_of_the_shell_goes_to_its_own_conversation_among_several() {
    let mut watched = Watched::with_shell().await;
    watched.link.send(orders::conversation("other")).await;
    let other = json!({"text": "shell touch began; sleep 1000"});
    watched.client.post(Operation::ConversationPrompt, "other", other).await.text();
    let gate = watched.pod.path("began");
    prompt(&watched.client, "one", &format!("gate {}\nshell echo mine; sleep 1000", gate.display())).await;
    assert_eq!(watched.output().await, "mine\n");

    watched.post(Operation::ConversationInterrupt).await.text();

    let said = wait(&watched.client, "one").await.message.unwrap();
    assert_eq!(said, "143 mine\n\n[ptyard: a person interrupted this command]\n");
    let others: CommandLogPage = watched.client.get(Operation::ConversationCommands, "other").await.json();
    assert_eq!(others.running[0].command, "touch began; sleep 1000");
}

#[tokio::test]
async fn other_uses_of_the_shell_and_a_shell_with_no_socket_run_as_they_always_did() {
    let watched = Watched::with_shell().await;
    let with_input = "sh echo input | setsid -w $SHELL -c 'cat; echo $SHELL' >copy";
    let by_another_name = r#"sh python3 -c 'import os; os.execl(os.getenv("SHELL"), "mine", "-c", "echo $0")' >>copy"#;
    turn(&watched.client, "one", &format!("{with_input}\n{by_another_name}")).await;
    assert_eq!(watched.pod.read("copy"), "input\n/bin/sh\nmine\n");

    fs::remove_file(watched.pod.path("../run/agent-shell/socket")).unwrap();
    let said = turn(&watched.client, "two", "shell echo once >>count; cat count; exit 4").await.message;
    assert_eq!(said.as_deref(), Some("4 once\n"));
    assert_eq!(watched.page(0).await.entries, []);
}
