//! Commands with pipes, in one call and as a stream.

use std::fs;

use futures::future::join_all;
use futures::{SinkExt, StreamExt};
use http::Request;
use ptyard_protocol::command::{CommandResult, CommandStatus};
use ptyard_protocol::limits;
use ptyard_protocol::routes::{Operation, Target};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::support::orders::WORKSPACE;
use crate::support::{Link, Pod, Response, Socket, within};

/// Writes its pid to the named pipe `pid` from a daemon that has left its session and lost its parent.
const DAEMON: &str = "(setsid sh -c 'echo $$ >pid; exec sleep 600' &); sleep 600";

async fn start() -> (Pod, Link) {
    let pod = Pod::start();
    let link = pod.configured_link().await;
    run(&pod, json!({"command": ["mkfifo", "pid", "gate"]})).await;
    (pod, link)
}

async fn call(pod: &Pod, request: Value) -> Response {
    pod.client().post(Operation::Command, WORKSPACE, request).await
}

async fn run(pod: &Pod, request: Value) -> CommandResult {
    call(pod, request).await.json()
}

async fn stdout(pod: &Pod, script: &str) -> String {
    run(pod, json!({"shell": script})).await.stdout.unwrap()
}

async fn until_gone(pod: &Pod, pid: &str) {
    let result = run(pod, json!({"command": ["tail", "-s", "0.01", "-f", "/dev/null", "--pid", pid.trim()]})).await;
    assert_eq!(result.exit.exit_code, Some(0));
}

