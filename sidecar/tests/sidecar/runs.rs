//! Runs on a volume that is damaged, emptied or slow, and their output after it has left memory.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use http::Request;
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::link::{Order, SessionPhase, Settings, Start};
use ptyard_protocol::records::{self, ShellRecords, Span};
use ptyard_protocol::routes::Operation;
use rustix::fs::{CWD, Mode, OFlags};
use serde_json::{Value, json};

use crate::support::{Link, Pod, Response, Viewer, orders};

/// Leaves a line in the file `count` each time it is run.
const COUNTED: &str = "echo x >>count";

/// Starts the interactive shell `main`.
async fn start_shell(pod: &Pod, session_id: &str) -> Link {
    let mut link = pod.configured_link().await;
    link.start(Start { session_id: session_id.into(), ..orders::shell("main") }).await;
    link.session("main", SessionPhase::Running).await;
    link
}

async fn run(pod: &Pod, id: Option<&str>, command: &str) -> Response {
    pod.client().post(Operation::ShellRun, "main", json!({"id": id, "command": command})).await
}

async fn wait(pod: &Pod, uid: &str, request: Value) -> Answer {
    pod.client().post(Operation::ShellWait, uid, request).await.json()
}

/// Has `main` carry out a command with no run around it.
async fn type_command(pod: &Pod, command: &str) {
    let request = json!({"text": format!("{command} && echo done-$((1+1))"), "until": "done-2"});
    let answer: Answer = pod.client().post(Operation::ShellStep, "main", request).await.json();
    assert_eq!(answer.status, Outcome::Matched, "for {command}");
}

async fn shell_records(pod: &Pod) -> ShellRecords {
    let request = Request::get(records::SHELL_PATTERN.replace("{uid}", "main"));
    pod.client().send(request, "").await.json()
}

#[track_caller]
fn assert_completed(response: Response) {
    let answer: Answer = response.json();
    assert_eq!(answer.status, Outcome::Completed);
    assert_eq!(answer.exit_code, Some(0));
}

fn ledger(pod: &Pod) -> PathBuf {
    pod.state_path("shells/main/runs.ndjson")
}

async fn until_damage_names(link: &mut Link, file: &str) {
    link.until("damage", |reports| reports.volume.damage.iter().any(|line| line.contains(file)).then_some(())).await;
}

