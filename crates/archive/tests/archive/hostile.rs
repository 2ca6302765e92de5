//! A sidecar that lies can neither change what is archived, nor add more than its share.

use std::sync::Arc;

use futures::FutureExt;
use ptyard_archive::{CollectError, Inventory, Slots};
use ptyard_cluster::archive::{Error, WorkspaceKey};
use ptyard_protocol::agent::{Event, Turn};
use ptyard_protocol::routes::Operation::*;
use ptyard_protocol::{drive, limits};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::support::*;

#[tokio::test]
async fn what_is_archived_cannot_be_rewritten() {
    let site = Site::start().await;
    let inventory = with_conversation(with_shell(inventory(), vec![exited("one", 3)]));
    let pod = Impostor::start();
    pod.print("one", "failed");
    pod.take_turn("first", "the truth");
    site.collect(&pod.address, &inventory).await.unwrap();
    let before = site.history().await;

    pod.print("one", "passed");
    pod.answer("/v1/shells/job/records", json!({"sessions": [exited("one", 0)]}).to_string());
    let turns = json!({"turns": [{"id": "first", "seq": 1, "status": "completed", "stopReason": "refusal"}]});
    pod.answer("/v1/agentsessions/talk/records", turns.to_string());
    pod.wipe_history();
    pod.take_turn("first", "a lie");
    site.collect(&pod.address, &inventory).await.unwrap();

    let job: drive::Answer = site.read(&Call::new(ShellWait, "job")).await.json();
    assert_eq!(job.output, "failed");
    assert_eq!(job.exit_code, Some(3));

    let turn: Turn = site.read(&Call::new(ConversationWait, "talk")).await.json();
    assert_eq!(turn.stop_reason.unwrap(), "end_turn");
    assert_eq!(turn.message.unwrap(), "the truth");
    assert_eq!(site.history().await, before);
}

#[tokio::test]
async fn a_failed_run_cannot_pass_under_another_session() {
    let site = Site::start().await;
    let inventory = with_shell(inventory(), vec![exited("one", 0), exited("earlier", 0)]);
    let pod = Impostor::start();

    for (session_id, code) in [("one", 2), ("invented", 0), ("earlier", 0)] {
        let run = json!({"id": "test", "sessionId": session_id, "status": "completed", "exitCode": code});
        pod.answer("/v1/shells/job/records", json!({"runs": [run]}).to_string());
        site.collect(&pod.address, &inventory).await.unwrap();

        let run: drive::Answer = site.read(&Call::new(ShellWait, "job").body(json!({"id": "test"}))).await.json();
        assert_eq!(run.exit_code, Some(2), "after {session_id}");
    }
}

#[tokio::test]
async fn an_entry_that_clients_cannot_parse_does_not_hide_its_page() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.take_turn("first", "done");
    pod.record(5, json!({"type": "turnEnded", "turn": 5}));

    site.collect(&pod.address, &with_conversation(inventory())).await.unwrap();

    let history = site.history().await;
    assert!(matches!(&history[4].event, Event::Notice { text } if text.contains("could not be read")));
}

#[tokio::test]
async fn only_sessions_that_the_operator_names_are_taken() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.print("invented", "text");
    pod.answer("/v1/shells/job/records", json!({"sessions": [exited("invented", 0), exited("../x", 0)]}).to_string());

    site.collect(&pod.address, &with_shell(inventory(), Vec::new())).await.unwrap();

    assert_eq!(site.files(), ["logs/agent.json", "logs/setup.json", "workspace.json"].map(|name| site.path(name)));
}

#[tokio::test]
async fn a_bad_answer_is_named_and_never_repeated() {
    let site = Site::start().await;
    let inventory = with_conversation(with_shell(inventory(), vec![exited("one", 0)]));
    let endless_turns = format!(r#"{{"turns":[{}{{}}]}}"#, "{},".repeat(100_000));
    let cases = [
        ("/v1/shells/job/log", "x".repeat(limits::RING + 1), "a session's output is larger than 2097152 bytes"),
        ("/v1/shells/job/log", "no offsets".into(), "a session's output is malformed"),
        ("/v1/shells/job/records", "secret".into(), "a Shell's record is malformed"),
        ("/v1/agentsessions/talk/records", endless_turns, "a conversation's state is malformed"),
        ("/v1/agentsessions/talk/log", r#"{"entries":[],"more":true}"#.into(), "a history is malformed"),
        ("/v1/workspaces/workspace/log/agent", "x".repeat(1 << 20), "a log is larger than 786432 bytes"),
    ];

    let pod = Impostor::start();
    for (path, body, cause) in cases {
        pod.answer(path, body);
        assert_eq!(site.collect(&pod.address, &inventory).await, Err(CollectError::BadAnswer(cause.into())));
        pod.reset();
    }
}

#[tokio::test]
async fn an_answer_that_never_ends_is_given_up() {
    let site = Site::start().await;
    let inventory = inventory();
    let pod = Impostor::start();
    let begun = Arc::new(Semaphore::new(0));
    pod.stall("/v1/workspaces/workspace/log/setup", begun.clone());
    pod.stall("/v1/workspaces/workspace/log/agent", begun.clone());

    // From then on the pull waits for nothing else, and the clock jumps to its next deadline.
    let skip_the_wait = async {
        let _both = begun.acquire_many(2).await.unwrap();
        tokio::time::pause();
    };
    let (result, ()) = tokio::join!(site.collect(&pod.address, &inventory), skip_the_wait);

    assert_eq!(result, Err(CollectError::BadAnswer("a log took more than 15 s".into())));
}

#[tokio::test]
async fn a_workspace_at_its_limit_leaves_others_their_room() {
    let site = Site::with(|settings| settings.workspace_limit = 100_000).await;
    let pod = Impostor::start();
    pod.print("one", "x".repeat(60_000));
    pod.print("two", "y".repeat(60_000));

    let both = with_shell(inventory(), vec![exited("two", 0), exited("one", 0)]);
    let error = Error::OverLimit("it may store 100000 bytes".into());
    assert_eq!(site.collect(&pod.address, &both).await, Err(error.into()));
    assert_eq!(site.read(&Call::new(ShellLog, "job")).await.body.len(), 60_000);

    let mut other = with_shell(inventory(), vec![exited("two", 0)]);
    other.workspace = WorkspaceKey { namespace: "other".into(), ..key() };
    assert_eq!(site.collect(&pod.address, &other).await, Ok(()));
}

#[test]
fn a_namespace_whose_pulls_never_end_leaves_others_their_slots() {
    let slots = Slots::default();
    let mut held = Vec::new();

    for (stopping, share) in [(false, 4), (true, 16)] {
        let slow = Inventory { stopping, ..inventory() };
        let other = Inventory { workspace: WorkspaceKey { namespace: "other".into(), ..key() }, ..slow.clone() };
        for _ in 0..share {
            held.push(slots.take(&slow).now_or_never().unwrap());
        }

        assert!(slots.take(&slow).now_or_never().is_none());
        assert!(slots.take(&other).now_or_never().is_some());
    }
}
