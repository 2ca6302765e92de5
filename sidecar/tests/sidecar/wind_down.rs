//! Winding down before the pod is deleted, a pod that runs only for its records, and the paths that serve those.

use std::fs;

use http::Request;
use ptyard_protocol::agent::stop_reason;
use ptyard_protocol::drive::Outcome;
use ptyard_protocol::link::{self, Order, Provision, SessionPhase, Settings, SetupPhase, capability};
use ptyard_protocol::records::{CONVERSATION_PATTERN, ConversationRecords, SHELL_PATTERN, ShellRecords};
use ptyard_protocol::routes::Operation;
use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::process::Pid;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::support::orders::{self, SESSION, WORKSPACE};
use crate::support::{Link, Pod};

async fn wind_down(link: &mut Link) {
    link.send(Order::WindDown).await;
    link.until("the wind-down", |reports| reports.usage.wound_down.then_some(())).await;
}

async fn records<T: DeserializeOwned>(pod: &Pod, pattern: &str, uid: &str) -> T {
    pod.client().send(Request::get(pattern.replace("{uid}", uid)), "").await.json()
}

async fn assert_admits_nothing(pod: &Pod) {
    assert_eq!(pod.client().send(Request::post(link::ADMIT_PATH), "").await.error().reason, link::ASLEEP);
}

/// Starts a Shell that prints a line and then waits, and returns its pid.
async fn start_waiting_job(pod: &Pod, link: &mut Link) -> Pid {
    link.start(orders::script("job", "echo last words; exec sleep 600")).await;
    let session = link.session("job", SessionPhase::Running).await;

    let step = json!({"offset": 0, "until": "last words", "timeoutMs": 60_000});
    pod.client().post(Operation::ShellStep, "job", step).await.text();
    Pid::from_raw(session.pid.unwrap()).unwrap()
}

#[tokio::test]
async fn a_wind_down_ends_all_work_once_and_reads_go_on() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;
    assert!(link.hello.capabilities.iter().any(|word| word == capability::RECORDS));
    let job = start_waiting_job(&pod, &mut link).await;
    link.send(orders::first_prompt("talk", &link.hello.boot_id, "stall")).await;
    link.until("the turn", |reports| reports.conversations.get("talk")?.first_turn.clone()).await;

    link.send(Order::WindDown).await;
    wind_down(&mut link).await;

    assert!(!link.reports.usage.cut_short);
    assert!(!link.reports.usage.asleep);
    assert_eq!(link.reports.shells["job"].session.phase, SessionPhase::Lost);
    let turn = link.reports.conversations["talk"].first_turn.clone().unwrap();
    assert_eq!(turn.stop_reason.as_deref(), Some(stop_reason::LOST));
    assert!(has_ended(job));

    assert_admits_nothing(&pod).await;
    link.start(orders::script("late", "true")).await;
    link.send(Order::WindDown).await;
    link.sync().await;
    let later = pod.open_link().await;
    assert!(later.hello.usage.wound_down);
    assert!(!later.reports.shells.contains_key("late"));

    assert!(pod.client().get(Operation::ShellLog, "job").await.text().starts_with("last words\n"));
    assert!(pod.client().get(Operation::ConversationHistory, "talk").await.text().contains("turnEnded"));
}

/// The tests' reaper is on another thread, and may not have collected an exit yet.
fn has_ended(pid: Pid) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).map_or(true, |stat| stat.contains(") Z "))
}

#[tokio::test]
async fn a_wind_down_needs_no_settings_and_those_that_follow_start_nothing() {
    let pod = Pod::start();
    let mut link = pod.open_link().await;
    link.start(orders::script("held", "true")).await;

    wind_down(&mut link).await;

    let mut settings = pod.settings();
    settings.provision.script = Some("true".into());
    link.send(Order::Configure(settings)).await;
    link.sync().await;

    let later = pod.open_link().await.hello;
    assert_eq!(later.shells, []);
    assert_eq!(later.setup.revision, "");
    assert_eq!(pod.client().get(Operation::SetupLog, WORKSPACE).await.text(), "");
}

