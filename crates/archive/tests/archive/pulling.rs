//! What a pull takes, what it costs, and what it says about what it could not take.

use http::StatusCode;
use ptyard_archive::{CollectError, Collector, Inventory, KnownShell};
use ptyard_cluster::archive::Error;
use ptyard_cluster::sidecars::Sidecars;
use ptyard_protocol::agent::{Event, Turn};
use ptyard_protocol::drive;
use ptyard_protocol::header;
use ptyard_protocol::link::{Session, SessionPhase};
use ptyard_protocol::routes::Operation::*;
use serde_json::json;

use crate::support::*;

fn running(id: &str) -> Session {
    Session { session_id: id.into(), phase: SessionPhase::Running, ..Session::default() }
}

#[tokio::test]
async fn when_nothing_is_new_each_shell_costs_one_question() {
    const SHELLS: usize = 20;
    let site = Site::start().await;
    let pod = Impostor::start();
    let mut inventory = inventory();
    for number in 0..SHELLS {
        let uid = format!("shell-{number}");
        pod.answer(&format!("/v1/shells/{uid}/records"), "{}");
        inventory.shells.push(KnownShell { name: uid.clone(), uid, sessions: vec![exited("one", 0)], reported: true });
    }
    site.collect(&pod.address, &inventory).await.unwrap();
    pod.take_requests();

    site.collect(&pod.address, &inventory).await.unwrap();
    assert_eq!(pod.take_requests().len(), SHELLS + 2);

    let site = site.restart(|_| {}).await;
    site.collect(&pod.address, &inventory).await.unwrap();
    assert_eq!(pod.take_requests().len(), SHELLS + 2);
}

#[tokio::test]
async fn two_leaders_at_once_store_everything_once() {
    let site = Site::start().await;
    let other = Collector::new(site.archive.clone(), Sidecars::new(AUTHORITY.clone()).unwrap());
    let inventory = with_conversation(with_shell(inventory(), vec![exited("one", 3)]));
    let pod = Impostor::start();
    pod.print("one", "failed");
    for turn in 0..10 {
        pod.take_turn(&turn.to_string(), "done");
    }

    tokio::try_join!(site.collect(&pod.address, &inventory), other.collect(&pod.address, &inventory)).unwrap();

    assert!(site.history().await.iter().map(|entry| entry.seq).eq(1..=40));
    assert_eq!(site.read(&Call::new(ShellLog, "job")).await.text(), "failed");
    // Fourteen small pages make one segment, so reading them takes one request to a bucket.
    assert_eq!(site.path("agentsessions/talk").read_dir().unwrap().count(), 2);
}

#[tokio::test]
async fn an_entry_of_15_mb_is_kept_whole() {
    let site = Site::start().await;
    let pod = Impostor::start();
    let text = "x".repeat(15_000_000);
    pod.take_turn("large", &text);

    site.collect(&pod.address, &with_conversation(inventory())).await.unwrap();

    assert_eq!(site.history().await.len(), 4);
    assert!(site.read(&Call::new(ConversationWait, "talk")).await.json::<Turn>().message == Some(text));
}

#[tokio::test]
async fn what_was_lost_before_the_pull_is_marked() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.refuse("/v1/shells/job/log", StatusCode::GONE);
    pod.record(7, json!({"type": "turnStarted", "turn": "late"}));

    site.collect(&pod.address, &with_conversation(with_shell(inventory(), vec![exited("one", 3)]))).await.unwrap();

    let log = site.read(&Call::new(ShellLog, "job")).await;
    assert_eq!(log.status, 410);
    assert!(log.text().contains("session one exited with code 3, and its output was lost before it could be archived"));

    let waited: drive::Answer = site.read(&Call::new(ShellWait, "job")).await.json();
    assert_eq!(waited.exit_code, Some(3));
    assert!(waited.truncated);

    let text = "Part of this history is missing: entries 1 to 6 were lost before they could be archived.".into();
    assert_eq!(site.history().await[0].event, Event::Notice { text });
}

#[tokio::test]
async fn an_unreadable_ledger_fails_every_pull_and_costs_no_output() {
    let site = Site::start().await;
    let inventory = with_shell(inventory(), vec![exited("one", 3)]);
    let pod = Impostor::start();
    pod.print("one", "failed");
    pod.answer("/v1/shells/job/records", r#"{"ledgerUnreadable": true}"#);

    for _ in 0..2 {
        let error = site.collect(&pod.address, &inventory).await.unwrap_err();
        assert!(error.to_string().contains("ledger of runs cannot be read"), "{error}");
    }
    assert_eq!(site.read(&Call::new(ShellLog, "job")).await.text(), "failed");
}

#[tokio::test]
async fn a_conversation_that_is_deleted_while_it_is_read_does_not_fail_the_pull() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.take_turn("first", "done");
    pod.refuse("/v1/agentsessions/talk/log?after=3", StatusCode::NOT_FOUND);

    site.collect(&pod.address, &with_conversation(inventory())).await.unwrap();

    assert!(pod.take_requests().iter().any(|path| path.ends_with("after=3")));
}

#[tokio::test]
async fn a_history_that_went_with_its_pod_is_marked_once_and_has_no_latest_turn() {
    let site = Site::start().await;
    let inventory = with_conversation(inventory());
    let pod = Impostor::start();
    pod.take_turn("first", "done");
    site.collect(&pod.address, &inventory).await.unwrap();
    let latest = Call::new(ConversationWait, "talk");

    pod.wipe_history();
    for _ in 0..2 {
        site.collect(&pod.address, &inventory).await.unwrap();
    }

    let history = site.history().await;
    assert_eq!(history.len(), 5);
    assert!(matches!(&history[4].event, Event::Notice { text } if text.contains("later entries were lost")));
    assert_eq!(site.try_read(&latest).await, Ok(None));
    assert_eq!(site.read(&latest.clone().body(json!({"id": "first"}))).await.json::<Turn>().message.unwrap(), "done");

    pod.take_turn("newer", "again");
    site.collect(&pod.address, &inventory).await.unwrap();
    assert_eq!(site.read(&latest).await.json::<Turn>().id, "newer");
}

