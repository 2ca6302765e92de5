//! Output that outlasts its session and its sidecar, output under a small memory budget, and notices to viewers.

use std::fs;

use futures::future::join_all;
use http::Request;
use ptyard_protocol::attach::{Screen, ServerFrame, close};
use ptyard_protocol::drive::Answer;
use ptyard_protocol::link::{Drain, Loss, Order, SessionPhase, Settings, Start};
use ptyard_protocol::routes::{Operation, Target};
use ptyard_protocol::{header, limits};
use serde_json::json;

use crate::support::orders::{self, SESSION};
use crate::support::{Link, LoneSidecar, Pod, Response, Viewer, within};

async fn get(pod: &Pod, operation: Operation, uid: &str, query: &str) -> Response {
    let path = Target::from(operation).sidecar_path(uid);
    pod.client().send(Request::get(format!("{path}?{query}")), "").await
}

async fn log(pod: &Pod, uid: &str, query: &str) -> Response {
    get(pod, Operation::ShellLog, uid, query).await
}

async fn link_with(pod: &Pod, settings: Settings) -> Link {
    let mut link = pod.open_link().await;
    link.send(Order::Configure(settings)).await;
    link
}

async fn await_output(pod: &Pod, uid: &str, pattern: &str) {
    let step = json!({"until": pattern, "offset": 0, "timeoutMs": 60_000});
    let answer: Answer = pod.client().post(Operation::ShellStep, uid, step).await.json();
    assert!(answer.output.contains(pattern), "{answer:?}");
}

