//! Shells on real terminals: starting, attaching, running commands, stopping, and what outlasts the sidecar.

use std::path::Path;

use ptyard_protocol::attach::{Screen, ServerFrame, close};
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::link::{Order, SessionPhase, Start};
use ptyard_protocol::routes::Operation;
use serde_json::json;

use crate::support::orders::{self, SESSION};
use crate::support::{Link, Pod, Viewer};

/// Starts the interactive shell `main`.
async fn start_shell(pod: &Pod, session_id: &str) -> Link {
    let mut link = pod.configured_link().await;
    link.start(Start { session_id: session_id.into(), ..orders::shell("main") }).await;
    link.session("main", SessionPhase::Running).await;
    link
}

async fn run(pod: &Pod, id: &str, command: &str) -> Answer {
    pod.client().post(Operation::ShellRun, "main", json!({"id": id, "command": command})).await.json()
}

/// Leaves a process behind that has left the shell's session and lost its parent. Returns its pid.
async fn start_daemon(pod: &Pod) -> String {
    let answer = run(pod, "daemon", "(setsid sleep 600 >/dev/null 2>&1 & echo $!)").await;
    answer.output.trim().to_owned()
}

fn is_running(pid: &str) -> bool {
    // A process that has ended but not been reaped yet has no program any more.
    Path::new("/proc").join(pid).join("exe").exists()
}

#[tokio::test]
async fn a_command_runs_on_a_terminal_in_its_directory_and_its_output_is_kept() {
    let pod = Pod::start();
    std::fs::create_dir(pod.path("app")).unwrap();
    let mut link = pod.configured_link().await;

    let job = orders::script("job", "echo $PTYARD_SHELL $OWN; pwd; stty size; exit 7");
    link.start(Start { working_dir: Some("app".into()), env: vec![("OWN".into(), "value".into())], ..job }).await;
    assert_eq!(link.session("job", SessionPhase::Exited).await.exit_code, Some(7));

    let log = pod.client().get(Operation::ShellLog, "job").await;
    assert_eq!(log.text(), format!("job value\n{}\n24 80\n", pod.path("app").display()));
}

#[tokio::test]
async fn a_missing_directory_or_program_fails_the_start() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.start(Start { working_dir: Some("missing".into()), ..orders::script("directory", "true") }).await;
    link.start(Start { command: vec!["no-such-program".into()], ..orders::shell("program") }).await;

    for (uid, reason) in [("directory", "NoWorkingDir"), ("program", "CommandNotFound")] {
        let session = link.session(uid, SessionPhase::Failed).await;
        assert_eq!(session.failure.unwrap().reason, reason);
        assert_eq!(session.pid, None);
    }
}

#[tokio::test]
async fn an_attached_client_sees_its_echo_and_resumes_with_no_byte_lost_or_repeated() {
    let pod = Pod::start();
    let client = pod.client();
    let mut link = pod.configured_link().await;
    link.start(orders::script("main", r#"while read line; do echo "got $line"; done; exit 5"#)).await;

    let mut viewer = Viewer::attach(&client, "main", "cols=100&rows=30").await;
    viewer.type_text("one\r").await;
    viewer.read_until("got one\r\n").await;
    assert_eq!(viewer.output, "one\r\ngot one\r\n");
    let offset = viewer.offset;
    drop(viewer);

    // This is printed while nobody is attached.
    let step = client.post(Operation::ShellStep, "main", json!({"text": "two", "until": "got two"})).await;
    assert_eq!(step.json::<Answer>().status, Outcome::Matched);
    let screen: Screen = client.get(Operation::ShellScreen, "main").await.json();
    assert_eq!(screen.cols, 100);

    let mut viewer = Viewer::attach(&client, "main", &format!("sessionId={SESSION}&offset={offset}")).await;
    viewer.read_until("got two\r\n").await;
    viewer.type_text("\x04").await;
    assert_eq!(viewer.read_to_close().await, close::EXITED);
    assert_eq!(viewer.output, "two\r\ngot two\r\n");
    assert_eq!(viewer.frames.last(), Some(&ServerFrame::Exit { exit_code: Some(5), signal: None }));
}

#[tokio::test]
async fn runs_share_one_live_shell() {
    let pod = Pod::start();
    let _link = start_shell(&pod, SESSION).await;

    let first = run(&pod, "first", "KEPT=yes; (exit 4)").await;
    assert_eq!(first.status, Outcome::Completed);
    assert_eq!(first.exit_code, Some(4));
    assert_eq!(run(&pod, "second", "echo $KEPT").await.output, "yes\n");
}

#[tokio::test]
async fn a_finished_run_is_not_repeated_after_a_restart() {
    let mut pod = Pod::start();
    let command = "echo ran >>log; (exit 4)";
    let _link = start_shell(&pod, SESSION).await;
    run(&pod, "once", command).await;

    pod.restart();
    let _link = start_shell(&pod, "session-2").await;
    let repeated = run(&pod, "once", command).await;
    assert_eq!(repeated.status, Outcome::Completed);
    assert_eq!(repeated.exit_code, Some(4));
    assert_eq!(repeated.session_id, SESSION);
    assert_eq!(pod.read("log"), "ran\n");
}

#[tokio::test]
async fn a_run_that_a_crash_cut_short_is_lost_and_not_repeated() {
    let mut pod = Pod::start();
    let client = pod.client();
    let _link = start_shell(&pod, SESSION).await;
    let mut viewer = Viewer::attach(&client, "main", "").await;

    let command = "echo ran >>log; echo waiting; read line";
    let started = client.post(Operation::ShellRun, "main", json!({"id": "once", "command": command, "timeoutMs": 0}));
    assert_eq!(started.await.json::<Answer>().status, Outcome::Running);
    viewer.read_until("waiting\r\n").await;

    pod.crash();
    let _link = start_shell(&pod, "session-2").await;
    let repeated = run(&pod, "once", command).await;
    assert_eq!(repeated.status, Outcome::Lost);
    assert_eq!(repeated.exit_code, None);
    assert_eq!(pod.read("log"), "ran\n");
}

#[tokio::test]
async fn a_session_that_stopped_with_its_sidecar_is_lost_and_has_no_exit_code() {
    let mut pod = Pod::start();
    let before = start_shell(&pod, SESSION).await;

    pod.restart();
    let after = pod.open_link().await;
    let session = &after.reports.shells["main"].session;
    assert_ne!(after.hello.boot_id, before.hello.boot_id);
    assert_eq!(session.phase, SessionPhase::Lost);
    assert_eq!(session.exit_code, None);
}

#[tokio::test]
async fn a_stop_order_ends_the_session_that_it_names() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.start(orders::script("job", "read line")).await;
    link.session("job", SessionPhase::Running).await;

    link.send(Order::Stop { uid: "job".into(), session_id: SESSION.into() }).await;
    let session = link.session("job", SessionPhase::Exited).await;
    assert!(session.stopped);
    assert!(session.signal.is_some());
}

#[tokio::test]
async fn a_sidecar_that_stops_ends_its_own_daemons_and_nobody_elses() {
    let stopped = Pod::start();
    let other = Pod::start();
    let _stopped_link = start_shell(&stopped, SESSION).await;
    let _other_link = start_shell(&other, SESSION).await;
    let own_daemon = start_daemon(&stopped).await;
    let other_daemon = start_daemon(&other).await;
    assert!(is_running(&own_daemon));

    drop(stopped);
    assert!(!is_running(&own_daemon));
    assert!(is_running(&other_daemon));
    assert_eq!(run(&other, "alive", "echo alive").await.output, "alive\n");
}