#[tokio::test]
async fn without_keep_output_none_is_asked_for() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.print("one", "private");

    let inventory = Inventory { keep_output: false, ..with_shell(inventory(), vec![exited("one", 3)]) };
    site.collect(&pod.address, &inventory).await.unwrap();

    assert!(!pod.take_requests().iter().any(|path| path.starts_with("/v1/shells/job/log")));
    for operation in [ShellLog, ShellScreen, ShellCast] {
        assert!(site.read(&Call::new(operation, "job")).await.text().contains("keepOutput is false"));
    }
}

#[tokio::test]
async fn an_older_session_is_never_answered_as_the_current_one() {
    let mut site = Site::start().await;
    let pod = Impostor::start();
    pod.print("one", "earlier");
    site.collect(&pod.address, &with_shell(inventory(), vec![running("two"), exited("one", 0)])).await.unwrap();

    site.current_session = "two";

    for operation in [ShellLog, ShellScreen, ShellCast, ShellWait] {
        assert_eq!(site.try_read(&Call::new(operation, "job")).await, Ok(None));
    }
    assert_eq!(site.read(&Call::new(ShellLog, "job").query("sessionId=one")).await.text(), "earlier");
}

#[tokio::test]
async fn an_older_sidecar_gives_what_its_routes_have_before_it_stops() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.print("one", "so far");
    pod.take_turn("only", "done");
    pod.answer("/v1/agentsessions/talk/log/status", r#"{"turns":1}"#);
    let older = |sessions| Inventory { has_records: false, ..with_conversation(with_shell(inventory(), sessions)) };
    let log = Call::new(ShellLog, "job");

    site.collect(&pod.address, &older(vec![running("one")])).await.unwrap();
    assert_eq!(site.try_read(&log).await, Ok(None));
    assert_eq!(site.read(&Call::new(ConversationWait, "talk")).await.json::<Turn>().message.unwrap(), "done");

    site.collect(&pod.address, &Inventory { stopping: true, ..older(vec![running("one")]) }).await.unwrap();
    let partial = site.read(&log).await;
    assert_eq!(partial.text(), "so far\n[ptyard: later output may be missing]\n");
    assert_eq!(partial.headers[header::INCOMPLETE], "true");
    assert_eq!(site.read(&log.clone().query("raw=true&offset=99")).await.headers[header::OFFSET], "99");

    // The stop is called off, and the session finishes.
    pod.print("one", "so far, and the rest");
    site.collect(&pod.address, &older(vec![exited("one", 0)])).await.unwrap();
    assert_eq!(site.read(&log).await.text(), "so far, and the rest");
    assert_eq!(site.path("shells/job/one").read_dir().unwrap().count(), 2);
    assert!(!pod.take_requests().iter().any(|path| path.ends_with("/records")));
}

#[tokio::test]
async fn a_session_that_outlasts_the_wind_down_leaves_the_archive_behind() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.answer("/v1/shells/job/records", json!({"sessions": [running("one")]}).to_string());

    let inventory = Inventory { stopping: true, ..with_shell(inventory(), vec![running("one")]) };

    assert!(matches!(site.collect(&pod.address, &inventory).await, Err(CollectError::Unfinished(_))));
}

#[tokio::test]
async fn a_later_pod_does_not_erase_the_setup_log() {
    let site = Site::start().await;
    let pod = Impostor::start();

    for log in ["make: failed\n", ""] {
        pod.answer("/v1/workspaces/workspace/log/setup", log);
        site.collect(&pod.address, &inventory()).await.unwrap();
    }

    assert_eq!(site.read(&Call::new(SetupLog, "workspace")).await.text(), "make: failed\n");
}

#[tokio::test]
async fn one_failure_stops_nothing_else_and_is_tried_again() {
    let site = Site::start().await;
    let inventory = with_conversation(with_shell(inventory(), vec![exited("two", 0), exited("one", 3)]));
    let pod = Impostor::start();
    pod.print("two", "second");
    pod.refuse("/v1/shells/job/log", StatusCode::INTERNAL_SERVER_ERROR);
    pod.take_turn("only", "done");
    let log = Call::new(ShellLog, "job");

    let cause = "a session's output was refused with 500 Internal Server Error";
    assert_eq!(site.collect(&pod.address, &inventory).await, Err(CollectError::BadAnswer(cause.into())));
    assert_eq!(site.try_read(&log).await, Ok(None));
    assert_eq!(site.read(&log.clone().query("sessionId=two")).await.text(), "second");
    assert_eq!(site.history().await.len(), 4);

    pod.print("one", "first");
    site.collect(&pod.address, &inventory).await.unwrap();
    assert_eq!(site.read(&log).await.text(), "first");
}

#[tokio::test]
async fn the_caller_is_told_which_side_is_down() {
    let mut site = Site::start().await;
    let gone = listen_as_pod().address;
    assert!(matches!(site.collect(&gone, &inventory()).await, Err(CollectError::SidecarUnreachable(_))));

    site.stop().await;

    assert!(matches!(site.collect(&gone, &inventory()).await, Err(CollectError::Archive(Error::Unavailable(_)))));
    assert!(matches!(site.try_read(&Call::new(ShellLog, "job")).await, Err(Error::Unavailable(_))));
}