#[tokio::test]
async fn bytes_and_exit_codes_are_exact() {
    let (pod, _link) = start().await;
    let script = r"cat; printf 'a\0b\r\n\033[1m\377' >&2; exit 127";

    let text = run(&pod, json!({"shell": script, "stdin": "é\0\r\n"})).await;
    assert_eq!(text.exit.exit_code, Some(127));
    assert_eq!(text.stdout.unwrap(), "é\0\r\n");
    assert_eq!(text.stderr.unwrap(), "a\0b\r\n\x1b[1m\u{fffd}");

    let bytes = run(&pod, json!({"shell": script, "stdinBase64": "/wD+\n", "encoding": "base64"})).await;
    assert_eq!(bytes.stdout_base64.unwrap(), "/wD+");

    let killed = run(&pod, json!({"shell": "kill $$"})).await.exit;
    assert_eq!(json!([killed.status, killed.exit_code, killed.signal]), json!(["completed", 143, "SIGTERM"]));

    let cut = run(&pod, json!({"shell": "seq 100000; exit 3", "maxBytes": 5})).await;
    assert_eq!(json!([cut.stdout, cut.truncated, cut.exit.exit_code]), json!(["1\n2\n3", true, 3]));

    let large = "x\n".repeat(1 << 20);
    let echoed = run(&pod, json!({"command": ["cat"], "stdin": large, "maxBytes": large.len()})).await;
    assert!(echoed.stdout.unwrap() == large && !echoed.truncated);

    let placed = run(&pod, json!({"shell": "cat; pwd; echo $V", "cwd": "~", "env": {"V": "$(no)"}})).await;
    assert_eq!(placed.stdout.unwrap(), format!("{}\n$(no)\n", pod.home().display()));
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why() {
    let (pod, _link) = start().await;
    stdout(&pod, "echo >plain; echo '#!/no/such' >orphan; chmod +x orphan").await;

    let cases = [
        (json!({"command": ["no-such-program"]}), "CommandNotFound", "no-such-program"),
        (json!({"command": ["ls -l"]}), "CommandNotFound", "apart"),
        (json!({"command": ["./orphan"]}), "CommandNotFound", "interpreter"),
        (json!({"command": ["./plain"]}), "NotExecutable", "plain"),
        (json!({"command": ["/tmp"]}), "NotExecutable", "/tmp"),
        (json!({"command": ["true"], "cwd": "absent"}), "NoWorkingDir", "absent"),
        (json!({"command": ["true"], "cwd": "orphan"}), "NoWorkingDir", "Not a directory"),
        (json!({"command": ["true", "x".repeat(1 << 20)]}), "StartFailed", "too long"),
        (json!({}), "BadRequest", "one of"),
        (json!({"command": ["true"], "shell": "true"}), "BadRequest", "one of"),
        (json!({"command": []}), "BadRequest", "empty"),
        (json!({"command": ["a\0"]}), "BadRequest", "NUL"),
        (json!({"shell": "", "env": {"A=B": ""}}), "BadRequest", "A=B"),
        (json!({"shell": "", "stdinBase64": "*"}), "BadRequest", "stdinBase64"),
        (json!({"shell": "", "maxBytes": 0}), "BadRequest", "maxBytes"),
    ];
    for (mut request, reason, text) in cases {
        request["id"] = json!("stays-free");
        let error = call(&pod, request).await.error();
        assert!(error.reason == reason && error.message.contains(text), "expected {reason} and {text}: {error:?}");
    }
}

#[tokio::test]
async fn an_unknown_field_is_named_or_refused() {
    let (pod, _link) = start().await;
    let request = json!({"shell": "echo x >>count", "timeout": 5});

    let warned = call(&pod, request.clone()).await;
    assert!(warned.headers["warning"].to_str().unwrap().starts_with("299 - \"unknown field 'timeout'"));

    let path = Target::from(Operation::Command).sidecar_path(WORKSPACE) + "?fieldValidation=Strict";
    assert_eq!(pod.client().send(Request::post(path), request.to_string()).await.error().code, 400);
    assert_eq!(pod.read("count"), "x\n");
}

#[tokio::test]
async fn a_background_process_neither_holds_the_call_nor_dies_of_its_end() {
    let (pod, _link) = start().await;

    let script = "exec 3<&0; (read x <gate; seq 100000; echo survived >pid) & echo done";
    let result = run(&pod, json!({"shell": script, "stdin": "x".repeat(1 << 20)})).await;
    assert_eq!(result.stdout.unwrap(), "done\n");

    assert_eq!(stdout(&pod, "echo >gate; cat pid").await, "survived\n");
}

#[tokio::test]
async fn a_timeout_a_cancel_and_a_hang_up_each_end_the_whole_tree() {
    let (pod, _link) = start().await;

    let script = "(setsid sleep 600 & echo $!); trap '' TERM; sleep 600";
    let timed_out = run(&pod, json!({"shell": script, "timeoutMs": 1000})).await;
    assert_eq!(json!([timed_out.exit.status, timed_out.exit.exit_code]), json!(["timedOut", null]));
    until_gone(&pod, &timed_out.stdout.unwrap()).await;

    let cancel = async {
        let pid = stdout(&pod, "cat pid").await;
        pod.client().post(Operation::CommandCancel, WORKSPACE, json!({"id": "a"})).await.text();
        pid
    };
    let (cancelled, pid) = tokio::join!(run(&pod, json!({"shell": DAEMON, "id": "a"})), cancel);
    assert_eq!(cancelled.exit.status, CommandStatus::Cancelled);
    until_gone(&pod, &pid).await;

    let pid = tokio::select! {
        result = run(&pod, json!({"shell": DAEMON})) => panic!("{result:?}"),
        pid = stdout(&pod, "cat pid") => pid,
    };
    until_gone(&pod, &pid).await;
}

#[tokio::test]
async fn an_id_runs_once_whatever_breaks() {
    let (mut pod, _link) = start().await;
    let gated = |id| json!({"shell": "echo x >>count; echo $$ >pid; read x <gate; echo $x; exit 5", "id": id});
    let begin_and_hang_up = async |pod: &Pod, id| {
        tokio::select! {
            result = run(pod, gated(id)) => panic!("{result:?}"),
            pid = stdout(pod, "cat pid") => pid,
        }
    };

    begin_and_hang_up(&pod, "ended").await;
    let (joined, _) = tokio::join!(run(&pod, gated("ended")), stdout(&pod, "echo once >gate"));
    assert_eq!(joined.stdout.as_deref(), Some("once\n"));
    assert_eq!(run(&pod, gated("ended")).await, joined);
    assert_eq!(call(&pod, json!({"shell": "true", "id": "ended"})).await.error().code, 409);

    let pid = begin_and_hang_up(&pod, "lost").await;
    pod.restart();
    let _link = pod.configured_link().await;
    until_gone(&pod, &pid).await;

    assert_eq!(run(&pod, gated("lost")).await.exit.status, CommandStatus::Lost);
    let gone = call(&pod, gated("ended")).await.error();
    assert!(gone.code == 410 && gone.message.contains("exited with code 5"), "{gone:?}");
    assert_eq!(pod.read("count"), "x\nx\n");
}

#[tokio::test]
async fn the_ids_of_the_version_1_fixture_are_not_run_again() {
    let fixture = include_bytes!("../../../crates/records/fixtures/commands-v1/runs.ndjson");
    let pod = Pod::start();
    fs::create_dir_all(pod.state_path(&format!("commands/{WORKSPACE}"))).unwrap();
    fs::write(pod.state_path(&format!("commands/{WORKSPACE}/runs.ndjson")), fixture).unwrap();
    let _link = pod.configured_link().await;

    assert_eq!(call(&pod, json!({"shell": "true", "id": "build"})).await.error().code, 410);
    assert_eq!(run(&pod, json!({"shell": "true", "id": "deploy"})).await.exit.status, CommandStatus::Lost);
}

struct Stream(Socket);

impl Stream {
    async fn open(pod: &Pod, mut start: Value) -> Self {
        let path = Target::from(Operation::Command).sidecar_path(WORKSPACE);
        let mut stream = Self(pod.client().open_socket(&path).await);
        start["type"] = json!("start");
        stream.send(start).await;
        stream
    }

    async fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// The next frame but for acknowledgements. Output is `[channel, text]`, and a close is its code.
    async fn next(&mut self) -> Value {
        loop {
            match within("a frame", self.0.next()).await.unwrap().unwrap() {
                Message::Binary(bytes) => return json!([bytes[0], String::from_utf8_lossy(&bytes[1..])]),
                Message::Text(text) if !text.contains("\"ack\"") => return serde_json::from_str(&text).unwrap(),
                Message::Close(frame) => return json!(u16::from(frame.unwrap().code)),
                _ => {}
            }
        }
    }
}

#[tokio::test]
async fn a_stream_goes_on_after_its_input_has_ended() {
    let (pod, _link) = start().await;
    let mut stream = Stream::open(&pod, json!({"shell": "cat; echo after >&2; exit 9", "id": "x"})).await;
    assert!(stream.next().await["warnings"][0].as_str().unwrap().contains("\"id\""));

    stream.0.send(Message::binary("first")).await.unwrap();
    assert_eq!(stream.next().await, json!([1, "first"]));
    stream.send(json!({"type": "eof"})).await;
    assert_eq!(stream.next().await, json!([2, "after\n"]));
    assert_eq!(stream.next().await["exitCode"], 9);
    assert_eq!(stream.next().await, 1000);

    let mut missing = Stream::open(&pod, json!({"command": ["no-such-program"]})).await;
    assert_eq!(missing.next().await["reason"], "CommandNotFound");
}

#[tokio::test]
async fn a_signal_overtakes_a_full_window_of_input() {
    let (pod, _link) = start().await;
    let mut stream = Stream::open(&pod, json!({"command": ["sleep", "600"]})).await;
    assert_eq!(stream.next().await["type"], "started");

    for _ in 0..limits::COMMAND_INPUT_WINDOW / limits::COMMAND_INPUT_FRAME {
        stream.0.send(Message::binary(vec![0; limits::COMMAND_INPUT_FRAME])).await.unwrap();
    }
    stream.send(json!({"type": "signal", "signal": "usr1"})).await;
    assert_eq!(stream.next().await["signal"], "SIGUSR1");
}

#[tokio::test]
async fn a_stream_that_breaks_or_talks_nonsense_ends_its_command() {
    let (pod, _link) = start().await;

    let broken = Stream::open(&pod, json!({"shell": DAEMON})).await;
    let pid = stdout(&pod, "cat pid").await;
    drop(broken);
    until_gone(&pod, &pid).await;

    let mut confused = Stream::open(&pod, json!({"shell": DAEMON})).await;
    let pid = stdout(&pod, "cat pid").await;
    confused.next().await;
    confused.send(json!({"type": "signal", "signal": "SIGNONE"})).await;
    assert_eq!(confused.next().await, 1008);
    until_gone(&pod, &pid).await;
}

#[tokio::test]
async fn commands_run_side_by_side_up_to_the_limit() {
    // Each takes five descriptors here, where both ends are in one process.
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let raised = rustix::process::Rlimit { current: limit.maximum, ..limit };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, raised).unwrap();
    let (pod, _link) = start().await;

    let mut streams = Vec::new();
    for _ in 0..limits::COMMANDS {
        let mut stream = Stream::open(&pod, json!({"command": ["cat"]})).await;
        assert_eq!(stream.next().await["type"], "started");
        streams.push(stream);
    }
    assert_eq!(call(&pod, json!({"shell": "true"})).await.error().code, 429);

    let finish = async |mut stream: Stream| {
        stream.send(json!({"type": "eof"})).await;
        assert_eq!(stream.next().await["exitCode"], 0);
    };
    join_all(streams.into_iter().map(finish)).await;
    assert_eq!(stdout(&pod, "echo free").await, "free\n");
}