/// Returns once the volume has the last screen of a finished session, which follows all its output.
async fn await_stored(pod: &Pod, uid: &str) {
    let screen = pod.state_path(&format!("shells/{uid}/output/{SESSION}/screen"));
    await_file(|| fs::read_to_string(&screen).is_ok_and(|text| text.contains(r#""last":true"#))).await;
}

/// Nothing announces a write, so this polls.
async fn await_file(is_there: impl Fn() -> bool) {
    let poll = async {
        while !is_there() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    within("output on the volume", poll).await;
}

fn snapshot(viewer: &Viewer) -> &str {
    let found = viewer.frames.iter().find_map(|frame| match frame {
        ServerFrame::Snapshot { data, .. } => Some(data),
        _ => None,
    });
    found.expect("no snapshot came")
}

fn after(session_id: &str, cause: &str) -> Option<Loss> {
    Some(Loss { session_id: session_id.into(), cause: cause.into(), at_ms: 1000 })
}

#[tokio::test]
async fn a_finished_session_is_read_alike_from_memory_from_the_volume_and_in_a_new_sidecar() {
    let mut pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.start(orders::script("job", "read line; printf 'one\\n\\033[31mtwo\\n'; exit 3")).await;
    let mut holder = Viewer::attach(&pod.client(), "job", "cols=100&rows=30").await;
    holder.type_text("\r").await;
    holder.read_until("two\r\n").await;

    let assert_readable = async |pod: &Pod| {
        assert_eq!(log(pod, "job", "").await.text(), "\none\ntwo\n");
        let rest = log(pod, "job", "raw=true&offset=7").await;
        assert_eq!(rest.text(), "\x1b[31mtwo\r\n");
        assert_eq!(rest.headers[header::START], "7");
        assert_eq!(rest.headers[header::OFFSET], "17");
        assert!(!rest.headers.contains_key(header::INCOMPLETE));
        assert_eq!(log(pod, "job", "follow=true&offset=7").await.text(), "two\n");
        assert_eq!(log(pod, "job", "offset=18").await.error().code, 400);

        let screen: Screen = get(pod, Operation::ShellScreen, "job", "").await.json();
        assert_eq!(screen.text, "\none\ntwo\n");
        assert_eq!(screen.cols, 100);
    };
    assert_readable(&pod).await;

    drop(holder);
    await_stored(&pod, "job").await;
    assert_readable(&pod).await;

    let mut late = Viewer::attach(&pod.client(), "job", "").await;
    assert_eq!(late.read_to_close().await, close::EXITED);
    assert!(snapshot(&late).contains("two"));
    let waited: Answer = pod.client().post(Operation::ShellWait, "job", json!({})).await.json();
    assert_eq!(waited.output, "\none\ntwo\n");

    pod.restart();
    let _link = pod.configured_link().await;
    assert_readable(&pod).await;
}

#[tokio::test]
async fn old_scrollback_and_why_it_ended_outlast_two_lost_sidecars_and_stay_out_of_the_log() {
    let mut pod = Pod::start();
    let scripts = [r"echo first; printf '\033[?1049h\033[?1002heditor'", "printf second", "printf third"];

    for (number, (script, word)) in scripts.into_iter().zip(["editor", "second", "third"]).enumerate() {
        pod.restart();
        let mut link = pod.configured_link().await;
        let after = number.checked_sub(1).and_then(|last| after(&format!("s{last}"), &format!("cause {number}")));
        let job = orders::script("main", &format!("{script}; read line"));
        link.start(Start { session_id: format!("s{number}"), after, ..job }).await;
        link.session("main", SessionPhase::Running).await;

        let mut viewer = Viewer::attach(&pod.client(), "main", "offset=0").await;
        viewer.read_until(word).await;
    }

    let screen: Screen = get(&pod, Operation::ShellScreen, "main", "").await.json();
    let lines: Vec<&str> = screen.text.lines().collect();
    let ["first", first_end, "second", second_end, "third"] = lines[..] else { panic!("{lines:?}") };
    assert!(first_end.starts_with("[ptyard: session ended 2") && first_end.ends_with("UTC: cause 1]"), "{first_end}");
    assert!(second_end.ends_with("UTC: cause 2]"), "{second_end}");

    let mut viewer = Viewer::attach(&pod.client(), "main", "").await;
    viewer.type_text("\r").await;
    viewer.read_to_close().await;
    let shown = snapshot(&viewer);
    assert!(shown.contains("first") && !shown.contains("1002h") && !shown.contains("1049h"), "{shown:?}");

    assert_eq!(log(&pod, "main", "").await.text(), "third\n");
    assert_eq!(log(&pod, "main", "sessionId=s1").await.text(), "second");
}

#[tokio::test]
async fn after_a_crash_the_log_has_what_was_written_and_says_that_more_may_be_missing() {
    let mut pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.start(orders::script("job", "printf kept; read line")).await;
    let segment = pod.state_path(&format!("shells/job/output/{SESSION}/{:020}.out", 0));
    let record = pod.state_path("shells/job/shell.json");
    await_file(|| record.exists() && fs::read_to_string(&segment).is_ok_and(|text| text.ends_with("kept"))).await;

    pod.crash();
    let _link = pod.configured_link().await;

    assert_eq!(log(&pod, "job", "").await.text(), "kept\n[ptyard: later output may be missing]\n");
    assert_eq!(log(&pod, "job", "raw=true").await.headers[header::INCOMPLETE], "true");
    assert_eq!(get(&pod, Operation::ShellScreen, "job", "").await.json::<Screen>().text, "kept\n");
}

#[tokio::test]
async fn output_in_memory_only_never_reaches_the_volume() {
    let mut pod = Pod::start();
    let settings = Settings { output_in_memory_only: true, ..pod.settings() };
    let mut link = link_with(&pod, settings.clone()).await;
    link.start(orders::script("job", "echo secret")).await;
    link.session("job", SessionPhase::Exited).await;
    assert_eq!(log(&pod, "job", "").await.text(), "secret\n");

    pod.restart();
    let _link = link_with(&pod, settings).await;

    assert_eq!(log(&pod, "job", "").await.error().code, 410);
    assert!(!pod.state_path("shells/job/output").exists());
}

#[tokio::test]
async fn squeezed_rings_lose_nothing_to_a_volume_that_works_and_mark_what_they_lose_to_one_that_does_not() {
    let pod = Pod::start();
    let mut link = link_with(&pod, Settings { memory_limit: Some(0), ..pod.settings() }).await;
    fs::create_dir_all(pod.state_path("shells/broken")).unwrap();
    fs::write(pod.state_path("shells/broken/output"), "a file where the folder should be").unwrap();

    // The budget has room for one whole ring.
    let uids = ["a", "b", "c", "d", "broken"];
    for uid in uids {
        link.start(orders::script(uid, "seq -f %098g 30000; echo done; read line")).await;
    }
    for uid in uids {
        await_output(&pod, uid, "done").await;
    }

    let printed: String = (1..=30_000).map(|number| format!("{number:098}\r\n")).chain(["done\r\n".into()]).collect();
    for uid in &uids[..4] {
        let kept = log(&pod, uid, "raw=true").await;
        assert_eq!(kept.body.len(), limits::RING, "of {uid}");
        assert!(printed.ends_with(kept.text()), "{uid} has other bytes than it printed");
    }

    let broken = log(&pod, "broken", "").await;
    assert!(broken.text().lines().next().unwrap().ends_with("bytes of earlier output are missing]"));
    assert!(broken.text().ends_with("30000\ndone\n"));

    link.send(Order::Stop { uid: "broken".into(), session_id: SESSION.into() }).await;
    let is_reported = |damage: &String| damage.contains("broken/output");
    link.until("the damage", |reports| reports.volume.damage.iter().any(is_reported).then_some(())).await;
}

#[tokio::test]
async fn many_readers_of_one_log_each_get_all_of_it_within_the_budget() {
    let sidecar = LoneSidecar::start().await;
    let client = sidecar.client();
    let mut link = sidecar.link_with(Settings { memory_limit: Some(128 << 20), ..sidecar.pod.settings() }).await;
    link.start(orders::script("job", "seq -f %098g 30000; printf done; read line")).await;
    let step = json!({"until": "done", "offset": 0, "timeoutMs": 60_000});
    client.post(Operation::ShellStep, "job", step).await.json::<Answer>();
    let path = Target::from(Operation::ShellLog).sidecar_path("job") + "?raw=true";
    let idle = sidecar.baseline();

    let logs = join_all((0..48).map(|_| client.send(Request::get(&path), ""))).await;

    for log in logs {
        assert_eq!(log.body.len(), limits::RING);
        assert!(log.text().ends_with("30000\r\ndone"));
    }
    // A copy for each would take 96 MiB.
    let peak = sidecar.peak() - idle;
    assert!(peak < 48 << 20, "a peak of {peak} bytes");
}

#[tokio::test]
async fn an_unreadable_record_is_reported_and_left_and_costs_no_output_and_repeats_no_run() {
    let mut pod = Pod::start();
    let run = json!({"id": "once", "command": "echo ran >>log; echo old-$((1+1))"});
    let mut link = pod.configured_link().await;
    link.start(orders::shell("main")).await;
    pod.client().post(Operation::ShellRun, "main", run.clone()).await.text();

    // The second sidecar has loaded the record, and writes nothing after a crash.
    pod.restart();
    pod.open_link().await;
    let record = pod.state_path("shells/main/shell.json");
    fs::write(&record, b"{\"version\":1,\"caf\xc3").unwrap();
    pod.crash();

    let mut link = pod.configured_link().await;
    assert!(link.hello.volume.damage.iter().any(|damage| damage.contains("shell.json")), "{:?}", link.hello.volume);
    link.start(Start { session_id: "session-2".into(), ..orders::shell("main") }).await;
    link.session("main", SessionPhase::Running).await;

    let repeated: Answer = pod.client().post(Operation::ShellRun, "main", run).await.json();
    assert_eq!(repeated.session_id, SESSION);
    assert_eq!(pod.read("log"), "ran\n");

    pod.restart();
    assert_eq!(fs::read(&record).unwrap(), b"{\"version\":1,\"caf\xc3");
    let mut link = pod.configured_link().await;
    link.start(Start { session_id: "session-3".into(), ..orders::shell("main") }).await;
    assert!(log(&pod, "main", &format!("sessionId={SESSION}")).await.text().contains("old-2"));
}

#[tokio::test]
async fn every_viewer_hears_once_of_a_drain() {
    let pod = Pod::start();
    let mut link = pod.configured_link().await;
    link.start(orders::script("main", "read line")).await;
    let mut early = Viewer::attach(&pod.client(), "main", "").await;

    let draining = Settings { drain: Some(Drain { deadline_ms: 60_000 }), ..pod.settings() };
    for _ in 0..2 {
        link.send(Order::Configure(draining.clone())).await;
        link.sync().await;
    }
    let mut late = Viewer::attach(&pod.client(), "main", "").await;
    late.type_text("\r").await;

    for viewer in [&mut early, &mut late] {
        viewer.read_to_close().await;
        let notices: Vec<_> =
            viewer.frames.iter().filter(|frame| matches!(frame, ServerFrame::Notice { .. })).collect();
        let [ServerFrame::Notice { message }] = notices[..] else { panic!("{notices:?}") };
        assert!(message.contains("drained") && message.contains("1970-01-01 00:01:00 UTC"), "{message}");
    }
}