async fn until_mended(link: &mut Link) {
    link.until("no damage", |reports| reports.volume.damage.is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_torn_ledger_runs_nothing_twice() {
    let mut pod = Pod::start();
    let tear = |pod: &Pod| {
        File::options().append(true).open(ledger(pod)).unwrap().write_all(b"{\"id\":\"caf\xc3").unwrap();
    };

    for session in ["first", "second", "third"] {
        let _link = start_shell(&pod, session).await;
        assert_completed(run(&pod, Some("before"), COUNTED).await);
        tear(&pod);
        assert_completed(run(&pod, Some("after"), COUNTED).await);
        tear(&pod);
        pod.restart();
    }
    assert_eq!(pod.read("count"), "x\nx\n");
}

#[tokio::test]
async fn a_retry_joins_a_run_whose_session_has_been_replaced_and_not_ended_yet() {
    let pod = Pod::start();
    let client = pod.client();
    let mut link = start_shell(&pod, "first").await;
    let command = format!("trap '' TERM HUP; {COUNTED}; echo begun; sleep 600");
    let request = json!({"id": "once", "command": command, "timeoutMs": 0});
    client.post(Operation::ShellRun, "main", request.clone()).await.text();
    client.post(Operation::ShellStep, "main", json!({"until": "^begun$", "offset": 0})).await.text();

    link.start(Start { session_id: "second".into(), ..orders::shell("main") }).await;
    link.until("the next session", |reports| (reports.shells["main"].session.session_id == "second").then_some(()))
        .await;

    let retried: Answer = client.post(Operation::ShellRun, "main", request).await.json();
    assert_eq!(retried.session_id, "first");
    assert_eq!(pod.read("count"), "x\n");
}

#[tokio::test]
async fn an_unreadable_ledger_refuses_ids_until_it_is_mended() {
    let mut pod = Pod::start();
    let _link = start_shell(&pod, "first").await;
    assert_completed(run(&pod, Some("once"), COUNTED).await);
    let whole = fs::read_to_string(ledger(&pod)).unwrap();
    let newer = whole.replace("\"version\":1", "\"version\":2");
    fs::write(ledger(&pod), &newer).unwrap();
    assert_eq!(run(&pod, Some("new"), COUNTED).await.error().reason, "RecordDamaged");

    pod.restart();
    let mut link = start_shell(&pod, "second").await;
    until_damage_names(&mut link, "runs.ndjson").await;
    let refusal = run(&pod, Some("once"), COUNTED).await.error();
    for words in ["nothing was run", "shells/main/runs.ndjson", "format version 2", "mended or removed"] {
        assert!(refusal.message.contains(words), "{refusal}");
    }
    assert_completed(run(&pod, None, "true").await);
    assert_eq!(fs::read_to_string(ledger(&pod)).unwrap(), newer);
    let records = shell_records(&pod).await;
    assert_eq!(records.sessions.len(), 2, "the archive must still get the sessions");
    assert!(records.ledger_unreadable);

    fs::write(ledger(&pod), whole).unwrap();
    assert_completed(run(&pod, Some("once"), COUNTED).await);
    until_mended(&mut link).await;
    assert_eq!(pod.read("count"), "x\n");
}

#[tokio::test]
async fn a_shell_with_an_unreadable_record_works_and_leaves_that_record_alone() {
    let mut pod = Pod::start();
    let record = pod.state_path("shells/main/shell.json");
    fs::create_dir_all(record.parent().unwrap()).unwrap();
    fs::write(&record, "{\"version\":2}").unwrap();
    pod.restart();

    let mut link = start_shell(&pod, "first").await;
    until_damage_names(&mut link, "shell.json").await;
    assert_completed(run(&pod, Some("a"), "true").await);

    pod.restart();
    assert_eq!(fs::read_to_string(&record).unwrap(), "{\"version\":2}");
}

#[tokio::test]
async fn records_that_were_removed_are_written_again() {
    let mut pod = Pod::start();
    let _link = start_shell(&pod, "first").await;
    assert_completed(run(&pod, Some("once"), COUNTED).await);
    // A move, since a removal would race with the sidecar's writes.
    fs::rename(pod.state_path("shells"), pod.path("removed")).unwrap();

    pod.restart();
    let link = start_shell(&pod, "second").await;
    assert_eq!(link.hello.shells[0].session.session_id, "first");
    assert_completed(run(&pod, Some("once"), COUNTED).await);
    assert_eq!(pod.read("count"), "x\n");
}

#[tokio::test]
async fn echo_goes_on_while_a_run_waits_for_its_id_to_reach_the_volume() {
    let pod = Pod::start();
    let client = pod.client();
    let mut link = start_shell(&pod, "first").await;
    link.start(orders::script("other", "cat")).await;
    link.session("other", SessionPhase::Running).await;
    assert_completed(run(&pod, Some("earlier"), "true").await);

    // Opening a pipe for writing blocks until it has a reader.
    fs::rename(ledger(&pod), pod.path("ledger")).unwrap();
    rustix::fs::mkfifoat(CWD, ledger(&pod), Mode::RWXU).unwrap();
    let request = json!({"id": "held", "command": COUNTED, "timeoutMs": 0});
    let answer: Answer = client.post(Operation::ShellRun, "main", request).await.json();
    assert_eq!(answer.status, Outcome::Running);

    let mut viewer = Viewer::attach(&client, "other", "offset=0").await;
    viewer.type_text("still here").await;
    viewer.read_until("still here").await;
    assert_eq!(wait(&pod, "main", json!({"id": "earlier"})).await.exit_code, Some(0));
    assert_eq!(pod.read("count"), "");

    fs::hard_link(ledger(&pod), pod.path("pipe")).unwrap();
    fs::rename(pod.path("ledger"), ledger(&pod)).unwrap();
    let _reader = rustix::fs::open(pod.path("pipe"), OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty()).unwrap();
    assert_eq!(wait(&pod, "main", json!({"id": "held"})).await.exit_code, Some(0));
    assert_eq!(pod.read("count"), "x\n");
}

/// The limits on both sides of the boundary are all tried, since descriptors that the tests inherit move it.
#[tokio::test]
async fn a_shell_that_cannot_open_files_refuses_a_run_and_frees_its_id() {
    for program in ["/bin/sh", "/bin/bash"] {
        let pod = Pod::start();
        let mut link = pod.configured_link().await;
        link.start(Start { env: vec![("SHELL".into(), program.into())], ..orders::shell("main") }).await;
        link.session("main", SessionPhase::Running).await;
        // One more descriptor that a run must save.
        type_command(&pod, "exec 7</dev/null").await;
        let mut refused = Vec::new();

        for limit in 8..=24 {
            let id = format!("limit-{limit}");
            let command = format!("echo x >>{id}");
            type_command(&pod, &format!("ulimit -Sn {limit}")).await;

            let mut response = run(&pod, Some(&id), &command).await;
            if response.status != 200 {
                assert!(response.error().message.contains("too many open, so nothing was run"), "{response:?}");
                refused.push(limit);
                type_command(&pod, "ulimit -Sn 256").await;
                response = run(&pod, Some(&id), &command).await;
            }

            assert_completed(response);
            assert_eq!(pod.read(&id), "x\n", "in {program} with a limit of {limit}");
        }
        assert!(refused.contains(&12) && !refused.contains(&24), "{program} refused at {refused:?}");
    }
}

#[tokio::test]
async fn wait_answers_the_output_of_runs_and_jobs_of_an_earlier_pod() {
    let mut pod = Pod::start();
    let client = pod.client();
    let mut link = start_shell(&pod, "first").await;
    link.start(orders::script("job", "echo failed; exit 3")).await;
    link.session("job", SessionPhase::Exited).await;
    run(&pod, Some("done"), "echo one; (exit 4)").await.text();
    let unfinished = json!({"id": "cut", "command": "echo two; sleep 600", "timeoutMs": 0});
    client.post(Operation::ShellRun, "main", unfinished).await.text();
    client.post(Operation::ShellStep, "main", json!({"until": "^two$", "offset": 0})).await.text();

    pod.restart();
    let _link = start_shell(&pod, "second").await;

    for (uid, request, status, exit_code, output) in [
        ("job", json!({}), Outcome::Exited, Some(3), "failed\n"),
        ("job", json!({"offset": 4}), Outcome::Exited, Some(3), "ed\n"),
        ("main", json!({"id": "done"}), Outcome::Completed, Some(4), "one\n"),
        ("main", json!({"id": "cut"}), Outcome::Lost, None, "two\n"),
    ] {
        let answer = wait(&pod, uid, request).await;
        assert_eq!(answer.status, status);
        assert_eq!(answer.exit_code, exit_code);
        assert_eq!(answer.output, output);
        assert!(!answer.truncated);
    }
    assert_eq!(run(&pod, Some("done"), "echo again").await.json::<Answer>().output, "one\n");
}

#[tokio::test]
async fn the_latest_run_is_on_record_for_the_archive_even_without_an_id() {
    let pod = Pod::start();
    let mut link = start_shell(&pod, "first").await;
    run(&pod, None, "(exit 5)").await.text();
    run(&pod, Some("named"), "(exit 6)").await.text();
    let latest: Answer = run(&pod, None, "echo one; (exit 7)").await.json();

    link.send(Order::WindDown).await;
    link.until("the wind-down", |reports| reports.usage.wound_down.then_some(())).await;
    let records = shell_records(&pod).await;

    assert_eq!(records.runs.iter().map(|run| run.exit_code).collect::<Vec<_>>(), [Some(6), Some(7)]);
    assert_eq!(records.runs[1].output, Some(Span { start: latest.offset - 5, end: latest.offset }));
}

#[tokio::test]
async fn output_that_was_not_kept_is_marked_as_missing() {
    let mut pod = Pod::start();
    let mut link = pod.open_link().await;
    link.send(Order::Configure(Settings { output_in_memory_only: true, ..pod.settings() })).await;
    link.start(orders::shell("main")).await;
    link.session("main", SessionPhase::Running).await;
    assert_completed(run(&pod, Some("a"), "echo one").await);

    pod.restart();
    let _link = start_shell(&pod, "second").await;

    let answer = wait(&pod, "main", json!({"id": "a"})).await;
    assert_eq!(answer.exit_code, Some(0));
    assert_eq!(answer.output, "[ptyard: 5 bytes omitted]\n");
    assert!(answer.truncated);
}

#[tokio::test]
async fn a_runs_output_outlasts_its_session_and_a_small_budget_cuts_it_honestly() {
    let pod = Pod::start();
    let mut link = pod.open_link().await;
    link.send(Order::Configure(Settings { memory_limit: Some(1), ..pod.settings() })).await;
    link.start(orders::shell("main")).await;
    link.session("main", SessionPhase::Running).await;

    let flood = json!({"command": "yes $(printf %099d 0) | head -n 50000; echo end", "maxBytes": 8 << 20});
    let answer: Answer = pod.client().post(Operation::ShellRun, "main", flood).await.json();
    let notice = format!("[ptyard: {} bytes omitted]\n", answer.omitted_bytes);
    assert!(answer.truncated && answer.output.ends_with("0\nend\n"));
    assert_eq!(answer.output.len() - notice.len() + answer.omitted_bytes as usize, 5_000_004);

    assert_completed(run(&pod, Some("small"), "echo one").await);
    assert_eq!(run(&pod, Some("last"), "echo two; exit 5").await.json::<Answer>().exit_code, Some(5));
    link.session("main", SessionPhase::Exited).await;
    assert_eq!(wait(&pod, "main", json!({"id": "small"})).await.output, "one\n");
    assert_eq!(wait(&pod, "main", json!({"id": "last"})).await.output, "two\n");
}

#[tokio::test]
async fn a_run_says_how_many_bytes_its_text_has_dropped() {
    let pod = Pod::start();
    let _link = start_shell(&pod, "one").await;

    let answer: Answer = run(&pod, None, r"printf 'a\0b\0\a\033[1mc\r\n'").await.json();
    assert_eq!(answer.output, "abc\n");
    assert_eq!(answer.dropped_bytes, 2);
}

#[tokio::test]
async fn the_directory_of_an_exit_is_known_and_the_users_own_trap_stays() {
    let pod = Pod::start();
    let _link = start_shell(&pod, "one").await;
    let answer: Answer = run(&pod, None, "set -e; cd /tmp; exit 4").await.json();
    assert_eq!(json!([answer.exit_code, answer.cwd]), json!([4, "/tmp"]));

    let pod = Pod::start();
    let _link = start_shell(&pod, "one").await;
    type_command(&pod, "trap 'echo x >>count' EXIT; test() { echo x >>count; }").await;
    run(&pod, None, "exit").await.text();
    assert_eq!(pod.read("count"), "x\n");
}