/// It takes as long as the wind-down's limits.
#[tokio::test]
async fn a_wind_down_gives_up_on_a_volume_that_never_answers() {
    let pod = Pod::start();
    let mut link = pod.open_link().await;

    // Opening a FIFO that nobody reads blocks for good. This one is where the setup drafts its record.
    let draft = pod.state_path("setup.new");
    mknodat(CWD, &draft, FileType::Fifo, Mode::RUSR | Mode::WUSR, 0).unwrap();
    let mut settings = pod.settings();
    settings.provision.script = Some("true".into());
    link.send(Order::Configure(settings)).await;
    let job = start_waiting_job(&pod, &mut link).await;
    while !pod.client().get(Operation::SetupLog, WORKSPACE).await.text().contains("succeeded") {}

    wind_down(&mut link).await;

    assert!(link.reports.usage.cut_short);
    assert!(has_ended(job));
    assert!(pod.client().get(Operation::ShellLog, "job").await.text().starts_with("last words\n"));
    fs::read(draft).unwrap();
}

/// Makes every write to an object's records fail, as on a full volume.
fn refuse_writes(pod: &Pod, folder: &str) {
    let folder = pod.state_path(folder);
    fs::create_dir_all(folder.parent().unwrap()).unwrap();

    // The sidecar may make the folder again in between.
    while fs::write(&folder, "a file where the folder should be").is_err() {
        let _ = fs::remove_dir_all(&folder);
    }
}

#[tokio::test]
async fn a_wind_down_is_cut_short_if_a_turns_end_cannot_be_written() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.send(orders::first_prompt("talk", &link.hello.boot_id, "stall")).await;
    while !pod.client().get(Operation::ConversationHistory, "talk").await.text().contains("tool_call") {}
    refuse_writes(&pod, "conversations/talk");

    wind_down(&mut link).await;

    assert!(link.reports.usage.cut_short);
}

#[tokio::test]
async fn a_wind_down_is_complete_if_memory_has_what_the_volume_refused() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;
    refuse_writes(&pod, "shells/job");
    start_waiting_job(&pod, &mut link).await;

    wind_down(&mut link).await;

    assert!(!link.reports.usage.cut_short);
    assert_eq!(pod.client().get(Operation::ShellLog, "job").await.text(), "last words\n");
}

#[tokio::test]
async fn a_pod_that_runs_for_its_records_serves_them_and_starts_nothing() {
    let mut pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.start(orders::shell("main")).await;
    link.send(orders::first_prompt("talk", &link.hello.boot_id, "say hello")).await;
    link.first_turn("talk").await;
    pod.client().post(Operation::ShellRun, "main", json!({"id": "once", "command": "(exit 3)"})).await.text();
    pod.restart();

    let mut link = pod.open_link().await;
    let provision = Provision { script: Some("touch set-up".into()), ..pod.settings().provision };
    let settings = Settings { provision, ..pod.settings() };
    link.send(Order::Configure(Settings { records_only: true, ..settings.clone() })).await;
    link.start(orders::script("job", "true")).await;
    link.send(orders::conversation("talk")).await;
    link.send(orders::first_prompt("new", &link.hello.boot_id, "say hello")).await;

    let shell: ShellRecords = records(&pod, SHELL_PATTERN, "main").await;
    let [session] = &shell.sessions[..] else { panic!("{shell:?}") };
    assert_eq!(session.session_id, SESSION);
    assert_eq!(session.phase, SessionPhase::Lost);
    let [run] = &shell.runs[..] else { panic!("{shell:?}") };
    assert_eq!(run.id, "once");
    assert_eq!(run.status, Outcome::Completed);
    assert_eq!(run.exit_code, Some(3));

    let conversation: ConversationRecords = records(&pod, CONVERSATION_PATTERN, "talk").await;
    assert_eq!(conversation.turns[0].stop_reason.as_deref(), Some(stop_reason::END_TURN));
    assert_eq!(records::<ConversationRecords>(&pod, CONVERSATION_PATTERN, "new").await.turns, []);

    assert_admits_nothing(&pod).await;
    let mut link = pod.open_link().await;
    assert!(!link.reports.shells.contains_key("job"));
    assert_ne!(link.hello.setup.phase, SetupPhase::Done);
    assert!(!pod.path("set-up").exists());

    // The workspace is wanted again while that pod is still there.
    link.send(Order::Configure(settings)).await;
    link.setup_done().await;
    link.start(orders::script("job", "test -e set-up")).await;
    assert_eq!(link.session("job", SessionPhase::Exited).await.exit_code, Some(0));
}

#[tokio::test]
async fn stand_in_settings_can_make_it_a_pod_for_its_records() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;

    let stand_in = Settings { records_only: true, provision: Provision::default(), ..pod.settings() };
    link.send(Order::Configure(stand_in)).await;
    link.sync().await;

    assert_admits_nothing(&pod).await;
}
